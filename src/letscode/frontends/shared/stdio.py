"""Lines on stdin and stdout, for the frontends that a program drives.

Both ends use blocking calls on daemon threads: that works for pipes, files and terminals alike,
and leaves the descriptors' flags, which other processes share, as they were.
"""

import asyncio
import codecs
import contextlib
import os
import queue
import re
import select
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from letscode.agent.unattended import UnattendedUI
from letscode.core.errors import LetscodeError, describe_error
from letscode.util.json_text import from_json, to_json

_BACKLOG_BYTES = 256 << 10


def _post(loop: asyncio.AbstractEventLoop, callback: Callable[..., Any], *arguments: Any) -> None:
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        loop.call_soon_threadsafe(callback, *arguments)


class JsonLinesOutput:
    """Writes lines of JSON.

    It takes over stdout for good, and what a plugin or a child process prints goes to stderr.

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
    """Reads lines of JSON, each only when it is asked for. It takes over stdin for good."""

    def __init__(self, max_line_bytes: int) -> None:
        self._lines = LineReader(os.dup(0), max_line_bytes)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)

    async def receive(self) -> Any:
        """Return the value on the next line that is not blank. Raises `EOFError` at the end.

        A line over the limit raises `LetscodeError`, and one that is not JSON `ValueError`.
        Reading can go on after either.
        """
        with contextlib.suppress(OSError):  # Input that cannot be read has ended.
            while line := await self._lines.read():
                if not line.isspace():
                    return from_json(line.removeprefix(codecs.BOM_UTF8))
        raise EOFError


class LineReader:
    """Reads a descriptor line by line. `line_end` is a pattern for the byte that ends a line."""

    def __init__(self, descriptor: int, max_line_bytes: int, line_end: bytes = b"\n") -> None:
        self._descriptor, self._limit = descriptor, max_line_bytes
        self._line_end = re.compile(line_end)
        self._buffer = bytearray()
        self._in_refused_line = False
        self._wanted: queue.SimpleQueue[Future[bytes]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    async def read(self) -> bytes:
        """Return the next line with its ending, or no bytes at the end of input.

        A line over the limit raises `LetscodeError` at once. The next call skips the rest of it.
        """
        future: Future[bytes] = Future()
        self._wanted.put(future)
        return await asyncio.wrap_future(future)

    def _serve(self) -> None:
        while True:
            future = self._wanted.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._next_line())
                except (LetscodeError, OSError) as error:
                    future.set_exception(error)

    def _next_line(self) -> bytes:
        while self._in_refused_line:
            self._in_refused_line = self._is_unfinished(self._take_line())
        line = self._take_line()
        if len(line) > self._limit + 1 or self._is_unfinished(line):
            self._in_refused_line = self._is_unfinished(line)
            raise LetscodeError(f"line is over the limit of {self._limit} bytes")
        return line

    def _is_unfinished(self, line: bytes) -> bool:
        return len(line) > self._limit and not self._line_end.match(line[-1:])

    def _take_line(self) -> bytes:
        """Take bytes up to the end of the line or of the input, or until they pass the limit."""
        buffer, searched = self._buffer, 0
        while not (ending := self._line_end.search(buffer, searched)):
            searched = len(buffer)
            if searched > self._limit or not (piece := self._read_piece()):
                break
            buffer += piece
        end = ending.end() if ending else len(buffer)
        line = bytes(buffer[:end])
        del buffer[:end]
        return line

    def _read_piece(self) -> bytes:
        while True:
            try:
                return os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                select.select([self._descriptor], [], [])
