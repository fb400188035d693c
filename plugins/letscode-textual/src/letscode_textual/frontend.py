"""Taking the terminal over, and handing it back."""

import asyncio
import contextlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from letscode import Agent, Part, UsageError


class TextualFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        if not (os.isatty(0) and os.isatty(2)) or os.environ.get("TERM") == "dumb":
            raise UsageError(
                "The textual frontend needs a full terminal. Use -p or --frontend basic here."
            )
        with _outliving_the_terminal():
            return await self._converse(agent, message, attachments)

    async def _converse(
        self, agent: Agent, message: str | None, attachments: Sequence[Part]
    ) -> int:
        from letscode_textual.app import LetscodeApp

        outside = agent.ui
        agent.one_shot = False  # An answer would vanish with the screen.
        app = LetscodeApp(agent, message, attachments)
        running = asyncio.create_task(app.run_async())
        try:
            # Textual would swallow a cancellation, and with it the signal's exit code.
            await asyncio.shield(running)
        finally:
            await app.abandon()
            app.exit()
            await asyncio.wait([running])
            agent.ui = outside
            for text, level in app.ui.last_words:
                outside.notify(text, level)
        return app.return_code or app.exit_code()


class _Terminal(io.FileIO):
    """Drops what it is given once the terminal has closed."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


@contextlib.contextmanager
def _outliving_the_terminal() -> Iterator[None]:
    """Keep Textual's thread that draws on `sys.__stderr__` from dying of a failed write.

    That thread's queue would then fill up, and block the whole program for ever.
    """
    usual = sys.__stderr__
    terminal = io.BufferedWriter(_Terminal(2, "w", closefd=False))
    sys.__stderr__ = io.TextIOWrapper(terminal, sys.stderr.encoding, "backslashreplace")  # type: ignore[misc]
    try:
        yield
    finally:
        sys.__stderr__ = usual  # type: ignore[misc]
