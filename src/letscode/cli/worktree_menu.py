"""What becomes of a worktree when its letscode ends. The frontend has closed by then."""

import signal
import sys
import termios

from letscode.agent.unattended import UnattendedUI
from letscode.cli.worktrees import Worktree
from letscode.util.text import one_line, plural
from letscode.workspace.git import GitError

_WORDS = {"k": "keep", "m": "merge", "r": "remove", "d": "delete"}
_say = UnattendedUI().notify


def leave(worktree: Worktree, *, may_ask: bool) -> None:
    if not worktree.path.exists():
        return
    try:
        if _settle(worktree, may_ask and sys.stdin.isatty() and sys.stderr.isatty()):
            return
    except GitError as error:
        _say(f"That could not be done, and nothing is lost: {error}", "warning")
    _say(f"Kept {worktree.path}. Go on there with: letscode --worktree {worktree.name} -c")


def _settle(worktree: Worktree, may_ask: bool) -> bool:
    """Ask what to do with the worktree, and do it. Returns whether it is gone."""
    if not may_ask or worktree.others_inside() or not worktree.on_a_branch():
        return False
    uncommitted, commits = worktree.uncommitted(), worktree.new_commits()
    _say(f"The worktree {worktree.name}: {_contents(uncommitted, commits)}.")
    options = {"k": "keep it"}
    if (uncommitted or commits) and (target := worktree.target()):
        options["m"] = f"{'commit and merge' if uncommitted else 'merge'} it into {target}"
    if not uncommitted:
        options["r"] = "remove it, and keep its branch" if commits else "remove it"
    answer = _choose(options)
    if answer == "k":
        return False
    if answer == "m":
        worktree.merge()
        _say(f"Merged into {worktree.target()}.")
    if unrecorded := worktree.unrecorded():
        _say(
            f"Only the worktree has these files, which git does not record: {_some_of(unrecorded)}"
        )
        if _choose({"k": "keep the worktree", "d": "delete them with it"}) == "k":
            return False
    worktree.remove()
    _say("Removed the worktree.")
    return True


def _contents(uncommitted: list[str], commits: int) -> str:
    parts = [plural(commits, "new commit")] if commits else []
    if uncommitted:
        parts.append(f"uncommitted changes in {_some_of(uncommitted)}")
    return ", and ".join(parts) or "nothing new"


def _some_of(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return one_line(", ".join(names[:5]), 300) + more


def _choose(options: dict[str, str]) -> str:
    """Ask for one of `options`, and return its key. Enter, Ctrl+C and Ctrl+D choose to keep."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # Keys typed earlier are no answer to this.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    while len(options) > 1:
        _say("  ".join(f"[{key}] {label}" for key, label in options.items()))
        try:
            answer = sys.stdin.readline().strip().lower() or "k"
        except KeyboardInterrupt:
            break
        if key := next((key for key in options if _WORDS[key].startswith(answer)), None):
            return key
    return "k"
