"""The `UI` that plugins talk to. Questions and their answers stay in the scrollback."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Protocol

from letscode.core.text import one_line
from letscode.core.ui import Format, Level
from letscode.frontends.basic.style import visible
from letscode.frontends.basic.transcript import Transcript


class Keyboard(Protocol):
    """Someone at a terminal."""

    async def settle(self) -> None:
        """Return once nothing that was typed ahead can be taken for an answer."""

    async def choose(self, options: Mapping[str, str]) -> str | None: ...

    async def read_line(self, *, secret: bool) -> str | None: ...

    async def edit(self, text: str, suffix: str) -> str | None: ...

    def propose(self, text: str) -> bool:
        """Make `text` the draft, if this keyboard has one."""

    def await_message(self) -> None:
        """The next message is being waited for."""


def are_hotkeys(options: Mapping[str, str]) -> bool:
    return all(len(key) == 1 and key.isalpha() for key in options)


def meant_by(word: str, options: Mapping[str, str]) -> str | None:
    """The key that `word` spells, or whose label, or the first word of whose label, it is."""
    if word in options:
        return word
    word = word.strip().lower()
    found = [
        key
        for key, label in options.items()
        if word in (key.lower(), label.lower(), label.lower().partition(" ")[0].rstrip(","))
    ]
    return found[0] if word and len(found) == 1 else None


class TerminalUI:
    def __init__(self, transcript: Transcript) -> None:
        self.keyboard: Keyboard | None = None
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
        self._transcript.show(text, format)

    async def confirm(self, question: str, *, detail: str = "", format: Format = "text") -> bool:
        options = {"y": "yes", "n": "no"}
        return await self.select(question, options, detail=detail, format=format) == "y"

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
            if self._transcript.running or are_hotkeys(options):
                self._transcript.screen.signal("\a")
            key = await keyboard.choose(options)
            self._record(None if key is None else options[key])
            return key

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
        async with self._attention(keyboard):
            return await keyboard.edit(text, suffix)

    @contextlib.asynccontextmanager
    async def _attention(self, keyboard: Keyboard) -> AsyncIterator[None]:
        async with self.turn:
            await keyboard.settle()
            yield
        if self._transcript.activity:
            self._transcript.activity.attend()

    @contextlib.asynccontextmanager
    async def _asking(
        self, keyboard: Keyboard, question: str, detail: str = "", format: Format = "text"
    ) -> AsyncIterator[None]:
        async with self._attention(keyboard):
            self._transcript.introduce_question(detail, format)
            row = self._paint("? ", "bold magenta") + self._paint(visible(question), "bold")
            self._transcript.add([row])
            yield

    def _record(self, answer: str | None) -> None:
        shown = one_line(answer or "(no answer)", self._transcript.screen.width - 2)
        self._transcript.append(self._paint(f"  {shown}", "dim"))
