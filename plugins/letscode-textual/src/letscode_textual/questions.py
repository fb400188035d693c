"""The dialogs: choose one of several answers, or type one."""

import asyncio
from collections.abc import Mapping

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from letscode import one_line
from letscode_textual.blocks import formatted, plain

QUIET_SECONDS = 0.7
"""Keys closer together than this belong to the same piece of typing."""
_FRAME_ROWS = 3
_ALONE_SECONDS = 0.3


class Dialog(Vertical):
    class Resized(Message):
        def __init__(self, rows: int) -> None:
            super().__init__()
            self.rows = rows

    def on_resize(self) -> None:
        self.post_message(self.Resized(self.outer_size.height))


class Question(ModalScreen[None]):
    """Whoever shows it awaits `answer`, and takes it off the screen."""

    AUTO_FOCUS = "Input"
    BINDINGS = [Binding("escape", "refuse", priority=True)]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._question = Static(plain(question), classes="question")

    def give(self, answer: str | None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def action_refuse(self) -> None:
        self.give(None)


class Line(Question):
    def __init__(self, question: str, secret: bool) -> None:
        super().__init__(question)
        self._field = Input(password=secret)

    def compose(self) -> ComposeResult:
        hint = Static("Enter answers · Esc cancels", classes="hint")
        yield Dialog(self._question, self._field, hint)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.give(event.value)


class Choice(Question):
    """With hotkeys nothing is chosen at first, so a stray Enter approves nothing."""

    class Spoken(Message):
        """A message for the model, entered in place of an answer."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    PLACEHOLDER = "Type to search"

    BINDINGS = [  # With priority, these would overtake the letters typed before them.
        Binding("up", "move('up')"),
        Binding("down", "move('down')"),
        Binding("enter", "take"),
    ]

    def __init__(self, question: str, options: Mapping[str, str], detail: str, format: str) -> None:
        super().__init__(question)
        self._options = dict(options)
        self._hotkeys = all(len(key) == 1 and key.isalpha() for key in options)
        self._typed_at = -QUIET_SECONDS
        self._hotkey_timer: asyncio.TimerHandle | None = None
        self._words = ""
        self._echo = Static()
        self._echo.display = False
        self._fitting: list[str] = []
        self._shown: list[str] = []
        self._list = OptionList(markup=False)
        self._list.can_focus = False
        self._detail = VerticalScroll(formatted(detail, format), classes="detail", can_focus=False)
        self._detail.display = bool(detail)

    def compose(self) -> ComposeResult:
        keys = "A letter, or ↑↓ and Enter" if self._hotkeys else "↑↓ and Enter"
        with Dialog():
            yield self._detail
            with Vertical(classes="answers"):
                yield self._question
                if not self._hotkeys:
                    yield Input(placeholder=self.PLACEHOLDER)
                yield self._list
                yield self._echo
                yield Static(f"{keys} · Esc cancels · PgUp PgDn scroll", classes="hint")

    def on_mount(self) -> None:
        self._offer("")

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit_detail)

    def _fit_detail(self) -> None:
        """Long detail scrolls, and never pushes the answers off the screen."""
        room = self.size.height - self.query_one(".answers").size.height - _FRAME_ROWS
        self._detail.styles.max_height = max(room, 1)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._offer(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._offer(event.value)
        self.action_take()

    def on_key(self, event: events.Key) -> None:
        """A letter answers only if it stands alone: "stop" and "please wait" approve nothing."""
        if self._hotkeys and event.key == "backspace":
            self._set_words(self._words[:-1])
        if not (self._hotkeys and event.is_printable and (typed := event.character)):
            return
        self._set_words(self._words + typed)
        pause, self._typed_at = event.time - self._typed_at, event.time
        key = next((key for key in (typed, typed.lower()) if key in self._options), None)
        if key and pause > QUIET_SECONDS and self._words == typed:
            loop = asyncio.get_running_loop()
            self._hotkey_timer = loop.call_later(_ALONE_SECONDS, self.give, key)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.give(self._shown[event.option_index])

    def action_move(self, direction: str) -> None:
        (self._list.action_cursor_up if direction == "up" else self._list.action_cursor_down)()

    def action_take(self) -> None:
        if self._list.highlighted is not None:
            self.give(self._shown[self._list.highlighted])
        elif words := self._words.strip():
            self._set_words("")
            meant = [key for key in self._options if words.lower() in self._names_of(key)]
            if len(meant) == 1:
                self.give(meant[0])
            else:
                self.post_message(self.Spoken(words))

    def _names_of(self, key: str) -> tuple[str, str]:
        return key.lower(), self._options[key].lower().partition(" ")[0].rstrip(",")

    def _set_words(self, words: str) -> None:
        if self._hotkey_timer:
            self._hotkey_timer.cancel()
        self._words = words
        self._echo.display = bool(words)
        self._echo.update(plain(f"› {words}"))

    def _offer(self, search: str) -> None:
        words = search.lower().split()
        fitting = [
            key
            for key, label in self._options.items()
            if all(word in f"{key} {label}".lower() for word in words)
        ]
        if fitting == self._fitting:
            return
        # If nothing fits, everything stays in view, with nothing chosen.
        self._fitting, self._shown = fitting, fitting or list(self._options)
        self._list.set_options(
            Option(plain(f"{key}  " * self._hotkeys + one_line(self._options[key], 400)))
            for key in self._shown
        )
        self._list.highlighted = 0 if fitting and not self._hotkeys else None


class OpenChoice(Choice):
    """Answered by an option's key, or in the person's own words."""

    PLACEHOLDER = "Choose, or type an answer"

    def __init__(self, question: str, options: Mapping[str, str]) -> None:
        numbered = {key: f"{key}. {label}" for key, label in options.items()}
        super().__init__(question, numbered, "", "text")
        self._text = ""

    def action_take(self) -> None:
        if self._list.highlighted is None:
            self.give(self._text)
        super().action_take()

    def _offer(self, search: str) -> None:
        super()._offer("")
        if search != self._text:
            self._text, key = search, search.strip() or self._shown[0]
            self._list.highlighted = self._shown.index(key) if key in self._shown else None
