"""The settings of a git config that may make git run a program."""

import os
import re
from pathlib import Path

from letscode.workspace.git import GitError, run_git

# Dozens of git's settings name a program, and each release adds more. These name none.
_HARMLESS_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf"
    r"|precomposeunicode|eol|safecrlf|quotepath|sparsecheckout(cone)?|worktree|longpaths"
    r"|sharedrepository|untrackedcache|whitespace|excludesfile|commentchar|abbrev)\n.*"
    r"|(user|branch|extensions|init|pull|push|fetch|rebase|rerere|color|advice|index|status|log"
    r"|blame|column|grep|am|apply|checkout|clean|stash|worktree"
    r"|commit|tag|gc(?!\.recentobjectshook)|pack|feature|maintenance|receive)\.[^\n]*(\n.*)?"
    r"|remote\.([^\n]+\.)?(fetch|push|mirror|tagopt|prune|promisor|partialclonefilter"
    r"|pushdefault|gh-resolved)\n.*"
    r"|(remote|submodule|lfs)\.([^\n]+\.)?(url|pushurl)\n(?![\w+.-]+::).*"
    r"|submodule\.([^\n]+\.)?(active|branch|recurse|ignore|update)\n(?!!).*"
    r"|lfs\.(repositoryformatversion|[^\n]+\.(access|locksverify))\n.*"
    r"|merge\.(ff|conflictstyle)\n.*|diff\.(renames|algorithm|colormoved)\n.*",
    re.DOTALL,
)


def risky_settings(config: str | bytes) -> set[str]:
    """List them from a config's path or content, each as a key, a newline and a value."""
    file, feed = (config, b"") if isinstance(config, str) else ("-", config)
    words = ("config", "--no-includes", "--null", "--list", "--file", file)
    try:
        entries = os.fsdecode(run_git(Path("/"), *words, feed=feed)).split("\0")
    except GitError:
        return {f"what {file} holds"}
    return {entry for entry in entries if entry and not _HARMLESS_SETTING.fullmatch(entry)}
