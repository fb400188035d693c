"""What the keys do. Everything else is prompt_toolkit's Emacs or vi editing."""

from collections.abc import Callable, Coroutine
from typing import Any

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition, has_selection, vi_mode, vi_navigation_mode
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.key_processor import KeyProcessor
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import Keys
from wcwidth import grapheme_boundary_before, iter_graphemes

from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.live.draft import Draft
from letscode.frontends.basic.live.menu import MAX_ROWS
from letscode.frontends.basic.live.questions import Hotkeys


class KeyMap:
    def __init__(self, conversation: Conversation, draft: Draft) -> None:
        self.interrupted = False
        """Whether the last key was Ctrl+C."""
        self.bindings = KeyBindings()
        self._conversation = conversation
        self._draft = draft
        self._buffer = draft.buffer
        self._interrupted_before = self._mid_burst = self._pasting = False

        bind = self.bindings.add
        composing = Condition(lambda: not draft.question)
        # Alt+key arrives as Esc and the key together; Esc alone must not wait for a second key.
        alone = Condition(lambda: not get_app().key_processor.input_queue)
        bind("enter")(self._enter)
        bind("c-j")(self._line_feed)
        bind("escape", "enter")(lambda _: self._new_line())
        bind("escape", eager=alone, filter=alone)(self._escape)
        bind("c-c")(self._interrupt)
        bind("c-d", filter=Condition(lambda: not self._buffer.text))(self._end_of_input)
        typing = ~vi_navigation_mode & ~has_selection
        bind("backspace", filter=typing, save_before=lambda e: not e.is_repeat)(self._backspace)
        bind("delete", filter=typing)(lambda _: self._buffer.delete(self._size_after()))
        bind("left", filter=typing)(lambda _: self._buffer.cursor_left(self._size_before()))
        bind("right", filter=typing)(lambda _: self._buffer.cursor_right(self._size_after()))
        bind("tab")(lambda _: draft.question.menu.move(1) if draft.question else draft.complete())
        bind("s-tab")(lambda _: conversation.press("/permissions next"))
        bind("c-o", filter=composing)(self._page)
        bind("c-v", filter=composing)(self._aside(self._paste_image))
        bind(Keys.BracketedPaste)(self._paste)
        bind("c-b")(self._background_or_left)
        bind("c-l")(lambda event: event.app.renderer.clear())
        bind("c-z")(lambda event: event.app.suspend_to_background())
        bind("c-r", filter=composing)(self._aside(self._search_history))
        bind("c-g", filter=composing)(self._aside(self._edit_draft))
        bind("c-x", "c-e", filter=composing)(self._aside(self._edit_draft))
        steps = {"up": -1, "c-p": -1, "down": 1, "c-n": 1}
        for key, step in (steps | {"pageup": -MAX_ROWS, "pagedown": MAX_ROWS}).items():
            bind(key, filter=Condition(lambda: draft.menu is not None))(self._mover(step))

    def after_key(self, keys: KeyProcessor) -> None:
        """Note whether the next key arrived together with this one, as no typed key does."""
        self._mid_burst = bool(keys.input_queue)
        self._pasting &= self._mid_burst

    def before_key(self, keys: KeyProcessor) -> None:
        self._interrupted_before, self.interrupted = self.interrupted, False

    def _enter(self, event: KeyPressEvent) -> None:
        waiting = event.key_processor.input_queue
        # Where pastes are not bracketed, text right behind Enter gives them away.
        pasted = self._pasting or (bool(waiting) and not isinstance(waiting[0].key, Keys))
        text = self._buffer.text
        command = text.startswith("/") and self._conversation.agent.is_command(text)
        if event.data not in ("\r", "\n"):  # Shift+Enter
            self._new_line()
        elif pasted and not (self._draft.question or command):
            self._pasting = True
            self._new_line()
        elif self._buffer.document.text_before_cursor.endswith("\\") and not self._draft.field:
            self._buffer.delete_before_cursor()
            self._new_line()
        else:
            self._draft.enter()
            event.app.vi_state.input_mode = InputMode.INSERT

    def _line_feed(self, event: KeyPressEvent) -> None:
        # Enter that was pressed before the prompt was up arrives as Ctrl+J, along with its line.
        if self._mid_burst or self._draft.question or not self._buffer.text:
            self._draft.enter()
        else:
            self._new_line()

    def _new_line(self) -> None:
        if not self._draft.field:
            self._buffer.insert_text("\n")

    def _paste(self, event: KeyPressEvent) -> None:
        text = event.data.replace("\r\n", "\n").replace("\r", "\n")
        self._buffer.insert_text(text.strip().replace("\n", " ") if self._draft.field else text)

    def _backspace(self, event: KeyPressEvent) -> None:
        self._buffer.delete_before_cursor(self._size_before())
        self._draft.suggest()

    def _size_before(self) -> int:
        """Measure what looks like one character, such as a flag, before the cursor."""
        at = self._buffer.cursor_position
        return at - grapheme_boundary_before(self._buffer.text, at) if at else 0

    def _size_after(self) -> int:
        return len(next(iter_graphemes(self._buffer.text, self._buffer.cursor_position), ""))

    def _escape(self, event: KeyPressEvent) -> None:
        question, text = self._draft.question, self._buffer.text
        if question:
            if isinstance(question, Hotkeys) and self._conversation.transcript.running:
                self._conversation.stop()
            question.settle(None)
        elif self._draft.suggestions:
            self._draft.dismiss_suggestions()
        elif not (vi_mode() and text):
            self._conversation.escape()
        elif vi_navigation_mode():
            self._conversation.stop()
        else:
            if not self._buffer.selection_state:
                self._buffer.cursor_left()
            self._buffer.exit_selection()
            event.app.vi_state.input_mode = InputMode.NAVIGATION

    def _interrupt(self, event: KeyPressEvent) -> None:
        conversation = self._conversation
        if self._interrupted_before or not conversation.serving:
            conversation.abandon()
        elif self._draft.question or conversation.activity:
            conversation.stop()
            if self._draft.question:
                self._draft.question.settle(None)
        else:
            self._draft.set("")
        self.interrupted = True

    def _end_of_input(self, event: KeyPressEvent) -> None:
        if self._draft.question:
            self._draft.question.settle(None)
        else:
            self._conversation.stop()
            self._conversation.leave()

    def _background_or_left(self, event: KeyPressEvent) -> None:
        if not self._conversation.background():
            self._buffer.cursor_left(self._size_before())

    def _page(self, event: KeyPressEvent) -> None:
        self._draft.pause()
        self._conversation.press("/transcript")

    async def _edit_draft(self) -> None:
        self._draft.pause()
        if (text := await self._conversation.ui.edit(self._buffer.text)) is not None:
            self._draft.set(text.rstrip())

    async def _search_history(self) -> None:
        async with self._conversation.ui.turn:
            await self._draft.search_history()

    async def _paste_image(self) -> None:
        if marker := await self._conversation.paste_image():
            self._buffer.insert_text(f"{marker} ")
            self._conversation.transcript.screen.refresh()

    def _mover(self, step: int) -> Callable[[KeyPressEvent], None]:
        return lambda _: self._draft.menu.move(step) if self._draft.menu else None

    def _aside(
        self, work: Callable[[], Coroutine[Any, Any, None]]
    ) -> Callable[[KeyPressEvent], None]:
        def start(event: KeyPressEvent) -> None:
            self._conversation.aside(work())

        return start
