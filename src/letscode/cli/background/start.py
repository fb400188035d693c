"""What `--background` needs of a command line, and where its work is done."""

import re
from pathlib import Path

from letscode.agent.setup import ABOUT_THE_SESSION
from letscode.cli.parser import Line
from letscode.core.errors import UsageError
from letscode.workspace.git import GitError, run_git

_NAME_WORDS = 3
_PLAIN_WORD = r"[A-Za-z][a-z]{0,14}"  # Anything else may be a secret, and a branch gets pushed.


def check_start(line: Line) -> None:
    """Refuse a line that could not be left to itself."""
    flags = line.flags
    if flags.get("mode", "chat") != "chat":
        raise UsageError("--background has nobody to read --mode's output. Leave one of them out.")
    if flags.get("no_session"):
        raise UsageError("--background needs a session to come back to. Leave out --no-session.")
    if flags.get("resume"):
        raise UsageError("--background cannot ask which session. Use -c or --session.")
    if not _task(line).strip():
        raise UsageError('--background needs a task: letscode --background "TASK"')


def worktree_for(line: Line, root: Path, session_id: str) -> str | None:
    """Name a worktree after the task, or return None if the work is to be done in place.

    The id sets it apart from one that another launch is making at the same moment.
    """
    if "worktree" not in line.flags:
        if any(line.flags.get(flag) for flag in ABOUT_THE_SESSION):
            return None  # The work so far is here.
        try:
            run_git(root, "rev-parse", "--verify", "HEAD")
        except GitError:
            return None
    words = [word.lower() for word in _task(line).split() if re.fullmatch(_PLAIN_WORD, word)]
    return "-".join([*(words[:_NAME_WORDS] or ["task"]), session_id])


def _task(line: Line) -> str:
    return " ".join(line.words + line.literal)
