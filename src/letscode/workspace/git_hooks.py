"""The hooks that git runs, and where a repository keeps those that are not in `.git`."""

import contextlib
import os
import re
from pathlib import Path

from letscode.workspace.git import git_folders, read_git_file

OF_ANY_CHANGE = ("reference-transaction",)
OF_A_PUSH = ("pre-push", *OF_ANY_CHANGE)
OF_COMMITS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit"),
    *("post-merge", "pre-rebase", "post-rewrite", "post-checkout", "post-index-change"),
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-auto-gc", *OF_ANY_CHANGE),
)


def users_git_configs() -> tuple[Path, Path]:
    """List the user's own config files, in the order in which git reads them."""
    home = Path.home()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    return folder / "git/config", home / ".gitconfig"


def moved_hooks(root: Path) -> list[Path]:
    """List where each hook would be, if `core.hooksPath` has moved them."""
    found = []
    for config in (*users_git_configs(), git_folders(root)[1] / "config"):
        with contextlib.suppress(OSError, ValueError):
            found += re.findall(r'(?im)^\s*hookspath\s*=\s*"?([^"#;\n]+)', read_git_file(config))
    if not found:
        return []
    folder = root / os.path.expanduser(found[-1].strip())
    # Each install writes husky's `_` anew. Its files only call those in the folder above.
    folder = folder.parent if folder.name == "_" else folder
    return [folder / name for name in dict.fromkeys((*OF_A_PUSH, *OF_COMMITS))]
