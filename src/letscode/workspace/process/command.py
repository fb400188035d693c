"""One bash command and all that it starts: waiting for it, typing into it, making it a job."""

import asyncio
import math
import os
import re
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from letscode.core.env import CommandResult, Job, ScreenLoan
from letscode.workspace.process.child import ChildProcess
from letscode.workspace.process.output import Output
from letscode.workspace.process.terminal import Terminal
from letscode.workspace.sandbox.origin import Origin
from letscode.workspace.shell.bash import Report, start_bash

_POLL_SECONDS = 0.05
_SUSPENDED_SECONDS = 0.5  # A poll that takes longer means that letscode itself was not running.
_STRAGGLER_SECONDS = 0.1
_CANCEL_GRACE_SECONDS = 0.04
# How long a command on a terminal must be silent, by how plain it is that it waits for input.
_QUIET_WHEN_READING, _QUIET_AT_PROMPT, _QUIET_OTHERWISE = 0.1, 0.4, 3.0
_PROMPT = re.compile(r"[?:>\])$#] ?\Z")


class Process:
    """The local `RunningCommand`. Output is collected for as long as anything can write it."""

    _child: ChildProcess
    _source: int

    def __init__(
        self,
        command: str,
        origin: Origin | None,
        output: Output,
        *,
        terminal: bool,
        screen: ScreenLoan | None,
        job_ended: Callable[[Job, CommandResult], None],
    ) -> None:
        self.command, self._origin, self.output = command, origin, output
        self.sandbox = origin.sandbox if origin and not origin.only_denials else None
        self._clock = origin.clock if origin else time.monotonic
        self.has_terminal = terminal or screen is not None
        self.job: Job | None = None
        self._screen, self._job_ended = screen, job_ended
        self._loop = asyncio.get_running_loop()
        self._report = Report()
        self._terminal: Terminal | None = None
        self._drained: asyncio.Future[None] = self._loop.create_future()
        self._moved: asyncio.Future[None] | None = None
        self.kept_by_user = False
        self._last_activity = time.monotonic()
        self._answer_due = True
        self._job_is_leftovers = self._job_left_its_shell = False

    async def start(self, cwd: Path, variables: dict[str, str]) -> None:
        if self.has_terminal:
            self._terminal = Terminal()
            self._source, sink = self._terminal.our_end, self._terminal.its_end
            if self._screen:
                self._terminal.match_screen_size()
        else:
            self._source, sink = os.pipe()
        os.set_blocking(self._source, False)
        self._loop.add_reader(self._source, self._read)
        try:
            self._child = await start_bash(
                self.command, cwd, variables, self._origin, sink, self._report
            )
        except BaseException:
            self._report.close()
            self._stop_reading()
            raise
        finally:
            os.close(sink)
        self._shell_exited = asyncio.create_task(self._child.wait())
        self._over = asyncio.create_task(self._see_out())

    @property
    def alive(self) -> bool:
        return not self._over.done()

    @property
    def active(self) -> bool:
        """Whether anything is left to end or to close."""
        return self.alive or not self._drained.done()

    def move_to_background(self) -> bool:
        if self._moved is None or self._moved.done():
            return False
        self._moved.set_result(None)
        self.kept_by_user = True
        return True

    async def send(self, text: str) -> None:
        if self._terminal is None or self._drained.done():
            raise OSError("It has no terminal to type on")
        self._last_activity, self._answer_due = time.monotonic(), True
        await self._terminal.type(text)

    async def end(self, grace: float = 1.0) -> None:
        try:
            await self._child.end(grace)
        finally:
            self._read()
            self._stop_reading()
        await asyncio.wait([self._over], timeout=_STRAGGLER_SECONDS)

    async def wait(
        self,
        timeout: float | None,
        *,
        keep: bool = False,
        until: re.Pattern[str] | None = None,
        on_output: Callable[[str], Awaitable[None]] | None = None,
    ) -> CommandResult:
        async def report() -> None:
            if (text := self.output.news()) and on_output:
                await on_output(text)

        self._moved = moved = self._loop.create_future()
        self.output.look_for(until)
        timed_out = False
        try:
            timed_out = await self._watch(timeout, until is not None, moved, report)
            if timed_out and not (keep or self.job or moved.done()):
                await self.end()
            await report()
        except BaseException as error:
            if not (moved.done() and isinstance(error, asyncio.CancelledError)):
                try:
                    if not self.job:
                        await self.end(_CANCEL_GRACE_SECONDS)
                finally:  # Even after a second cancellation.
                    await report()
                raise
            # Whoever moved it stopped the run too, and the caller is still to learn of the job.
            if task := asyncio.current_task():
                task.uncancel()
        finally:
            self._moved, self._answer_due = None, False
        return self._result(timed_out, moved.done())

    async def _watch(
        self,
        timeout: float | None,
        for_pattern: bool,
        moved: asyncio.Future[None],
        report: Callable[[], Awaitable[None]],
    ) -> bool:
        """Wait, and say whether the time ran out. Time spent suspended does not count."""
        whole_job = for_pattern or self.job is not None
        endings: list[asyncio.Future[Any]] = [self._over]
        if not whole_job:
            endings += [self._shell_exited, self._report.done]
        polled = self._clock()
        deadline = polled + (math.inf if timeout is None else timeout)
        while not any(ending.done() for ending in endings):
            if moved.done() or self.output.found:
                return False
            now = self._clock()
            if now - polled > _SUSPENDED_SECONDS:
                deadline += now - polled
            polled = now
            if (left := deadline - now) <= 0:
                return True
            pause = min(left, _POLL_SECONDS)
            await asyncio.wait([*endings, moved], timeout=pause, return_when="FIRST_COMPLETED")
            asks = self._asks_for_input(for_pattern)
            await report()
            if self._terminal:
                self._terminal.forget_shown_lines()
            if asks and self._screen and self._terminal:
                await self._hand_over(self._screen, self._terminal, endings)
            elif asks:
                return False
        if self.alive:
            await asyncio.wait([self._over], timeout=_STRAGGLER_SECONDS)
        self._read()
        return False

    def _asks_for_input(self, for_pattern: bool) -> bool:
        if self._terminal is None or self._drained.done():
            return False
        if self._screen and self._terminal.is_raw:
            return True
        quiet = time.monotonic() - self._last_activity
        if for_pattern and quiet < _QUIET_OTHERWISE:
            return False
        if quiet > _QUIET_WHEN_READING and self._terminal.is_being_read:
            return True
        if quiet > _QUIET_AT_PROMPT and _PROMPT.search(self.output.open_line):
            return True
        may_be_waiting = self._answer_due or self._terminal.is_raw
        return quiet > _QUIET_OTHERWISE and may_be_waiting and not (for_pattern or self._screen)

    async def _hand_over(
        self, screen: ScreenLoan, terminal: Terminal, endings: list[asyncio.Future[Any]]
    ) -> None:
        async with screen():
            if self._drained.done():
                return
            with terminal.on_screen():
                while not any(ending.done() for ending in [*endings, self._drained]):
                    terminal.match_screen_size()
                    await asyncio.wait(endings, timeout=_POLL_SECONDS)
                self._read()
                if self.output.open_line or self.output.recent.rpartition("\n")[2]:
                    terminal.receive(b"\r\n")  # Or the prompt would be drawn over its last line.
        self.output.news()  # The person has seen it.

    def _result(self, timed_out: bool, moved: bool) -> CommandResult:
        self._report.read()
        exit_code = self._job_exit_code() if self.job else self._foreground_exit_code()
        if self._child.alive and not self.job:
            self.job = Job(self._child.pid, self.command, self.output.open_log())
            self._job_is_leftovers = exit_code is not None
            self._job_left_its_shell = self._child.exit_code is not None
        elif not self.job and self._report.done.done():
            # What it put in the background failed at once. From 128 up, the command killed it.
            code = self._shell_exit_code()
            if code and code < 128:
                self._report.hidden_exit_code = code
        was_cut = self.output.was_cut
        output = self.output.take()
        logged = self.output.bytes_in_log() if was_cut else 0
        return CommandResult(
            output=output,
            refusals=self._origin.take_refusals(output) if self._origin else (),
            exit_code=None if timed_out and not self._job_is_leftovers else exit_code,
            timed_out=timed_out,
            sandboxed=self.sandbox is not None,
            log=self.output.log if logged else None,
            log_is_whole=logged in (0, self.output.bytes_for_log),
            job=self.job if self._child.alive else None,
            hidden_exit_code=self._report.hidden_exit_code,
            moved=moved,
        )

    def _shell_exit_code(self) -> int | None:
        code = self._child.exit_code
        return 128 - code if code and code < 0 else code

    def _foreground_exit_code(self) -> int | None:
        done = self._report.done
        return done.result() if done.done() else self._shell_exit_code()

    def _job_exit_code(self) -> int | None:
        if self._child.alive or self._job_left_its_shell:
            return None
        if self._job_is_leftovers:
            return self._shell_exit_code()
        return self._foreground_exit_code() or self._shell_exit_code()

    async def _see_out(self) -> None:
        await self._child._wait_for_all()
        self._report.read()
        self._report.close()
        if not self._drained.done():  # A daemon in a session of its own may hold it for ever.
            await asyncio.wait([self._drained], timeout=_STRAGGLER_SECONDS)
            self._read()
        if self.job:
            awaited = self._moved is not None
            ending = CommandResult(
                output="" if awaited else self.output.recent,
                exit_code=self._job_exit_code(),
                sandboxed=self.sandbox is not None,
                refusals=self._origin.take_refusals("") if self._origin and not awaited else (),
                log=self.job.log,
                hidden_exit_code=self._report.hidden_exit_code,
            )
            self._job_ended(self.job, ending)

    def _read(self) -> None:
        if self._drained.done():
            return
        try:
            data = os.read(self._source, 1 << 16)
        except BlockingIOError:
            return
        except OSError:  # How Linux ends a terminal.
            data = b""
        if not data:
            self._stop_reading()
            return
        self._last_activity = time.monotonic()
        self.output.feed(self._terminal.receive(data) if self._terminal else data)

    def _stop_reading(self) -> None:
        if not self._drained.done():
            self._drained.set_result(None)
            self._loop.remove_reader(self._source)
            os.close(self._source)
            self.output.finish()
