"""Input without a line editor: lines from a pipe, or from a dumb terminal."""

import asyncio
import contextlib
import os
import re
import signal
import termios
from collections.abc import AsyncIterator, Iterator, Mapping

from letscode.core.decoding import decode_text
from letscode.core.errors import UsageError, describe_error
from letscode.core.text import one_line
from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.ui import are_hotkeys, meant_by

MAX_LINE_BYTES = 16 << 20


class PipedLines:
    """Each line of standard input that is not blank, read only when it is wanted."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._ended = False

    async def next(self) -> str | None:
        while self._data or not self._ended:
            ending = re.search(rb"[\r\n]", self._data)
            if not ending and not self._ended:
                if len(self._data) > MAX_LINE_BYTES:
                    raise UsageError(f"A line of input is longer than {MAX_LINE_BYTES:,} bytes.")
                await self._read()
                continue
            end = ending.start() if ending else len(self._data)
            line = decode_text(bytes(self._data[:end]))
            del self._data[: end + 1]
            if line.strip():
                return line
        return None

    async def _read(self) -> None:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        with contextlib.suppress(OSError):  # A regular file cannot be watched, and need not be.
            loop.add_reader(0, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(0)
        try:
            data = os.read(0, 1 << 20)
        except OSError as error:
            raise UsageError(f"Standard input cannot be read: {describe_error(error)}") from error
        self._data += data
        self._ended = not data


class DumbKeyboard:
    """The terminal driver edits and echoes each line."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._screen = conversation.transcript.screen
        self._loop = asyncio.get_running_loop()
        self._answer: asyncio.Future[str | None] | None = None
        self._interrupted = False

    async def run(self) -> int:
        self._loop.add_reader(0, self._on_input)
        self._loop.add_signal_handler(signal.SIGINT, self._on_interrupt)
        try:
            return await self._conversation.serve(self)
        finally:
            self._loop.remove_reader(0)

    def await_message(self) -> None:
        labels = "".join(f"{one_line(x, 24)} " for x in self._conversation.agent.labels.values())
        self._screen.write(f"\n{labels}> ")

    def propose(self, text: str) -> bool:
        return False

    async def settle(self) -> None:
        termios.tcflush(0, termios.TCIFLUSH)

    async def choose(self, options: Mapping[str, str]) -> str | None:
        shown = list(options) if are_hotkeys(options) else range(1, len(options) + 1)
        keys = dict(zip(map(str, shown), options, strict=True))
        for name, key in keys.items():
            self._screen.write(f"  [{name}] {one_line(options[key], self._screen.width - 8)}\n")
        while word := await self.read_line(secret=False):
            if (chosen := keys.get(word.strip(), meant_by(word, options))) is not None:
                return chosen
            self._screen.write("  Type what is in the brackets, or only Enter for none.\n")
        return None

    async def choose_or_type(self, options: Mapping[str, str]) -> str | None:
        for key, label in options.items():
            self._screen.write(f"  [{key}] {one_line(label, self._screen.width * 4)}\n")
        return await self.read_line(secret=False)

    async def read_line(self, *, secret: bool) -> str | None:
        self._answer = self._loop.create_future()
        try:
            with _unechoed() if secret else contextlib.nullcontext():
                self._screen.write("  > ")
                return await self._answer
        finally:
            self._answer = None

    async def prepare(self) -> None:
        pass

    @contextlib.asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        self._loop.remove_reader(0)
        try:
            yield
        finally:
            self._loop.add_reader(0, self._on_input)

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
    hidden[3] = hidden[3] & ~termios.ECHO | termios.ECHONL
    termios.tcsetattr(0, termios.TCSANOW, hidden)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
