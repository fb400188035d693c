"""Which of the paths that commands change belong in the journal."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator

from letscode import GitError, git_folders, run_git, user_folder
from letscode.builtin.undo.store.paths import as_path, is_within, lineage
from letscode.util.generated import CACHE_FOLDERS, CACHE_SIGN, ENVIRONMENT_SIGNS

_CACHES = {
    *map(os.fsencode, CACHE_FOLDERS),
    *(b".cache", b".hypothesis", b".parcel-cache", b".turbo"),
}
_DEPENDENCIES = {
    *(b"node_modules", b"bower_components", b".pnpm-store", b".venv", b".tox", b".nox"),
    *(b"site-packages", b".gradle", b".dart_tool", b".stack-work", b".zig-cache"),
    *(b".next", b".nuxt", b".svelte-kit", b".angular"),
}
SIGNS = tuple(map(os.fsencode, (CACHE_SIGN, *ENVIRONMENT_SIGNS)))
_PARTS_OF_AN_ENVIRONMENT = {
    *(b"bin", b"etc", b"include", b"lib", b"lib64", b"man", b"share"),
    *(b".gitignore", b".lock", b".DS_Store", *SIGNS),
}
_LITTER = re.compile(rb"\.DS_Store|\.eslintcache|\.coverage|\..+\.sw[m-p]|\.#.+", re.DOTALL)


def is_cache(path: bytes, folder: bytes) -> bool:
    """Say whether nobody needs to be told of a change to `path`, in this generated folder.

    Merely using dependencies writes among them, as to `.venv/.lock` or `node_modules/.vite`.
    """
    names = os.path.relpath(path, os.path.dirname(folder)).split(b"/")
    return not _CACHES.isdisjoint(names) or any(name.startswith(b".") for name in names[1:])


def _has_a_sign(folder: bytes) -> bool:
    """Say whether it calls itself generated. A venv that holds other files does not count."""
    if os.path.lexists(folder + b"/pyvenv.cfg"):
        with contextlib.suppress(OSError):
            return _PARTS_OF_AN_ENVIRONMENT.issuperset(os.listdir(folder))
    return any(os.path.lexists(folder + b"/" + sign) for sign in SIGNS)


@functools.cache
def _tracked_folders(root: bytes, name: bytes) -> set[bytes]:
    """Give the folders of that name in which git tracks files, such as a test's fixtures."""
    try:
        listed = run_git(as_path(root), "ls-files", "-z", "--", b":(glob)**/%s/**" % name)
    except GitError:
        return set()
    parents = {os.path.dirname(os.path.join(root, file)) for file in listed.split(b"\0")}
    return {at for parent in parents for at in lineage(parent) if os.path.basename(at) == name}


class Scope:
    """The project and the folders added to it, without what tools can make again."""

    def __init__(self, folders: list[bytes]) -> None:
        """Cover `folders`, of which the first is the project's root."""
        self.folders = folders
        self._shared_git = os.fsencode(git_folders(as_path(folders[0]))[1])
        self._named = {*folders, self._shared_git}
        self.roots = sorted(
            folder
            for folder in self._named
            if not any(is_within(folder, other) for other in self._named - {folder})
        )
        own = [user_folder() / name for name in ("checkpoints", "sessions", "logs", "cache")]
        places = [*own, os.environ.get("LETSCODE_SESSIONS_DIR")]
        self._private = {os.fsencode(os.path.realpath(place)) for place in places if place}
        self._is_generated: dict[bytes, bool] = {}

    def is_inside(self, path: bytes) -> bool:
        return any(is_within(path, root) for root in self.roots)

    def covers(self, path: bytes) -> bool:
        if not self.is_inside(path) or not self._private.isdisjoint(lineage(path)):
            return False
        return not (self.generated_folder_of(path) or self._is_litter(path))

    def git_folder_of(self, path: bytes) -> bytes:
        """Give the `.git` that `path` lies in, or nothing."""
        if path.startswith(self._shared_git + b"/"):
            return self._shared_git
        checkout, found, _ = path.partition(b"/.git/")
        return checkout + b"/.git" if found else b""

    def generated_folder_of(self, path: bytes) -> bytes | None:
        """Give the outermost generated folder that `path` is, or lies in."""
        found = None
        for folder in lineage(self.git_folder_of(path) or path):
            if folder in self._named:
                break
            if self._generates(folder):
                found = folder
        return found

    def note_sign(self, folder: bytes) -> None:
        self._is_generated[folder] = True

    def _generates(self, folder: bytes) -> bool:
        # The first answer stands, since a sign may be the first thing that `rm -r` removes.
        if folder not in self._is_generated:
            name = os.path.basename(folder)
            if name in _DEPENDENCIES:
                self._is_generated[folder] = folder not in _tracked_folders(self.folders[0], name)
            else:
                self._is_generated[folder] = name in _CACHES or _has_a_sign(folder)
        return self._is_generated[folder]

    def _is_litter(self, path: bytes) -> bool:
        if path.endswith((b".lock", b"/gc.pid")) and self.git_folder_of(path):
            return True
        return bool(_LITTER.fullmatch(path, path.rfind(b"/") + 1))

    def walk(self, top: bytes) -> Iterator[tuple[os.DirEntry[bytes], bool]]:
        """Yield all that is below `top`, parents first, and whether it is a generated folder."""
        folders = [top]
        for folder in folders:
            try:
                with os.scandir(folder) as found:
                    entries = list(found)
            except OSError:
                continue
            for entry in entries:
                path = entry.path
                if not entry.is_dir(follow_symlinks=False):
                    if not self._is_litter(path):
                        yield entry, False
                elif path not in self._private:
                    is_plain = path in self._named or self.git_folder_of(path)
                    is_generated = not is_plain and self._generates(path)
                    yield entry, is_generated
                    if not is_generated:
                        folders.append(path)
