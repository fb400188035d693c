"""The files that a worktree borrows from its main checkout."""

import os
from pathlib import Path

from letscode.workspace.git import main_checkout


def here_or_in_main(path: Path, root: Path) -> Path:
    """Return `path`, or the main checkout's file if `root` is a worktree that lacks it.

    Guards are often kept out of git, and a worktree must not be a way around them.
    """
    if os.path.lexists(path) or not path.is_relative_to(root):
        return path
    borrowed = main_checkout(root) / path.relative_to(root)
    return borrowed if os.path.lexists(borrowed) else path
