"""Input at a dumb terminal, which has no line editor."""

import asyncio
import contextlib
import os
import signal
import termios
import tty
from collections.abc import AsyncIterator, Iterator, Mapping

from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.shared.choices import Choices
from letscode.util.charsets import decode_text
from letscode.util.text import one_line


class DumbKeyboard:
    """The `Keyboard` of a terminal whose own driver edits and echoes each line."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._screen = conversation.transcript.screen
        self._loop = asyncio.get_running_loop()
        self._answer: asyncio.Future[str | None] | None = None
        self._interrupted = False
        self._options_shown = ""

    async def run(self) -> int:
        self._loop.add_reader(0, self._on_input)
        self._loop.add_signal_handler(signal.SIGINT, self._on_interrupt)
        try:
            return await self._conversation.serve(self)
        finally:
            self._loop.remove_reader(0)

    def take_over(self) -> None:
        self._screen.write(self._conversation.transcript.written)
        if self._answer:
            self._screen.write(f"{self._options_shown}  > ")
        elif not self._conversation.activity:
            self.await_message()

    def await_message(self) -> None:
        labels = [one_line(label, 24) for label in self._conversation.agent.labels.values()]
        self._screen.write("\n" + " ".join([*labels, "> "]))

    def propose(self, text: str) -> bool:
        return False

    async def settle(self) -> None:
        termios.tcflush(0, termios.TCIFLUSH)
        self._options_shown = ""

    async def choose(self, options: Mapping[str, str]) -> str | None:
        choices = Choices(options)
        shown = list(options) if choices.are_hotkeys else range(1, len(options) + 1)
        keys = dict(zip(map(str, shown), options, strict=True))
        self._list({name: options[key] for name, key in keys.items()}, self._screen.width - 8)
        while word := await self.read_line(secret=False):
            if (chosen := keys.get(word.strip(), choices.meant_by(word))) is not None:
                return chosen
            self._screen.write("  Type what is in the brackets, or only Enter for none.\n")
        return None

    async def choose_or_type(self, options: Mapping[str, str]) -> str | None:
        self._list(options, self._screen.width * 4)
        return await self.read_line(secret=False)

    async def read_line(self, *, secret: bool) -> str | None:
        self._answer = self._loop.create_future()
        try:
            with _unechoed() if secret else contextlib.nullcontext():
                self._screen.write("  > ")
                return await self._answer
        finally:
            self._answer = None

    @contextlib.asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        self._loop.remove_reader(0)
        try:
            yield
        finally:
            self._loop.add_reader(0, self._on_input)

    def _list(self, options: Mapping[str, str], width: int) -> None:
        rows = (f"  [{key}] {one_line(label, width)}\n" for key, label in options.items())
        self._options_shown = "".join(rows)
        self._screen.write(self._options_shown)

    def _on_input(self) -> None:
        try:
            data = os.read(0, 1 << 16)
        except OSError:
            self._loop.remove_reader(0)
            self._conversation.abandon(1)
            return
        line, self._interrupted = decode_text(data).rstrip("\n"), False
        if self._answer and not self._answer.done():
            self._answer.set_result(line if data else None)
        elif not data:
            self._screen.write("\n")
            self._conversation.stop()
            self._conversation.leave()
        elif line.strip() or self._conversation.activity:
            self._conversation.enter(line)
        elif self._conversation.serving:
            self.await_message()

    def _on_interrupt(self) -> None:
        self._screen.write("\n")
        if self._interrupted or not self._conversation.serving:
            self._conversation.abandon()
        elif self._conversation.activity:
            self._conversation.stop()
        else:
            self._screen.write("Press Ctrl+C again to exit.\n")
            self.await_message()
        self._interrupted = True


@contextlib.contextmanager
def _unechoed() -> Iterator[None]:
    before, hidden = termios.tcgetattr(0), termios.tcgetattr(0)
    hidden[tty.LFLAG] = (hidden[tty.LFLAG] & ~termios.ECHO) | termios.ECHONL
    termios.tcsetattr(0, termios.TCSANOW, hidden)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
