"""`!command`: the user's own command, so it runs outside the sandbox and without a timeout."""

import asyncio

from letscode import CHARS_PER_TOKEN, Context, CustomMessage, UsageError, cut_middle

_MAX_SHOWN = 100_000
_MAX_SHARED = 30_000
_LAST_LINES = 20


class _Screen:
    """Shows whole lines as they come, up to a limit."""

    def __init__(self, ctx: Context) -> None:
        self._ui = ctx.ui
        self._open_line = ""
        self.text = ""

    @property
    def full(self) -> bool:
        return len(self.text) >= _MAX_SHOWN

    async def write(self, piece: str) -> None:
        piece = piece[: _MAX_SHOWN - len(self.text)]
        self.text += piece
        lines, newline, self._open_line = (self._open_line + piece).rpartition("\n")
        if newline:
            self._ui.show(lines)

    def flush(self) -> None:
        if self._open_line:
            self._ui.show(self._open_line)


async def run(command: str, ctx: Context, *, share: bool) -> None:
    if not command:
        raise UsageError("Write a command after the !, as in `!git status`.")
    limit = min(_MAX_SHARED, ctx.agent.window * CHARS_PER_TOKEN // 4)
    screen = _Screen(ctx)

    def record(output: str, ending: str) -> None:
        if share:
            payload = {"command": command, "output": output, "ending": ending}
            ctx.session.append(CustomMessage(kind="shell", payload=payload))

    try:
        result = await ctx.env.run(command, max_chars=limit, on_output=screen.write, confined=False)
    except asyncio.CancelledError:
        record(cut_middle(screen.text, limit), "stopped before it finished")
        raise
    finally:
        screen.flush()
    record(result.output, f"exit code {result.exit_code}")
    if screen.full:
        ctx.ui.show("\n".join(["…", *result.output.rstrip().split("\n")[-_LAST_LINES:]]))
    elif result.output and not screen.text:
        ctx.ui.show(result.output)
    if result.log and (share or screen.full):
        ctx.ui.notify(f"The output was cut to size. The rest is in {result.log}.")
    if result.job:
        ctx.ui.notify(f"It goes on in the background, logging to {result.job.log}. See /jobs.")
    if result.exit_code:
        ctx.ui.notify(f"Exit code {result.exit_code}.", "warning")
