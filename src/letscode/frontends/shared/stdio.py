"""JSON lines on stdin and stdout, which nothing else in the process may touch.

Both ends use blocking calls on daemon threads: that works for pipes, files and terminals alike,
and leaves the descriptors' flags, which other processes share, as they were.
"""

import asyncio
import codecs
import contextlib
import os
import queue
import select
import sys
import threading
from collections.abc import Callable
from typing import Any

from letscode.agent.unattended import UnattendedUI
from letscode.core.errors import LetscodeError, describe_error
from letscode.util.json_text import from_json, to_json

_BACKLOG_BYTES = 256 << 10


def _post(loop: asyncio.AbstractEventLoop, callback: Callable[..., Any], *arguments: Any) -> None:
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        loop.call_soon_threadsafe(callback, *arguments)


class JsonLinesOutput:
    """Takes over stdout for good; what a plugin or a child process prints goes to stderr.

    When the reader has gone, `broken` is set and `on_broken` is called.
    """

    def __init__(self, on_broken: Callable[[], None]) -> None:
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        sys.stdout.flush()
        sys.stdout = sys.stderr
        self.broken = False
        self._on_broken = on_broken
        self._backlog = 0
        self._holding_up = True
        self._progress = asyncio.Event()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._write_lines, args=(loop,), daemon=True).start()

    def send(self, message: object) -> None:
        """Queue one line. Lines are written in the order of these calls."""
        if not self.broken:
            line = to_json(message) + b"\n"
            # Many hosts split lines on these too.
            for separator in "\x85\u2028\u2029":
                line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
            self._backlog += len(line)
            self._lines.put(line)

    async def drain(self, backlog: int = _BACKLOG_BYTES) -> None:
        """Wait until the reader is at most `backlog` bytes behind."""
        while self._backlog > backlog and not self.broken and self._holding_up:
            await self._more_progress()

    def stop_holding_up(self) -> None:
        """Let a run that is being stopped send its last events, whatever the reader does."""
        self._holding_up = False
        self._progress.set()

    async def _more_progress(self) -> None:
        self._progress.clear()
        await self._progress.wait()

    async def finish(self) -> None:
        """Write what is left. After a signal, a reader that has stalled gets one second."""
        task = asyncio.current_task()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1 if task and task.cancelling() else None):
                while self._backlog and not self.broken:
                    await self._more_progress()

    def _write_lines(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            while True:
                rest = memoryview(line := self._lines.get())
                while rest:
                    try:
                        rest = rest[os.write(self._descriptor, rest) :]
                    except BlockingIOError:
                        select.select([], [self._descriptor], [])
                _post(loop, self._written, len(line))
        except OSError as error:
            if not isinstance(error, ConnectionError):  # A closed pipe is no error to report.
                UnattendedUI().notify(
                    f"The output cannot be written: {describe_error(error)}", "error"
                )
            _post(loop, self._break)

    def _written(self, size: int) -> None:
        self._backlog -= size
        self._progress.set()

    def _break(self) -> None:
        self.broken = True
        self._progress.set()
        self._on_broken()


class JsonLinesInput:
    """Takes over stdin for good. A line is read only when it is asked for."""

    def __init__(self, max_line_bytes: int) -> None:
        self._limit = max_line_bytes
        self._descriptor = os.dup(0)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self._buffer = bytearray()
        self._wanted: queue.SimpleQueue[asyncio.Future[bytes | None]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    async def receive(self) -> Any:
        """The value on the next line that is not blank. Raises `EOFError` at the end of input.

        A line over the limit raises `LetscodeError`, and one that is not JSON `ValueError`.
        Reading can go on after either.
        """
        while True:
            future: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
            self._wanted.put(future)
            if (line := await future) is None:
                raise LetscodeError(f"line is over the limit of {self._limit} bytes")
            if not line:
                raise EOFError
            if not line.isspace():
                return from_json(line.removeprefix(codecs.BOM_UTF8))

    def _serve(self) -> None:
        while True:
            future = self._wanted.get()
            _post(future.get_loop(), _resolve, future, self._read_line())

    def _read_line(self) -> bytes | None:
        """None for a line over the limit, and no bytes at the end of input."""
        buffer, searched, too_long = self._buffer, 0, False
        while (end := buffer.find(b"\n", searched)) < 0:
            if len(buffer) > self._limit:
                too_long = True
                buffer.clear()
            searched = len(buffer)
            if not (piece := self._read_piece()):
                end = len(buffer)
                break
            buffer += piece
        line = bytes(buffer[: end + 1])
        del buffer[: end + 1]
        return None if too_long or end > self._limit else line

    def _read_piece(self) -> bytes:
        while True:
            try:
                return os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                select.select([self._descriptor], [], [])
            except OSError:
                return b""


def _resolve(future: "asyncio.Future[bytes | None]", line: bytes | None) -> None:
    if not future.done():
        future.set_result(line)
