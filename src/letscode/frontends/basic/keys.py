"""What the keys do. Everything else is prompt_toolkit's Emacs editing."""

from collections.abc import Callable, Coroutine
from typing import Any

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.key_processor import KeyProcessor
from prompt_toolkit.keys import Keys

from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.draft import Draft
from letscode.frontends.basic.menu import MAX_ROWS
from letscode.frontends.basic.questions import Hotkeys

_SHIFT_ENTER = "\x1b[13;2u"  # as terminals with the kitty keyboard protocol spell it


class KeyMap:
    def __init__(self, conversation: Conversation, draft: Draft) -> None:
        self.interrupted = False
        """Whether the last key was Ctrl+C."""
        self.bindings = KeyBindings()
        self._conversation = conversation
        self._draft = draft
        self._buffer = draft.buffer
        self._again = self._mid_burst = self._pasting = False
        ANSI_SEQUENCES.setdefault(_SHIFT_ENTER, Keys.ControlM)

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
        bind("backspace", save_before=lambda event: not event.is_repeat)(self._backspace)
        bind("tab")(lambda _: draft.field.menu.move(1) if draft.field else draft.complete())
        bind("s-tab")(self._next_mode)
        bind(Keys.BracketedPaste)(self._paste)
        bind("c-l")(lambda event: event.app.renderer.clear())
        bind("c-z")(lambda event: event.app.suspend_to_background())
        bind("c-r", filter=composing)(self._in_background(draft.search_history))
        bind("c-g", filter=composing)(self._in_background(self._edit_draft))
        bind("c-x", "c-e", filter=composing)(self._in_background(self._edit_draft))
        steps = {"up": -1, "c-p": -1, "down": 1, "c-n": 1}
        for key, step in (steps | {"pageup": -MAX_ROWS, "pagedown": MAX_ROWS}).items():
            bind(key, filter=Condition(lambda: draft.menu is not None))(self._mover(step))

    def after_key(self, keys: KeyProcessor) -> None:
        """Note whether the next key arrived together with this one, as no typed key does."""
        self._mid_burst = bool(keys.input_queue)
        self._pasting &= self._mid_burst

    def before_key(self, keys: KeyProcessor) -> None:
        self._again, self.interrupted = self.interrupted, False

    def _enter(self, event: KeyPressEvent) -> None:
        waiting = event.key_processor.input_queue
        # Where pastes are not bracketed, text right behind Enter gives them away.
        pasted = self._pasting or (bool(waiting) and waiting[0].data.isprintable())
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
        self._buffer.delete_before_cursor()
        self._draft.suggest()

    def _escape(self, event: KeyPressEvent) -> None:
        question, running = self._draft.question, self._conversation.transcript.running
        if self._draft.suggestions:
            self._draft.dismiss_suggestions()
        elif not question or (isinstance(question, Hotkeys) and running):
            self._conversation.stop()
        if question:
            question.settle(None)

    def _interrupt(self, event: KeyPressEvent) -> None:
        conversation = self._conversation
        if self._again or not conversation.serving:
            conversation.abandon()
        elif self._draft.question or conversation.busy:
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

    def _next_mode(self, event: KeyPressEvent) -> None:
        if self._conversation.serving and "permissions" in self._conversation.agent.commands:
            self._conversation.run_aside("/permissions next")

    async def _edit_draft(self) -> None:
        keyboard = self._conversation.ui.keyboard
        if keyboard and (text := await keyboard.edit(self._buffer.text, ".md")) is not None:
            self._draft.set(text.rstrip())

    def _mover(self, step: int) -> Callable[[KeyPressEvent], None]:
        return lambda _: self._draft.menu.move(step) if self._draft.menu else None

    def _in_background(
        self, work: Callable[[], Coroutine[Any, Any, None]]
    ) -> Callable[[KeyPressEvent], None]:
        async def in_turn() -> None:
            async with self._conversation.ui.turn:
                await work()

        def start(event: KeyPressEvent) -> None:
            event.app.create_background_task(in_turn())

        return start
