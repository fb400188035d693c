"""Where a sandboxed command may write."""

import contextlib
import os
import re
import sys
from pathlib import Path

from letscode import git_folders, main_checkout
from letscode.util.files import as_prefixes, holds_home
from letscode.workspace.git import read_git_file
from letscode.workspace.sandbox.caches import cache_places
from letscode.workspace.sandbox.guarded_places import guarded_places

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_MOVED_BY = (
    "TMPDIR",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER",
    "GOCACHE",
    "GOMODCACHE",
)


def writable_places(root: Path, extra: list[str]) -> tuple[Path, ...]:
    moved = (_real(Path(v)) for name in _MOVED_BY if os.path.isabs(v := os.environ.get(name, "")))
    places = [
        root,
        *git_folder(root),
        *map(Path, _TEMPORARY),
        *(folder for folder in moved if not holds_home(folder)),
        *cache_places(),
        *(root / os.path.expandvars(os.path.expanduser(name)) for name in extra if name.strip()),
    ]
    if sys.platform == "darwin" and os.environ.get("TMPDIR", "").startswith("/var/folders/"):
        places.append(Path(os.environ["TMPDIR"]).parent / "C")  # The compilers' cache.
    return tuple(dict.fromkeys(map(_real, places)))


def settings_places(roots: tuple[Path, ...], writable: tuple[Path, ...]) -> tuple[Path, ...]:
    """List the settings that stay closed, unless the project or a writable place lies in them."""
    places = guarded_places(roots)
    names = dict.fromkeys([*places, *map(_real, places)])
    opened = as_prefixes(writable)
    return tuple(name for name in names if not any(o.startswith(f"{name}/") for o in opened))


def git_folder(root: Path) -> list[Path]:
    """Find where git keeps a worktree or a submodule.

    Commands can rewrite the `.git` file, so it is believed only if its target points back.
    """
    folder = git_folders(root)[0]
    if main_checkout(root) != root:
        return [folder.parents[1]]
    with contextlib.suppress(OSError, ValueError):
        found = re.search(r"^\s*worktree = (.*\S)", read_git_file(folder / "config"), re.MULTILINE)
        return [folder] if found and _real(folder / found[1]) == root else []
    return []


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
