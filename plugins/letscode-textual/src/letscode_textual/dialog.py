"""The frame of every question: what it is about, the question itself, and a place to answer."""

import asyncio

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from letscode_textual.blocks import formatted, plain, visible

_BORDER_AND_NOTE_ROWS = 3
_LONGEST_FIXED_QUESTION = 300
_MOST_FIXED_LINES = 4


class Dialog(Vertical):
    class Resized(Message):
        def __init__(self, rows: int) -> None:
            super().__init__()
            self.rows = rows

    def on_resize(self) -> None:
        self.post_message(self.Resized(self.outer_size.height))


class Question(ModalScreen[None]):
    """Shows one question. Whoever opens it awaits `answer`, and takes it off the screen.

    The detail scrolls, and so does a long question, so that the answers always stay in view.
    """

    AUTO_FOCUS = "Input"
    BINDINGS = [Binding("escape", "refuse", priority=True)]
    HINT = ""

    def __init__(self, question: str, detail: str = "", format: str = "text") -> None:
        super().__init__()
        self.question = question
        self.answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        scrolling = [formatted(visible(detail), format)] if detail else []
        self._fixed: list[Widget] = []
        words = plain("? ", "$text-accent") + plain(visible(question))
        label = Static(words, classes="question")
        is_long = (
            len(question) > _LONGEST_FIXED_QUESTION or question.count("\n") >= _MOST_FIXED_LINES
        )
        (scrolling if is_long else self._fixed).append(label)
        self.detail = VerticalScroll(*scrolling, classes="detail", can_focus=False)
        self._unseen = Static(classes="unseen")
        self._answers = Vertical(classes="answers")
        self.detail.display = self._unseen.display = bool(scrolling)

    def controls(self) -> list[Widget]:
        """Make the widgets that take the answer."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        hint = Static(f"{self.HINT} · Esc cancels", classes="hint")
        with Dialog(self.detail, self._unseen), self._answers:
            yield from (*self._fixed, *self.controls(), hint)

    def on_mount(self) -> None:
        self.watch(self.detail, "scroll_y", self._say_what_is_unseen)
        for part in (self.detail, self._answers):
            self.watch(part, "virtual_size", self.on_resize)

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit_detail)

    def give(self, answer: str | None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def action_refuse(self) -> None:
        self.give(None)

    def _fit_detail(self) -> None:
        room = self.size.height - self._answers.size.height - _BORDER_AND_NOTE_ROWS
        self.detail.styles.max_height = max(room, 1)
        self.call_after_refresh(self._say_what_is_unseen)

    def _say_what_is_unseen(self) -> None:
        """Say how much is out of view, so that nobody approves a part for the whole."""
        above = round(self.detail.scroll_y)
        below = self.detail.max_scroll_y - above
        if below > 0:
            note = f"↓ {below:,} more below · PgDn shows the next page"
        else:
            note = f"↑ {above:,} more above · PgUp goes back" if above else ""
        self._unseen.update(plain(note))
