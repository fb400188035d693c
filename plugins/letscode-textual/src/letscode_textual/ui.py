"""letscode's `UI` Protocol, on the screen."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from letscode import LetscodeError, run_editor
from letscode_textual.blocks import formatted
from letscode_textual.questions import QUIET_SECONDS, Choice, Line, Question

if TYPE_CHECKING:
    from letscode_textual.app import LetscodeApp

Level = Literal["info", "warning", "error"]


class TextualUI:
    """`last_words` are notices that came too late to be read on the screen."""

    interactive = True

    def __init__(self, app: "LetscodeApp") -> None:
        self._app = app
        self._turn = asyncio.Lock()
        self.last_words: list[tuple[str, Level]] = []

    def notify(self, text: str, level: Level = "info") -> None:
        self._app.transcript.note(text, level)
        if not self._app.conversation.serving:
            self.last_words.append((text, level))

    def show(self, text: str, format: str = "text") -> None:
        if format == "diff":
            self._app.panel.show_diff(text)
            self._app.panel.changes.scroll_home(animate=False)
        self._app.transcript.add(formatted(text, format), "shown")

    async def confirm(self, question: str, *, detail: str = "", format: str = "text") -> bool:
        options = {"y": "yes", "n": "no"}
        return await self.select(question, options, detail=detail, format=format) == "y"

    async def select(
        self, question: str, options: Mapping[str, str], *, detail: str = "", format: str = "text"
    ) -> str | None:
        return await self._put(Choice(question, options, detail, format)) if options else None

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        return await self._put(Line(question, secret))

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        async with self._turn:
            try:
                # A run may go on meanwhile: the batch keeps it from drawing over the editor.
                with self._app.batch_update(), contextlib.ExitStack() as terminal:
                    if not self._app.is_headless:
                        away = self._app.suspend()
                        away.__enter__()
                        terminal.callback(away.__exit__, None, None, None)  # After an error too.
                    return await run_editor(text, suffix)
            except LetscodeError as error:
                self.notify(str(error), "error")
                return None

    async def _put(self, question: Question) -> str | None:
        app = self._app
        async with self._turn:
            # A letter meant for the draft must not answer a question that has just appeared.
            while (wait := app.draft.typed_at + QUIET_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if not app.is_running:
                return None
            app.ring_if_long()
            shown = asyncio.ensure_future(app.push_screen(question))
            try:
                await asyncio.shield(shown)
                return await question.answer
            finally:
                await shown
                if app.is_running and question in app.screen_stack:
                    app.make_room(0)
                    await app.pop_screen()
