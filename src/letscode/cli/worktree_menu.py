"""What becomes of a worktree when its letscode ends. The frontend has closed by then."""

import asyncio
import signal
import sys
import termios
import textwrap
from collections.abc import Callable

from letscode.agent.unattended import UnattendedUI
from letscode.cli.worktrees import Worktree
from letscode.core.errors import LetscodeError
from letscode.frontends.shared.desktop import run_editor
from letscode.util.text import one_line, plural, some_of
from letscode.workspace.git import GitError

_WORDS = {"k": "keep", "m": "merge", "r": "remove", "y": "yes", "e": "edit"}
_say = UnattendedUI().notify


def leave(worktree: Worktree, draft: Callable[[], str]) -> None:
    """Ask what to do with the worktree. `draft` writes a message for its uncommitted changes."""
    try:
        if worktree.path.exists() and sys.stdin.isatty() and sys.stderr.isatty():
            _settle(worktree, draft)
    except (GitError, OSError) as error:
        _say(f"That could not be done, and nothing is lost: {error}", "warning")
    keep(worktree)


def keep(worktree: Worktree) -> None:
    if worktree.path.exists():
        _say(f"Kept {worktree.path}. Go on there with: letscode --worktree {worktree.name} -c")


def _settle(worktree: Worktree, draft: Callable[[], str]) -> None:
    if worktree.others_inside() or not worktree.on_a_branch():
        return
    uncommitted, commits = worktree.uncommitted(), worktree.new_commits()
    _say(f"The worktree {worktree.name}: {_contents(uncommitted, commits)}.")
    options = {"k": "keep it"}
    if (uncommitted or commits) and (target := worktree.target()):
        options["m"] = f"{'commit and merge' if uncommitted else 'merge'} it into {target}"
    if not uncommitted:
        options["r"] = "remove it, and keep its branch" if commits else "remove it"
    answer = _choose(options)
    if answer == "k":
        return
    if answer == "m":
        if (message := _approved(draft()) if uncommitted else "") is None:
            return
        worktree.merge(message)
        _say(f"Merged into {worktree.target()}.")
    if unrecorded := worktree.unrecorded():
        folder = worktree.set_aside(unrecorded)
        _say(f"What git does not record ({_some_of(unrecorded)}) stays for 30 days in {folder}")
    branches = worktree.remove()
    _say("Removed the worktree." + (f" Still in git: {_some_of(branches)}" if branches else ""))


def _approved(message: str) -> str | None:
    """Show a commit message until the user takes it. None means that they keep the worktree."""
    while message.strip():
        _say(f"\n{textwrap.indent(message.strip(), '    ')}\n")
        options = {"y": "commit with this message", "e": "edit it", "k": "keep the worktree"}
        if (answer := _choose(options)) != "e":
            return message if answer == "y" else None
        try:
            message = asyncio.run(run_editor(f"{message.strip()}\n", ".txt"))
        except LetscodeError as error:
            _say(str(error), "error")
    return None


def _contents(uncommitted: list[str], commits: int) -> str:
    parts = [plural(commits, "new commit")] if commits else []
    if uncommitted:
        parts.append(f"uncommitted changes in {_some_of(uncommitted)}")
    return ", and ".join(parts) or "nothing new"


def _some_of(names: list[str]) -> str:
    return some_of([one_line(name, 100) for name in names], 5)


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
