"""What is being typed, and what it is for: a message, a completion or an answer."""

import asyncio
import time

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding.vi_state import InputMode

from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.live.menu import Menu
from letscode.frontends.basic.live.questions import Field, Hotkeys, Picker, Question
from letscode.frontends.shared.completion import Completer, Suggestion
from letscode.frontends.shared.history import InputHistory
from letscode.util.text import printable, well_formed

PAUSE_SECONDS = 0.8
"""Keys closer together than this belong to the same piece of typing."""
HOTKEY_SECONDS = 0.3
"""A letter is a hotkey only if no other follows within this time."""


class Suggestions(Menu):
    def __init__(self, found: list[Suggestion]) -> None:
        super().__init__([(each.label, each.note) for each in found])
        self.found = found


class Draft:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._screen = conversation.transcript.screen
        self.completer = Completer(conversation.agent, self.suggest)
        self.buffer = Buffer(
            history=InputHistory(
                lambda text: conversation.ui.notify(text, "warning"),
                saving=not conversation.agent.settings.flags.get("no_session"),
            ),
            accept_handler=lambda _: True,  # Only `enter` sends.
            on_text_changed=self._on_text_changed,
            on_text_insert=lambda _: self.suggest(),
            on_cursor_position_changed=lambda _: self.dismiss_suggestions(),
        )
        self.question: Question | None = None
        self.suggestions: Suggestions | None = None
        self._typed_at = self._hotkey_at = -PAUSE_SECONDS
        self._before_question = ""
        self._hotkey_timer: asyncio.TimerHandle | None = None

    @property
    def field(self) -> Field | None:
        return self.question if isinstance(self.question, Field) else None

    @property
    def menu(self) -> Menu | None:
        return self.question.menu if self.question else self.suggestions

    def set(self, text: str) -> None:
        self.buffer.save_to_undo_stack()
        self.buffer.document = Document(text)
        self.pause()

    def replace(self, text: str) -> None:
        """Make `text` the draft. What was being typed goes to the history, for Up to bring back."""
        self._reset(Document(printable(text)), keep=True)
        self._screen.refresh()

    def suggest(self) -> None:
        if not (self.question or self._conversation.one_shot):
            found = self.completer.suggest(self.buffer.document.text_before_cursor)
            self.suggestions = Suggestions(found) if found else None
            self._screen.refresh()

    def dismiss_suggestions(self) -> None:
        self.suggestions = None

    def complete(self) -> None:
        if not self.suggestions:
            self.suggest()
        if menu := self.suggestions:
            chosen = menu.found[menu.selected or 0]
            self.buffer.delete_before_cursor(chosen.replaces)
            self.buffer.insert_text(chosen.text)

    def enter(self) -> None:
        text = well_formed(self.buffer.text)
        if self.field:
            self.field.enter(text)
        elif self._answer_hotkeys():
            self._hotkey_at = -PAUSE_SECONDS  # The answer has had its Enter; another means stop.
        elif self.suggestions and self.suggestions.moved:
            self.complete()
            self.dismiss_suggestions()
        elif text.strip():
            self._send(text)
        # Many people follow a hotkey with Enter, and do not mean to stop the run by it.
        elif not self.question and time.monotonic() - self._hotkey_at > PAUSE_SECONDS:
            self._conversation.stop()

    def pause(self) -> None:
        """Count the typing as over, so that the next question or pager opens at once."""
        self._typed_at = -PAUSE_SECONDS

    async def await_pause(self) -> None:
        await asyncio.sleep(0.02)  # for keys that the terminal holds but nobody has read yet
        while (left := self._typed_at + PAUSE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))

    async def ask(self, question: Question) -> str | None:
        kept = self.buffer.document
        self.question, self.suggestions, self._before_question = question, None, kept.text
        if isinstance(question, Field):
            self._reset(Document())
        get_app().vi_state.input_mode = InputMode.INSERT  # Or a letter would be vi's.
        self._screen.refresh()
        try:
            return await question.answer
        finally:
            if isinstance(question, Field):
                self._reset(kept)
            self.question = None
            self._screen.refresh()

    async def search_history(self) -> None:
        entries = dict.fromkeys(reversed(self.buffer.history.get_strings()))
        picker = Picker({text: text for text in entries}, "Earlier messages")
        if (found := await self.ask(picker)) is not None:
            self.set(found)

    def _send(self, text: str) -> None:
        if not self._conversation.one_shot:
            self.buffer.append_to_history()
            # Queued behind a question, the text would wait for ever.
            self._conversation.enter(text.strip("\n"), redirect=bool(self.question))
        self._reset(Document())

    def _reset(self, document: Document, *, keep: bool = False) -> None:
        self.buffer.reset(document, append_to_history=keep)
        self.suggestions, self._before_question, self._typed_at = None, "", -PAUSE_SECONDS

    def _on_text_changed(self, buffer: Buffer) -> None:
        self._typed_at, self.suggestions = time.monotonic(), None
        if isinstance(self.question, Hotkeys):  # Enter now sends the words.
            self.question.menu.selected = None
        if self._hotkey_timer:
            self._hotkey_timer.cancel()
        if self.field:
            self.field.on_text(buffer.text)
        elif not self.question:
            self._conversation.typing(buffer.text)
        elif len(buffer.text) < len(self._before_question):
            self._before_question = buffer.text
        elif len(self._reply()) == 1:
            loop = asyncio.get_running_loop()
            self._hotkey_timer = loop.call_later(HOTKEY_SECONDS, self._answer_hotkeys)

    def _reply(self) -> str:
        """Return all that was typed since the question came: a sentence's end is no answer."""
        now, before = self.buffer.document, self._before_question
        start = now.cursor_position - (len(now.text) - len(before))
        intact = start >= 0 and now.text[:start] + now.text_after_cursor == before
        return now.text_before_cursor[start:] if intact else ""

    def _answer_hotkeys(self) -> bool:
        if not isinstance(self.question, Hotkeys):
            return False
        typed = self._reply()
        key = self.question.selected or self.question.choices.meant_by(typed)
        if key is None:
            return False
        self.buffer.delete_before_cursor(len(typed))
        self.question.settle(key)
        self._typed_at, self._hotkey_at = -PAUSE_SECONDS, time.monotonic()
        return True
