"""Taking the terminal over, and handing it back."""

import asyncio
import os
from collections.abc import Sequence

from letscode import Agent, Part, UsageError


class TextualFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        if not (os.isatty(0) and os.isatty(2)) or os.environ.get("TERM") == "dumb":
            raise UsageError(
                "The textual frontend needs a full terminal. Use -p or --frontend basic here."
            )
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
