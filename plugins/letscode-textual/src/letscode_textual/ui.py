"""letscode's `UI` Protocol, on the screen."""

import asyncio
import contextlib
import contextvars
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Literal

from textual.app import App
from textual.widgets import Static

from letscode import UI, Choices, LetscodeError, run_editor
from letscode_textual.blocks import formatted, plain
from letscode_textual.conversation import Conversation
from letscode_textual.dialog import Question
from letscode_textual.draft import Draft
from letscode_textual.panel import Panel
from letscode_textual.questions import QUIET_SECONDS, Hotkeys, Line, OpenChoice, Picker
from letscode_textual.transcript import Transcript

BELL_AFTER_SECONDS = 10
Level = Literal["info", "warning", "error"]


class TextualUI(UI):
    """Shows and asks on the screen. `last_words` are notices that came too late to be read."""

    full_screen = True

    def __init__(
        self,
        app: App[None],
        conversation: Conversation,
        transcript: Transcript,
        panel: Panel,
        draft: Draft,
    ) -> None:
        self._app, self._conversation = app, conversation
        self._transcript, self._panel, self._draft = transcript, panel, draft
        self._turn = asyncio.Lock()
        self._pinned_lines: dict[str, list[str]] = {}
        self.pinned = Static(id="pinned")
        self.pinned.display = False
        self.last_words: list[tuple[str, Level]] = []
        self.context = contextvars.Context()
        """The app's own. Widgets need it, and a call that began in another thread lacks it."""

    @property
    def interactive(self) -> bool:
        return not self._conversation.abandoned

    def notify(self, text: str, level: Level = "info") -> None:
        self.context.copy().run(self._transcript.note, text, level)
        if not self._conversation.serving:
            self.last_words.append((text, level))

    def show(self, text: str, format: str = "text") -> None:
        self.context.copy().run(self._show, text, format)

    def _show(self, text: str, format: str) -> None:
        if format == "diff":
            self._panel.show_diff(text)
            self._panel.changes.scroll_home(animate=False)
        self._transcript.add(formatted(text, format), "shown")

    def offer_draft(self, text: str) -> bool:
        self._draft.past.add(self._draft.whole_text)
        self._draft.set(text)
        return True

    def pin_lines(self, name: str, lines: Sequence[str]) -> None:
        self._pinned_lines[name] = list(lines)
        every = [line for pinned in self._pinned_lines.values() for line in pinned]
        self.pinned.display = bool(every)
        self.pinned.update(plain("\n".join(every)))

    def terminal_lender(self) -> Callable[[], contextlib.AbstractAsyncContextManager[None]] | None:
        return self._lent if self.interactive else None

    def make_room(self, rows: int) -> None:
        """Lift the conversation above a dialog: its last lines are what the question is about."""
        if panes := self._transcript.parent:
            panes.styles.margin = (0, 0, max(rows, 0), 0)

    def ring_if_long(self) -> None:
        if time.monotonic() - self._conversation.since > BELL_AFTER_SECONDS:
            self._app.bell()

    async def select(
        self, question: str, options: Mapping[str, str], *, detail: str = "", format: str = "text"
    ) -> str | None:
        if not options:
            return None
        kind = Hotkeys if Choices(options).are_hotkeys else Picker
        return await self._pose(lambda: kind(question, options, detail, format))

    async def choose_or_type(self, question: str, options: Mapping[str, str]) -> str | None:
        return await self._pose(lambda: OpenChoice(question, options))

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        return await self._pose(lambda: Line(question, secret))

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        if not self.interactive:
            return None
        try:
            async with self._lent():
                return await run_editor(text, suffix)
        except LetscodeError as error:
            self.notify(str(error), "error")
            return None

    @contextlib.asynccontextmanager
    async def _lent(self) -> AsyncIterator[None]:
        async with self._turn:
            # A run may go on meanwhile: the batch keeps it from drawing over the other program.
            with self._app.batch_update(), contextlib.ExitStack() as terminal:
                if not self._app.is_headless:
                    # In a plain `with`, Textual would not take the terminal back after an error.
                    suspension = self._app.suspend()
                    suspension.__enter__()
                    terminal.callback(suspension.__exit__, None, None, None)
                self._conversation.lent = True
                terminal.callback(setattr, self._conversation, "lent", False)
                terminal.enter_context(self._conversation.asking(""))
                yield

    async def _pose(self, make: Callable[[], Question]) -> str | None:
        return await asyncio.create_task(self._await_answer(make), context=self.context.copy())

    async def _await_answer(self, make: Callable[[], Question]) -> str | None:
        app, question = self._app, make()
        async with self._turn:
            # A letter meant for the draft must not answer a question that has just appeared.
            while (wait := self._draft.typed_at + QUIET_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if not (app.is_running and self.interactive):
                return None
            self.ring_if_long()
            shown = asyncio.ensure_future(app.push_screen(question))
            try:
                await asyncio.shield(shown)
                with self._conversation.asking(question.question):
                    return await question.answer
            finally:
                self._conversation.begin_step(self._conversation.step)
                await shown
                if app.is_running and question in app.screen_stack:
                    self.make_room(0)
                    await app.pop_screen()
