"""Where the next message is typed."""

import os
import time
from collections.abc import Callable

from textual import events
from textual.content import Content
from textual.widgets import Static, TextArea

from letscode import one_line, printable
from letscode_textual.blocks import plain
from letscode_textual.history import History

_MENU_ROWS = 6
Completer = Callable[[str], tuple[str, dict[str, str]]]


class Draft(TextArea):
    """`menu` lists what Tab could complete. `typed_at` is 0 unless a message is being typed."""

    def __init__(self, history: History, complete: Completer, enter: Callable[[str], None]) -> None:
        super().__init__(highlight_cursor_line=False, placeholder="Ask, or type / for commands")
        self.cursor_blink = False
        self.menu = Static(id="menu")
        self.menu.display = False
        self.past = history
        self.typed_at = 0.0
        self._complete, self._enter = complete, enter
        self._steps_back = 0
        self._unsent = ""

    def set(self, text: str) -> None:
        self.text = printable(text)
        self.move_cursor(self.document.end)

    async def _on_key(self, event: events.Key) -> None:
        # Not bindings: those run later than typed letters, which would reorder fast input.
        self.typed_at = time.monotonic()
        if event.key == "enter":
            self._submit()
        elif event.key in ("ctrl+j", "shift+enter", "alt+enter"):
            self.insert("\n")
        elif event.key == "tab":
            self._take_completion()
        elif event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        elif event.key == "backspace":
            self.action_delete_left()
        else:
            return
        event.stop()
        event.prevent_default()

    async def _on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def on_text_area_changed(self) -> None:
        word, offers = self._offers()
        self.menu.display = bool(offers) and list(offers) != [word]
        shown = list(offers.items())[:_MENU_ROWS]
        width = max((len(text) for text, _ in shown), default=0)
        rows = [
            plain(one_line(text, 200).ljust(width + 2)) + plain(one_line(note, 200), "dim")
            for text, note in shown
        ]
        if len(offers) > _MENU_ROWS:
            rows.append(plain(f"… {len(offers) - _MENU_ROWS:,} more", "dim"))
        self.menu.update(Content("\n").join(rows))

    def _offers(self) -> tuple[str, dict[str, str]]:
        return self._complete(self.get_text_range((0, 0), self.cursor_location))

    def _take_completion(self) -> None:
        word, offers = self._offers()
        if offers:
            common = os.path.commonprefix(list(offers))  # noqa: RUF071  Letters are meant.
            finished = len(offers) == 1 and not common.endswith("/")
            self.insert(printable(common[len(word) :]) + " " * finished)

    def _submit(self) -> None:
        line = self.text
        self.set("")
        self.typed_at, self._steps_back = 0, 0
        self.past.add(line)
        self._enter(line)

    def _recall(self, step: int) -> None:
        entries, wanted = self.past.entries, self._steps_back + step
        if 0 <= wanted <= len(entries):
            if not self._steps_back:
                self._unsent = self.text
            self._steps_back = wanted
            self.set(entries[-wanted] if wanted else self._unsent)
