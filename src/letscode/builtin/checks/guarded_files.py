"""The files that make code run later, outside the sandbox: git's hooks and config, .letscode/."""

import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from letscode import git_folders, user_folder

_MAX_FILES = 5_000
_MAX_COMPARED_BYTES = 100_000


def fingerprints(root: Path, only: Path | None = None) -> dict[Path, object]:
    """Give each such file a value that changes when the file does. It never raises."""
    found: dict[Path, object] = {}
    for path in itertools.islice(_guarded_files(root.resolve()), _MAX_FILES):
        try:
            if only is None or Path(os.path.realpath(path)) == only:
                found[path] = _fingerprint(path)
        except OSError:
            continue
    return found


def _fingerprint(path: Path) -> object:
    link = os.readlink(path) if path.is_symlink() else None
    if link and not path.exists():
        return link
    status = path.stat()
    comparable = stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_COMPARED_BYTES
    # By content where that is cheap, since git often writes its config back unchanged.
    content = hash(path.read_bytes()) if comparable else status.st_ctime_ns
    return link, status.st_mode, content


def _guarded_files(root: Path) -> Iterator[Path]:
    yield from (Path.home() / ".gitconfig", Path.home() / ".config/git/config")
    if os.path.isfile(root / ".git"):
        yield root / ".git"
    for folder in _git_folders(root):
        yield from (folder / "config", folder / "config.worktree")
        yield from (hook for hook in _files_under(folder / "hooks") if hook.suffix != ".sample")
    # The rest of the user's folder is sessions and the like, which change during every run.
    yield user_folder() / "config.toml"
    yield from _files_under(user_folder() / "extensions")
    if os.path.realpath(root / ".letscode") != os.path.realpath(user_folder()):
        yield from _files_under(root / ".letscode")


def _git_folders(root: Path) -> Iterator[Path]:
    """List the repository's own folder, the one that worktrees share, and those of submodules."""
    own, shared = git_folders(root)
    yield from {own, shared}
    for folder, subfolders, files in os.walk(shared / "modules"):
        if "HEAD" in files:
            yield Path(folder)
            subfolders[:] = {"modules"}.intersection(subfolders)


def _files_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(top):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        yield from (Path(folder, name) for name in sorted(files + links))
