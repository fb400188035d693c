"""Where the next message is typed."""

import time
from collections.abc import Callable

from textual import events
from textual.content import Content
from textual.widgets import Static, TextArea
from wcwidth import grapheme_boundary_before

from letscode import Completer, ConversationDriver, InputHistory, Suggestion, one_line, printable
from letscode_textual.blocks import plain

_MENU_ROWS = 6
_MAX_SHOWN_CHARS = 50_000
# Sent in xterm's way, Enter with a modifier has no name.
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter", "shift+\r", "alt+\r")


class Draft(TextArea):
    """Edits a message. Tab takes the first of `menu`; `typed_at` is 0 unless one is under way."""

    def __init__(self, conversation: ConversationDriver, enter: Callable[[str], None]) -> None:
        super().__init__(highlight_cursor_line=False, placeholder="Ask, or type / for commands")
        agent = conversation.agent
        self._conversation = conversation
        self.cursor_blink = False
        self.menu = Static(id="menu")
        self.menu.display = False
        self.past = InputHistory(
            lambda text: agent.ui.notify(text, "warning"),
            saving=not agent.settings.flags.get("no_session"),
        )
        self.completer = Completer(agent, self._show_menu)
        self.typed_at = 0.0
        self._enter = enter
        self._steps_back = 0
        self._unsent = ""
        self._folded: dict[str, str] = {}

    @property
    def whole_text(self) -> str:
        text = self.text
        for marker, folded in self._folded.items():
            text = text.replace(marker, folded)
        return text

    def _fold(self, text: str) -> str:
        """Put a marker in place of a huge text, which would take minutes to lay out."""
        if len(text) <= _MAX_SHOWN_CHARS:
            return text
        marker = f"[text {len(self._folded) + 1}: {len(text):,} characters]"
        self._folded[marker] = text
        return marker

    def set(self, text: str) -> None:
        self.text = self._fold(printable(text))
        self.move_cursor(self.document.end)

    async def _on_key(self, event: events.Key) -> None:
        # Not bindings: those run later than typed letters, which would reorder fast input.
        self.typed_at = time.monotonic()
        if event.key == "enter":
            self._submit()
        elif event.key in _NEW_LINE_KEYS:
            self.insert("\n")
        elif event.key == "tab":
            self._take_completion()
        elif event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        elif event.key == "backspace":
            self._backspace()
        elif event.key == "ctrl+v":
            self._conversation.aside(self._paste_image())
        else:
            return
        event.stop()
        event.prevent_default()

    async def _on_paste(self, event: events.Paste) -> None:
        event.text = self._fold(printable(event.text.replace("\r\n", "\n").replace("\r", "\n")))

    def on_text_area_changed(self) -> None:
        self._conversation.typing(self.document[0])
        self._show_menu()

    def _backspace(self) -> None:
        """Take all that looks like one character, such as a flag."""
        row, column = self.cursor_location
        if column and self.selection.is_empty:
            self.delete((row, grapheme_boundary_before(self.document[row], column)), (row, column))
        else:
            self.action_delete_left()

    async def _paste_image(self) -> None:
        if marker := await self._conversation.paste_image():
            self.insert(f"{marker} ")

    def _show_menu(self) -> None:
        offers = self._offers()
        self.menu.display = bool(offers)
        shown = [(one_line(offer.label, 200), offer.note) for offer in offers[:_MENU_ROWS]]
        width = max((len(label) for label, _ in shown), default=0) + 2
        rows = [
            plain(label.ljust(width), "" if row else "bold") + plain(one_line(note, 200), "dim")
            for row, (label, note) in enumerate(shown)
        ]
        if len(offers) > _MENU_ROWS:
            rows.append(plain("… type on to narrow these down", "dim"))
        self.menu.update(Content("\n").join(rows))

    def _offers(self) -> list[Suggestion]:
        return self.completer.suggest(self.get_text_range((0, 0), self.cursor_location))

    def _take_completion(self) -> None:
        if offers := self._offers():
            row, column = self.cursor_location
            start = (row, column - offers[0].replaces)
            self.replace(
                printable(offers[0].text), start, (row, column), maintain_selection_offset=False
            )

    def _submit(self) -> None:
        line = self.whole_text
        self.set("")
        self.typed_at, self._steps_back = 0, 0
        self.past.add(line)
        self._enter(line)

    def _recall(self, step: int) -> None:
        entries, wanted = self.past.entries, self._steps_back + step
        if 0 <= wanted <= len(entries):
            if not self._steps_back:
                self._unsent = self.whole_text
            self._steps_back = wanted
            self.set(entries[-wanted] if wanted else self._unsent)
