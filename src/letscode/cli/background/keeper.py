"""A session's life in its own process, from the launch to its last entry in the roster."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from letscode.agent.agent import LocalAgent
from letscode.agent.unattended import UnattendedUI
from letscode.cli.background import relay
from letscode.cli.background.own_terminal import OwnTerminal, is_at_a_terminal
from letscode.cli.background.roster import Listing, new_listing
from letscode.cli.background.watch import STOPPED, Watch
from letscode.core.errors import describe_error
from letscode.frontends.shared.observer import OBSERVE, Observed, Observer


class Keeper:
    """Looks after this process's session. With a `listing`, that one is carried on."""

    def __init__(self, origin: Path, flags: list[str], listing: Listing | None = None) -> None:
        self.listing = listing or new_listing()
        self.listing.origin, self.listing.flags = str(origin), flags
        self._terminal: OwnTerminal | None = None
        self._watch: Watch | None = None
        self._agent: LocalAgent | None = None

    @property
    def attended(self) -> bool:
        """Whether a question would be seen now."""
        return self._terminal is None or self._terminal.attached

    def run(self, work: Callable[[], int]) -> int:
        """Do `work`, which holds the conversation, and note how that ended."""
        OBSERVE.set(self._observe)
        try:
            code = work()
        except Exception as error:
            self._finish(1, describe_error(error))
            raise
        self._finish(code)
        return code

    def take_in(self, agent: LocalAgent, task: str) -> None:
        """Move to a process and a terminal of the session's own, if it may ever need them."""
        listing, flags = self.listing, agent.settings.flags
        background = bool(flags.get("background"))
        self._agent = agent
        listing.folder, listing.worktree = str(agent.settings.cwd), flags.get("worktree", "")
        if listing.background:
            flags["attached"] = True  # A frontend then shows all that was said.
        if self._terminal:  # `/worktree` has begun another conversation.
            listing.task = listing.session = ""
            return
        if flags.get("no_session"):
            return
        # A new process would lack the threads that a plugin has started.
        if not (background or (is_at_a_terminal() and threading.active_count() == 1)):
            return
        try:
            terminal = OwnTerminal(listing.claim(), self._hear)
        except OSError:
            if background:
                raise
            return
        if background:
            listing.background, listing.task = True, task
            listing.save()
            UnattendedUI().show(listing.id)
            UnattendedUI().notify(f"Started. See it with: letscode attach {listing.id}")
        self._terminal = terminal
        terminal.move_in(listing.id, attached=not background)
        listing.pid = os.getpid()

    def _finish(self, code: int, error: str = "") -> None:
        """Note how the session ended. It stays listed while there is something to come back to."""
        listing, terminal = self.listing, self._terminal
        if not terminal:
            return
        has_worktree = listing.worktree and os.path.exists(listing.folder)
        if not listing.background or (terminal.attached and not has_worktree):
            listing.remove()
            return
        if error or listing.state in ("working", "waiting"):
            listing.state = "failed" if code else "done"
            listing.detail = error or (STOPPED if code else "")
        listing.save()

    def _observe(self, conversation: Observed) -> Observer:
        if not (self._terminal and self._agent):
            return Observer()
        self._watch = Watch(self._agent, conversation, self.listing, self._terminal)
        return self._watch

    def _hear(self, word: bytes) -> None:
        """Take a relay's word, on the terminal's thread."""
        if (watch := self._watch) and not watch.has_ended:
            watch.loop.call_soon_threadsafe(watch.hear, word)
        elif self._terminal and word == relay.READY:
            self._terminal.write(relay.FRESH_START)
        elif self._terminal and word in (relay.HUNG_UP, relay.KILLED):
            self._terminal.hang_up()
