"""`!command`: the user's own command, so it runs outside the sandbox and without a timeout."""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator, Callable

from letscode import (
    CHARS_PER_TOKEN,
    CommandResult,
    Context,
    CustomMessage,
    ShellCommand,
    UsageError,
    cut_middle,
    full_screen,
    job_control,
    printable,
    terminal_lender,
)

_MAX_SHOWN = 100_000
_MAX_SHARED = 30_000
_LAST_LINES = 20


class _Screen:
    """Shows whole lines as they come, up to a limit."""

    def __init__(self, ctx: Context) -> None:
        self._ui = ctx.ui
        self._open_line = ""
        self.text = ""
        self.was_lent = False

    @property
    def full(self) -> bool:
        return len(self.text) >= _MAX_SHOWN

    async def write(self, piece: str) -> None:
        piece = piece[: _MAX_SHOWN - len(self.text)]
        self.text += piece
        lines, newline, self._open_line = (self._open_line + piece).rpartition("\n")
        if newline:
            self._ui.show(lines)

    @contextlib.asynccontextmanager
    async def lend(self) -> AsyncIterator[None]:
        self._open_line, self.was_lent = "", True  # The command's terminal draws it again.
        lender = terminal_lender(self._ui) or contextlib.nullcontext
        async with lender():
            if full_screen(self._ui):  # Or a question would lack its subject.
                lines, newline, _ = self.text.rpartition("\n")
                print(printable(lines), end=newline, file=sys.__stdout__, flush=True)
            yield

    def flush(self) -> None:
        if self._open_line:
            self._ui.show(self._open_line)


async def run(command: str, ctx: Context, share: Callable[[CustomMessage], None] | None) -> None:
    if not command:
        raise UsageError("Write a command after the !, as in `!git status`.")
    limit = min(_MAX_SHARED, ctx.agent.window * CHARS_PER_TOKEN // 4)
    screen = _Screen(ctx)

    def record(output: str, ending: str, job: int | None = None) -> None:
        if share:
            share(ShellCommand(command, output, ending, job).entry())

    try:
        result = await _result_of(command, ctx, screen, limit)
    except asyncio.CancelledError:
        record(cut_middle(screen.text, limit), "stopped before it finished")
        raise
    finally:
        screen.flush()
    ending = "not finished yet" if result.exit_code is None else f"exit code {result.exit_code}"
    if job := result.job:
        record(result.output, f"{ending}; it goes on as job {job.id}", job.id)
    else:
        record(result.output, ending)
    if screen.full:
        ctx.ui.show("\n".join(["…", *result.output.rstrip().split("\n")[-_LAST_LINES:]]))
    elif result.output and not (screen.text or screen.was_lent):
        ctx.ui.show(result.output)
    if result.log and (share or screen.full):
        ctx.ui.notify(f"The output was cut to size. The rest is in {result.log}.")
    if result.job:
        ctx.ui.notify(f"It goes on in the background, logging to {result.job.log}. See /jobs.")
    if result.exit_code:
        ctx.ui.notify(f"Exit code {result.exit_code}.", "warning")


async def _result_of(command: str, ctx: Context, screen: _Screen, limit: int) -> CommandResult:
    control = job_control(ctx.agent.env)
    if control is None:
        return await ctx.env.run(command, max_chars=limit, on_output=screen.write, confined=False)
    lend = screen.lend if terminal_lender(ctx.ui) and os.isatty(0) else None
    running = await control.start_command(command, max_chars=limit, confined=False, screen=lend)
    return await running.wait(None, on_output=screen.write)
