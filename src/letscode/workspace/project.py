"""Where a project begins."""

import os
from pathlib import Path

from letscode.core.files import read_document


def project_root(cwd: Path) -> Path:
    """The nearest folder that holds `.git`, or else `cwd`."""
    cwd = Path(os.path.realpath(cwd))
    return next((f for f in (cwd, *cwd.parents) if os.path.exists(f / ".git")), cwd)


def git_folders(root: Path) -> tuple[Path, Path]:
    """The repository's own folder, and the one that worktrees share. Neither need exist."""
    own = pointed_to(root / ".git") or root / ".git"
    return own, pointed_to(own / "commondir") or own


def pointed_to(file: Path) -> Path | None:
    """The path that one of git's one-line files holds."""
    try:
        target = read_document(file, 10_000).removeprefix("gitdir:").strip()
        return Path(os.path.realpath(file.parent / target))
    except (OSError, ValueError):
        return None
