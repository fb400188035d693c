"""A confined command, as the parts of the sandbox know it."""

import asyncio
import contextlib
import re
import sys
import time
from collections.abc import Awaitable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from letscode.core.env import HostRequest, Limits, Sandbox

_T = TypeVar("_T")
_MAX_REFUSALS = 100
_DENIED = re.compile("permission denied|operation not permitted", re.IGNORECASE)
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")


class Origin:
    """A command with all that it starts: its sandbox, and what it has been refused.

    `env` is the top agent's environment, or None for a program that a plugin started by itself.
    `scratch` is writable even in a read-only sandbox. With `only_denials`, nothing is enforced but
    the limits' `unreadable`, `unwritable` and `judge_host`. Make it on the event loop.
    """

    def __init__(
        self,
        command: str,
        sandbox: Sandbox,
        scratch: Path | None = None,
        env: object = None,
        *,
        only_denials: bool = False,
    ) -> None:
        self.only_denials = only_denials
        self.command, self.sandbox, self.env = command, sandbox, env
        self.limits = sandbox.limits or Limits()
        self.writable = tuple(str(path) for path in (*sandbox.writable, scratch) if path)
        self.devices = tuple(f"/dev/{name}" for name in _DEVICES)
        self.private = tuple(map(str, self.limits.private()))
        changes_nothing = sandbox.limits is not None and not sandbox.writable
        self.offline = changes_nothing or not sandbox.network
        """Whether it may reach only the servers that letscode's commands have started."""
        self.open_network = not self.offline and self.limits.judge_host is None
        self.loop: asyncio.AbstractEventLoop | None = None
        with contextlib.suppress(RuntimeError):  # A trial of the sandbox needs none.
            self.loop = asyncio.get_running_loop()
        self._refusals: list[str] = []
        self._held: set[asyncio.Task[Any]] = set()
        self._questions = 0
        self._clock_stopped = self._time_lost = 0.0

    def refuse(self, what: str) -> None:
        """Note a refusal, worded to follow "The sandbox refused"."""
        if len(self._refusals) < _MAX_REFUSALS and what not in self._refusals:
            self._refusals.append(what)

    def names_a_private_folder(self) -> bool:
        """Say whether the command names a folder such as `~/.ssh`, which holds a private place."""
        home = str(Path.home())
        folders = {place.rpartition("/")[0].removeprefix(home) for place in self.private}
        return any(folder in self.command for folder in folders if folder)

    def take_refusals(self, output: str) -> tuple[str, ...]:
        """Give what was refused since the last time, when the command printed `output`."""
        # Landlock tells nobody of a read that it refuses, and Seatbelt of nothing at all.
        errors = "\n".join(line for line in output.splitlines() if _DENIED.search(line))
        for place in self.private if errors else ():
            is_noted = any(place in refusal for refusal in self._refusals)
            if not is_noted and place.removeprefix(f"{Path.home()}/") in errors:
                self.refuse(f"reading {place}, which is private")
        if sys.platform == "darwin" and "sandbox_apply" in errors:
            self.refuse("a sandbox inside it; swift takes --disable-sandbox")
        elif sys.platform == "darwin" and "not permitted" in errors and not self._refusals:
            self.refuse('what the output calls "not permitted"')
        taken, self._refusals = self._refusals, []
        return tuple(taken)

    def clock(self) -> float:
        """Give a time in seconds that stands still while the command waits for the user."""
        return (self._clock_stopped if self._questions else time.monotonic()) - self._time_lost

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        if not self._questions:
            self._clock_stopped = time.monotonic()
        self._questions += 1
        try:
            yield
        finally:
            self._questions -= 1
            if not self._questions:
                self._time_lost += time.monotonic() - self._clock_stopped

    def wait_for(self, work: Awaitable[_T]) -> _T:
        """From another thread, run `work` on the event loop, while the timeout stands still."""

        async def timeless() -> _T:
            # It is noted here, on the loop, so that it cannot be asked before it can be withdrawn.
            task = asyncio.current_task()
            assert task
            self._held.add(task)
            task.add_done_callback(self._held.discard)
            with self._waiting():
                return await work

        assert self.loop
        return asyncio.run_coroutine_threadsafe(timeless(), self.loop).result()

    def withdraw_questions(self) -> None:
        """Cancel what `wait_for` waits for, since the command has ended."""
        for held in tuple(self._held):
            held.cancel()

    async def may_reach(self, host: str, program: str) -> bool:
        """Say whether `program` may connect to another machine. The user may be asked."""
        spares = self.limits.spares_host
        if self.offline and not (spares and await spares(host, program)):
            self.refuse(f"a connection to {host}, as the network is off here")
            return False
        if self.limits.judge_host is None:
            return True
        with self._waiting():
            reason = await self.limits.judge_host(HostRequest(host, self.command, program))
        if reason:
            self.refuse(f"a connection to {host} ({reason})")
        return not reason
