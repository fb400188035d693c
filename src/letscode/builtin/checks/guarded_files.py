"""Noticing changes to the files that the sandbox guards, for when a command runs without it."""

import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import git_folders
from letscode.workspace.git_config import risky_settings
from letscode.workspace.sandbox.guarded_places import agents_folders, guarded_places

_MAX_FILES = 5_000
_MAX_COMPARED_BYTES = 100_000
# The rest of an agent's folder in the home is sessions and the like, which change in every run.
_USERS_SETTINGS = ("config.toml", "catalog.toml", "extensions", "settings.json", "hooks")
_NOT_SETTINGS = {"__pycache__", "worktrees"}


class Fingerprint(NamedTuple):
    """`content` is a git config's bytes, and for any other file a number that changes with it."""

    link: str | None
    mode: int = 0
    content: bytes | int = 0


def fingerprints(root: Path, only: Path | None = None) -> dict[Path, Fingerprint]:
    """Give each such file a value that changes when the file does. It never raises."""
    found: dict[Path, Fingerprint] = {}
    for path in itertools.islice(_guarded_files(root.resolve()), _MAX_FILES):
        try:
            if only is None or Path(os.path.realpath(path)) == only:
                found[path] = _fingerprint(path)
        except OSError:
            continue
    return found


def differs(before: Fingerprint | None, after: Fingerprint | None) -> bool:
    """Say whether a file differs in what may run. An upstream that `git push -u` sets does not."""
    if not before or not after or before.link != after.link:
        return True
    old, new = before.content, after.content
    if old != new and isinstance(old, bytes) and isinstance(new, bytes):
        return risky_settings(old) != risky_settings(new)
    return before != after


def _fingerprint(path: Path) -> Fingerprint:
    link = os.readlink(path) if path.is_symlink() else None
    if link and not path.exists():
        return Fingerprint(link)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_COMPARED_BYTES:
        return Fingerprint(link, status.st_mode, status.st_ctime_ns)
    content = path.read_bytes()
    is_config = path.name in ("config", "config.worktree") and (path.parent / "HEAD").exists()
    return Fingerprint(link, status.st_mode, content if is_config else hash(content))


def _guarded_files(root: Path) -> Iterator[Path]:
    if os.path.isfile(root / ".git"):
        yield root / ".git"
    for folder in _git_folders(root):
        yield from (folder / "config", folder / "config.worktree")
        yield from (hook for hook in _files_under(folder / "hooks") if hook.suffix != ".sample")
    with_sessions = set(map(os.path.realpath, agents_folders()))
    for place in guarded_places([root]):
        has_sessions = os.path.realpath(place) in with_sessions
        for path in (place / name for name in _USERS_SETTINGS) if has_sessions else [place]:
            yield from _files_under(path) if os.path.isdir(path) else [path]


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
        subfolders[:] = sorted(set(subfolders) - _NOT_SETTINGS)
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        yield from (Path(folder, name) for name in sorted(files + links))
