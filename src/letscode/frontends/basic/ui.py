"""The `UI` that plugins talk to. Questions and their answers stay in the scrollback."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Protocol

from letscode.core.errors import LetscodeError
from letscode.core.ui import UI, Format, Level
from letscode.frontends.basic.scrollback.transcript import Transcript
from letscode.frontends.shared.choices import Choices
from letscode.frontends.shared.desktop import pager_paint, run_editor, run_pager
from letscode.frontends.shared.diff import diff_layout, painted
from letscode.frontends.shared.style import visible, wrap
from letscode.util.tasks import Tasks
from letscode.util.text import one_line

_PROMPT_ROWS = 4
_KEPT_ROWS = 8


class Keyboard(Protocol):
    """Someone at a terminal."""

    async def settle(self) -> None:
        """Return once nothing that was typed ahead can be taken for an answer."""

    async def choose(self, options: Mapping[str, str]) -> str | None: ...

    async def choose_or_type(self, options: Mapping[str, str]) -> str | None: ...

    async def read_line(self, *, secret: bool) -> str | None: ...

    def lent(self) -> AbstractAsyncContextManager[None]:
        """Let another program use the terminal inside this block."""

    def propose(self, text: str) -> bool:
        """Make `text` the draft, if this keyboard has one."""

    def take_over(self) -> None:
        """Begin afresh on a blank terminal."""

    def await_message(self) -> None:
        """Get ready for the next message to be typed."""


class TerminalUI(UI):
    def __init__(
        self,
        transcript: Transcript,
        announce: Callable[[str], AbstractContextManager[None]],
        *,
        may_page: bool,
    ) -> None:
        self._announce = announce
        self.keyboard: Keyboard | None = None
        self.pinned: dict[str, list[str]] = {}
        self._may_page = may_page and transcript.screen.styled
        self._paging = Tasks()
        self._transcript = transcript
        self._paint = transcript.screen.paint
        self.turn = asyncio.Lock()
        """Held by whatever has the keyboard: one question, or the editor."""

    @property
    def interactive(self) -> bool:
        return self.keyboard is not None

    def notify(self, text: str, level: Level = "info") -> None:
        self._transcript.notice(text, level)

    def show(self, text: str, format: Format = "text") -> None:
        too_long = text.count("\n") >= self._transcript.screen.size[1] - _PROMPT_ROWS
        if format == "diff" and too_long and self._may_page and self.keyboard:
            self._paging.start(self._page(self.keyboard, text))
        else:
            self._transcript.show(text, format)

    def offer_draft(self, text: str) -> bool:
        return bool(self.keyboard and self.keyboard.propose(text))

    def pin_lines(self, name: str, lines: Sequence[str]) -> None:
        self.pinned[name] = list(lines)
        self._transcript.screen.refresh()

    def terminal_lender(self) -> Callable[[], AbstractAsyncContextManager[None]] | None:
        keyboard = self.keyboard
        return (lambda: self._lent(keyboard)) if keyboard else None

    async def select(
        self,
        question: str,
        options: Mapping[str, str],
        *,
        detail: str = "",
        format: Format = "text",
    ) -> str | None:
        if not (keyboard := self.keyboard) or not options:
            return None
        async with self._asking(keyboard, question, detail, format):
            if self._transcript.running or Choices(options).are_hotkeys:
                self._transcript.screen.signal("\a")
            key = await keyboard.choose(options)
            self._record(None if key is None else options[key])
            return key

    async def choose_or_type(self, question: str, options: Mapping[str, str]) -> str | None:
        if not (keyboard := self.keyboard):
            return None
        async with self._asking(keyboard, question):
            self._transcript.screen.signal("\a")
            answer = await keyboard.choose_or_type(options)
            self._record(options.get(answer or "", answer))
            return answer

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        if not (keyboard := self.keyboard):
            return None
        async with self._asking(keyboard, question):
            self._transcript.screen.signal("\a")
            answer = await keyboard.read_line(secret=secret)
            self._record("(hidden)" if answer and secret else answer)
            return answer

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        if not (keyboard := self.keyboard):
            return None
        try:
            async with self._lent(keyboard):
                return await run_editor(text, suffix)
        except LetscodeError as error:
            self.notify(str(error), "error")
            return None

    async def _page(self, keyboard: Keyboard, diff: str) -> None:
        """Show a diff in the pager. The scrollback keeps its start, or all if there is no pager."""
        width = self._transcript.screen.width
        rows = diff_layout(diff, width)
        try:
            async with self._lent(keyboard):
                await run_pager("\n".join(painted(rows, pager_paint())) + "\n")
        except LetscodeError as error:
            self.notify(str(error), "warning")
        else:
            rows = diff_layout(diff, width, limit=_KEPT_ROWS, hint=", shown in the pager")
        self._transcript.add(painted(rows, self._paint))

    @contextlib.asynccontextmanager
    async def _lent(self, keyboard: Keyboard) -> AsyncIterator[None]:
        async with self._attention(keyboard), keyboard.lent():
            with self._announce(""):
                yield

    @contextlib.asynccontextmanager
    async def _attention(self, keyboard: Keyboard) -> AsyncIterator[None]:
        async with self.turn:
            await keyboard.settle()
            yield
        self._transcript.attend()

    @contextlib.asynccontextmanager
    async def _asking(
        self, keyboard: Keyboard, question: str, detail: str = "", format: Format = "text"
    ) -> AsyncIterator[None]:
        if self._paging:  # The question may be about that diff.
            await asyncio.wait(self._paging)
        async with self._attention(keyboard):
            self._transcript.introduce_question(question, detail, format)
            text = "\n  ".join(wrap(visible(question), self._transcript.screen.width - 2))
            self._transcript.add([self._paint("? ", "bold magenta") + self._paint(text, "bold")])
            subject = self._transcript.subject
            with self._announce(question if subject in question else f"{question} {subject}"):
                yield
        if activity := self._transcript.activity:  # Making up one's mind is not the tool's time.
            activity.begin_step(activity.label)

    def _record(self, answer: str | None) -> None:
        shown = one_line(answer or "(no answer)", self._transcript.screen.width - 2)
        self._transcript.add_to_last_group(self._paint(f"  {shown}", "dim"))
