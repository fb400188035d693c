"""Which of the paths that commands change belong in the journal."""

import os
import re
from collections.abc import Iterable, Iterator

from letscode import git_folders, user_folder
from letscode.builtin.undo.store.paths import as_path, is_within, lineage
from letscode.util.generated import CACHE_FOLDERS, CACHE_SIGN, ENVIRONMENT_SIGNS

_CACHES = {
    *map(os.fsencode, CACHE_FOLDERS),
    *(b".cache", b".hypothesis", b".parcel-cache", b".turbo"),
}
_DEPENDENCIES = {
    *(b"node_modules", b"bower_components", b".pnpm-store", b".venv", b".tox", b".nox"),
    *(b".gradle", b".dart_tool", b".stack-work", b".zig-cache"),
    *(b".next", b".nuxt", b".svelte-kit", b".angular"),
}
SIGNS = tuple(map(os.fsencode, (CACHE_SIGN, *ENVIRONMENT_SIGNS)))
_LITTER = re.compile(rb"\.DS_Store|\.eslintcache|\.coverage|\..+\.sw[m-p]|\.#.+", re.DOTALL)


def is_cache(folder: bytes) -> bool:
    """Say whether nobody needs to be told that this generated folder has changed."""
    return os.path.basename(folder) in _CACHES


class Scope:
    """The project and the folders added to it, without what tools can make again."""

    def __init__(self, folders: Iterable[bytes]) -> None:
        """`folders` starts with the project's root."""
        folders = list(folders)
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
            is_named = name in _CACHES or name in _DEPENDENCIES
            signs = (os.path.lexists(folder + b"/" + sign) for sign in SIGNS)
            self._is_generated[folder] = is_named or any(signs)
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
