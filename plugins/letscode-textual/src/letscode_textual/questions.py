"""The kinds of question: a line of text, a letter, a list to search, or a list with free text."""

import asyncio
from collections.abc import Mapping

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from letscode import Choices, one_line
from letscode_textual.blocks import plain
from letscode_textual.dialog import Question

QUIET_SECONDS = 0.7
"""Keys closer together than this belong to the same piece of typing."""
_HOTKEY_SECONDS = 0.3
"""A letter answers only if no other follows within this time."""


class Line(Question):
    HINT = "Enter answers"

    def __init__(self, question: str, secret: bool) -> None:
        super().__init__(question)
        self._secret = secret

    def controls(self) -> list[Widget]:
        return [Input(password=self._secret)]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.give(event.value)


class Choice(Question):
    """A list of answers. The arrows move in it, and Enter or a click takes one."""

    HINT = "↑↓ and Enter"
    BINDINGS = [  # With priority, these would overtake the letters typed before them.
        Binding("up", "previous"),
        Binding("down", "next"),
    ]

    def __init__(
        self, question: str, options: Mapping[str, str], detail: str = "", format: str = "text"
    ) -> None:
        super().__init__(question, detail, format)
        self._choices = Choices(options)
        self._options = self._choices.options
        self._list = OptionList(markup=False)
        self._list.can_focus = False
        self._listed: list[str] = []
        self._list_only(list(options))

    @property
    def _selected(self) -> str | None:
        return None if self._list.highlighted is None else self._listed[self._list.highlighted]

    def _list_only(self, keys: list[str]) -> None:
        self._listed = keys
        self._list.set_options(Option(plain(self._label(key))) for key in keys)

    def _label(self, key: str) -> str:
        return one_line(self._options[key], 400)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.give(self._listed[event.option_index])

    def action_previous(self) -> None:
        self._list.action_cursor_up()

    def action_next(self) -> None:
        self._list.action_cursor_down()


class Hotkeys(Choice):
    """Answered by a letter. Nothing is selected at first, so a stray Enter approves nothing."""

    class Spoken(Message):
        """A message for the model, entered in place of an answer."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    HINT = "A letter, or ↑↓ and Enter"
    BINDINGS = [Binding("enter", "take"), Binding("home", "start"), Binding("end", "end")]

    def __init__(self, question: str, options: Mapping[str, str], detail: str, format: str) -> None:
        super().__init__(question, options, detail, format)
        self._words = ""
        self._echo = Static()
        self._echo.display = False
        self._typed_at = -QUIET_SECONDS
        self._hotkey_timer: asyncio.TimerHandle | None = None

    def controls(self) -> list[Widget]:
        return [self._list, self._echo]

    def _label(self, key: str) -> str:
        return self._choices.with_key(key)

    def on_key(self, event: events.Key) -> None:
        """Take a letter as the answer only if it stands alone: "stop" must approve nothing."""
        if event.key == "backspace":
            self._set_words(self._words[:-1])
        elif event.is_printable and (typed := event.character):
            self._set_words(self._words + typed)
            pause, self._typed_at = event.time - self._typed_at, event.time
            key = self._choices.meant_by(typed)
            if key and pause > QUIET_SECONDS and self._words == typed:
                loop = asyncio.get_running_loop()
                self._hotkey_timer = loop.call_later(_HOTKEY_SECONDS, self.give, key)

    def on_paste(self, event: events.Paste) -> None:
        self._set_words(self._words + event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def action_take(self) -> None:
        if self._selected is not None:
            self.give(self._selected)
        elif words := self._words.strip():
            self._set_words("")
            if (key := self._choices.meant_by(words)) is not None:
                self.give(key)
            else:
                self.post_message(self.Spoken(words))

    def action_start(self) -> None:
        self.detail.scroll_home(animate=False)

    def action_end(self) -> None:
        self.detail.scroll_end(animate=False)

    def _set_words(self, words: str) -> None:
        if self._hotkey_timer:
            self._hotkey_timer.cancel()
        self._words = words
        self._list.highlighted = None  # Enter now sends the words, whatever was selected before.
        self._echo.display = bool(words)
        self._echo.update(plain(f"› {words[-200:]}".replace("\n", " ↵ ")))


class Picker(Choice):
    """A list that every typed word narrows. If nothing matches, all is shown, and none selected."""

    def __init__(self, question: str, options: Mapping[str, str], detail: str, format: str) -> None:
        super().__init__(question, options, detail, format)
        self._matching = list(options)
        self._list.highlighted = 0

    def controls(self) -> list[Widget]:
        return [self._list, Input(placeholder="Type to search")]

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._narrow(event.value)
        if self._selected is not None:
            self.give(self._selected)

    def _narrow(self, search: str) -> None:
        matching = self._choices.matching(search)
        if matching != self._matching:
            self._matching = matching
            self._list_only(matching or list(self._options))
            self._list.highlighted = 0 if matching else None


class OpenChoice(Choice):
    """Answered by an option's key, or in the person's own words."""

    def __init__(self, question: str, options: Mapping[str, str]) -> None:
        super().__init__(question, options)
        self._text = ""
        self._list.highlighted = 0

    def controls(self) -> list[Widget]:
        return [self._list, Input(placeholder="Choose, or type an answer")]

    def _label(self, key: str) -> str:
        return self._choices.with_key(key)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._follow(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._follow(event.value)
        self.give(event.value if self._selected is None else self._selected)

    def _follow(self, text: str) -> None:
        """Select the option whose key is typed, the first if nothing is, and otherwise none."""
        if text != self._text:
            self._text, key = text, text.strip() or self._listed[0]
            self._list.highlighted = self._listed.index(key) if key in self._listed else None
