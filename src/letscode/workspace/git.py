"""Where git keeps a project, read from its files so that no git has to run."""

import os
from pathlib import Path

from letscode.util.files import read_document, read_regular_file
from letscode.util.text import one_line


def git_folders(root: Path) -> tuple[Path, Path]:
    """The repository's own folder, and the one that worktrees share. Neither need exist."""
    own = _pointed_to(root / ".git") or root / ".git"
    return own, _pointed_to(own / "commondir") or own


def main_checkout(root: Path) -> Path:
    """For a linked worktree, the checkout that it belongs to. For any other folder, itself.

    Commands can rewrite the `.git` file, so it is believed only if its target points back.
    A bare repository stands for its own checkout.
    """
    own = _pointed_to(root / ".git")
    if not own or own.parent.name != "worktrees" or _pointed_to(own / "gitdir") != root / ".git":
        return root
    shared = own.parents[1]
    if not (shared / "objects").is_dir():
        return root
    return shared.parent if shared.name == ".git" else shared


def git_branch(root: Path) -> str:
    """The branch that is checked out, or the start of a detached commit's id, or nothing."""
    try:
        head = one_line(read_document(git_folders(root)[0] / "HEAD", 10_000), 200)
    except OSError:
        return ""
    if head == "ref: refs/heads/.invalid":  # The refs are in a reftable, which only git reads.
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:8]


def _pointed_to(file: Path) -> Path | None:
    """The path that one of git's one-line files holds."""
    try:
        target = os.fsdecode(read_regular_file(file, 10_000)).removeprefix("gitdir:").strip()
        return Path(os.path.realpath(file.parent / target))
    except (OSError, ValueError):
        return None
