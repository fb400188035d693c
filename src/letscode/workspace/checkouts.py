"""The files and the answers that a worktree borrows from its main checkout."""

import os
from pathlib import Path

from letscode.util.files import folder_key, user_folder
from letscode.workspace.git import main_checkout


def here_or_in_main(path: Path, root: Path) -> Path:
    """Return `path`, or the main checkout's file if `root` is a worktree that lacks it.

    Guards are often kept out of git, and a worktree must not be a way around them.
    """
    if os.path.lexists(path) or not path.is_relative_to(root):
        return path
    borrowed = main_checkout(root) / path.relative_to(root)
    return borrowed if os.path.lexists(borrowed) else path


def answers_file(kind: str, root: Path) -> Path:
    """Find the user's answers of one `kind` for a project, which commands cannot write.

    A worktree shares those of its main checkout, unless release 1.0 stored some for it.
    """
    own, shared = (
        user_folder() / kind / f"{folder_key(folder)}.json"
        for folder in (root, main_checkout(root))
    )
    return own if os.path.exists(own) else shared
