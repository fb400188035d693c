"""The plugin of a conversation in a worktree: it runs the set-up, and says what is missing."""

import asyncio
import os

from msgspec import Struct

from letscode.cli.worktrees import Worktree
from letscode.core.context import Context
from letscode.core.hookspecs import hookimpl
from letscode.core.model import Section
from letscode.util.text import command_line, printable
from letscode.workspace.process.child import ChildProcess

_TAIL_BYTES = 2_000
_MOST_NAMES = 20


class _Options(Struct):
    """The `[worktree]` table."""

    setup: str = ""
    timeout: float = 1800


class WorktreeSetup:
    __name__ = "worktree"

    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._note = ""

    @hookimpl
    async def letscode_session_start(self, ctx: Context) -> None:
        if self._note:
            return
        lines = [f"You work in a git worktree of {self._worktree.origin}. Leave that one alone."]
        # Only before the model has been here, as the command runs outside the sandbox.
        if self._worktree.is_new and (failure := await self._set_up(ctx)):
            ctx.ui.notify(failure, "warning")
            lines.append(failure)
        if missing := await asyncio.to_thread(self._worktree.missing):
            names = ", ".join(missing[:_MOST_NAMES])
            lines.append(f"That checkout has these files that git ignores, and this lacks: {names}")
            lines.append("Install or build what you need here, or say that you could not.")
        self._note = "\n".join(lines)

    @hookimpl
    def letscode_prompt_sections(self) -> list[Section]:
        return [Section("worktree", self._note)]

    @hookimpl
    def letscode_helper_sections(self) -> list[Section]:
        return self.letscode_prompt_sections()

    async def _set_up(self, ctx: Context) -> str | None:
        """Run the project's set-up command, and return what went wrong."""
        options = ctx.settings.table("worktree", _Options)
        if not options.setup:
            return None
        name = f"The set-up command `{command_line(options.setup, 80)}`"
        if not ctx.settings.trusted:
            return f"{name} was not run, as the user has not run `letscode trust` in this project."
        ctx.ui.notify(f"Setting up the worktree: {command_line(options.setup, 200)}")
        variables = {k: v for k, v in os.environ.items() if k not in ctx.env.hidden_variables}
        child = await ChildProcess.start(
            ["bash", "-c", f"exec 2>&1 </dev/null\n{options.setup}"],
            cwd=self._worktree.path,
            variables=variables | {"LETSCODE_MAIN_CHECKOUT": str(self._worktree.origin)},
        )
        tail = bytearray()
        reading = asyncio.ensure_future(_keep_tail(child.stdout, tail))
        try:
            code = await asyncio.wait_for(child.wait(), options.timeout)
            ending = f"failed with exit code {code}" if code else None
        except TimeoutError:
            ending = f"was stopped after {options.timeout:g} seconds"
        finally:
            await child.end()
            await reading
        return ending and f"{name} {ending}:\n{printable(tail.decode(errors='replace')).strip()}"


async def _keep_tail(stream: asyncio.StreamReader, tail: bytearray) -> None:
    while data := await stream.read(1 << 16):
        tail[:] = (tail + data)[-_TAIL_BYTES:]
