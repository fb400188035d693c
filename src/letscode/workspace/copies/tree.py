"""A copy of a project's folder, in which what is large and installed is only linked."""

import os
import shutil
import stat
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from letscode.core.errors import LetscodeError
from letscode.util.generated import CACHE_FOLDERS, CACHE_SIGN, ENVIRONMENT_SIGNS

MAX_FILES = 200_000
MAX_BYTES = 2 << 30
_LINKED_FROM_BYTES = 8 << 20
_LONG_AGO = 400_000_000  # In 1982, since a zip file cannot hold a time before 1980.
_PACKAGE_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


class Content(NamedTuple):
    """A file to put in the copy. `mode` is a whole `st_mode`, and a link's `data` is its target.

    It is newer than the project's own files, or older if it `is_stale`, so that `make` rebuilds it.
    """

    data: bytes
    mode: int = stat.S_IFREG | 0o644
    is_stale: bool = False


def _is_cache(folder: Path) -> bool:
    """Say whether it is a cache, or CMake's build folder, which works only where it was made."""

    def holds(name: str) -> bool:
        return os.path.exists(folder / name)

    is_cmake_build = holds("CMakeCache.txt") and not holds("CMakeLists.txt")
    return folder.name in CACHE_FOLDERS or holds(CACHE_SIGN) or is_cmake_build


class Tree:
    """Copies `root` to `copy`. A file that `is_private` is linked, so that it stays as private."""

    def __init__(self, root: Path, copy: Path, is_private: Callable[[str], bool]) -> None:
        self._root, self._copy, self._is_private = root, copy, is_private
        self._files = self._bytes = self._links = 0
        self._not_copied: set[Path] = set()
        self.abandoned = False
        """Set from another thread, to end the copying."""

    def make(self, files: Mapping[Path, Content | None]) -> list[Path]:
        """Copy the project with `files` laid over it, and list the originals that it does not need.

        Caches are left out, since one could answer for a file that is different here.
        """
        unneeded = self._copy_folder(self._root, self._copy)
        for path in sorted(files, key=lambda path: files[path] is not None):  # Removals first.
            if path.is_relative_to(self._root) and self._not_copied.isdisjoint(path.parents):
                self._lay_over(path, files[path])
        return unneeded

    def _copy_folder(self, folder: Path, target: Path) -> list[Path]:
        links_before, unneeded = self._links, []
        target.mkdir()
        with os.scandir(folder) as listing:
            entries = list(listing)
        for entry in entries:
            try:
                unneeded += self._copy_entry(entry, target / entry.name)
            except (FileNotFoundError, PermissionError):
                continue  # Someone has just removed it, or a command could not read it either.
        return [folder] if self._links == links_before else unneeded

    def _copy_entry(self, entry: os.DirEntry[str], target: Path) -> list[Path]:
        path = Path(entry.path)
        self._files += 1
        self._check_limits()
        if entry.is_symlink():
            self._copy_link(path, target)
        elif self._is_private(entry.path) or entry.name == ".git":
            self._link(path, target)
        elif entry.is_dir():
            return self._copy_subfolder(path, target)
        elif entry.is_file():
            size = entry.stat().st_size
            # A crash could leave the copy behind, so the values in a dotenv file stay out of it.
            if size >= _LINKED_FROM_BYTES or entry.name.startswith(".env"):
                self._link(path, target)
            else:
                self._bytes += size
                self._check_limits()
                shutil.copy2(path, target)
                return [path]
        return []

    def _copy_subfolder(self, folder: Path, target: Path) -> list[Path]:
        if folder.name == "node_modules":
            self._link_packages(folder, target)
        elif any(os.path.exists(folder / sign) for sign in ENVIRONMENT_SIGNS):
            self._link(folder, target)
        elif not _is_cache(folder):
            return self._copy_folder(folder, target)
        self._not_copied.add(folder)
        return [] if os.path.exists(target) else [folder]

    def _link_packages(self, folder: Path, target: Path) -> None:
        """Link each package by itself, so that a workspace's own links lead into the copy."""
        target.mkdir()
        for path in folder.iterdir():
            if path.is_symlink():
                self._copy_link(path, target / path.name)
            elif path.is_dir() and (path.name.startswith("@") or path.name == ".bin"):
                self._link_packages(path, target / path.name)
            elif folder.name == ".bin":  # pnpm's scripts find their package from where they are.
                shutil.copy2(path, target / path.name)
            elif path.name not in _PACKAGE_CACHES:
                self._link(path, target / path.name)

    def _link(self, path: Path, target: Path) -> None:
        self._links += 1
        target.symlink_to(path)

    def _copy_link(self, link: Path, target: Path) -> None:
        target.symlink_to(self._destination(link, os.readlink(link)))

    def _destination(self, link: Path, text: str) -> Path:
        """Say where a link of the project is to lead: into the copy, if it led into the project."""
        place = Path(os.path.normpath(link.parent / text))
        if not place.is_relative_to(self._root):
            return place
        return self._copy / place.relative_to(self._root) if os.path.isabs(text) else Path(text)

    def _check_limits(self) -> None:
        if self.abandoned:
            raise LetscodeError("the copy is no longer wanted")
        if self._files > MAX_FILES or self._bytes > MAX_BYTES:
            limit = f"{MAX_FILES:,} files or {MAX_BYTES >> 30} GB"
            raise LetscodeError(f"the project is too large to copy, with over {limit}")

    def _lay_over(self, path: Path, content: Content | None) -> None:
        target = self._copy / path.relative_to(self._root)
        # This runs outside the sandbox, and a link above the file may lead to the user's own.
        if os.path.realpath(target.parent) != str(target.parent) or self._is_private(str(path)):
            raise LetscodeError(f"{path} cannot be replaced in a copy of the project")
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        elif os.path.lexists(target):
            target.unlink()
        if content is None:
            self._remove_emptied(target.parent)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(content.mode):
            target.symlink_to(self._destination(path, os.fsdecode(content.data)))
        else:
            target.write_bytes(content.data)
            target.chmod(stat.S_IMODE(content.mode))
            if content.is_stale:
                os.utime(target, (_LONG_AGO, _LONG_AGO))

    def _remove_emptied(self, folder: Path) -> None:
        """Remove folders that are left empty, which Python would take for packages."""
        while folder != self._copy and folder.is_dir() and not os.listdir(folder):
            folder.rmdir()
            folder = folder.parent
