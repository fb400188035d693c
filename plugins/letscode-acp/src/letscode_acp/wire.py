"""Standard input and output as a transport for the SDK, out of everyone else's reach."""

import asyncio
import contextlib
import json
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from acp import RequestError

T = TypeVar("T")
MAX_LINE_BYTES = 64 << 20


class _Worker:
    """Runs blocking calls in order, on a thread that cannot hold up the end of the program."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[[], T]) -> "asyncio.Future[T]":
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._calls.put((function, future))
        return asyncio.wrap_future(future)

    def _work(self) -> None:
        while True:
            function, future = self._calls.get()
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)


class Wire:
    """From here on, what a plugin or its child prints goes to stderr, and what it reads is empty.

    `sent` is told of each message once it has been written.
    """

    def __init__(self, sent: Callable[[dict[str, Any]], None]) -> None:
        self._sent = sent
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.dup(1)
        os.dup2(2, 1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self._reader, self._writer = _Worker(), _Worker()
        self.broken = asyncio.Event()

    async def send(self, message: dict[str, Any]) -> None:
        line = json.dumps(message, separators=(",", ":"), default=str).encode() + b"\n"
        try:
            await self._writer.submit(lambda: self._write(line))
        except OSError as error:
            self.broken.set()
            raise ConnectionError("the editor has stopped reading") from error
        self._sent(message)

    async def receive(self) -> dict[str, Any] | None:
        while True:
            try:
                return await self._reader.submit(self._read)
            except RequestError as error:
                with contextlib.suppress(ConnectionError):
                    await self.send({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})
            except OSError:
                return None

    async def close(self) -> None:
        """The descriptors stay ours: plugins may print until the program ends."""

    def _write(self, line: bytes) -> None:
        rest = memoryview(line)
        while rest:
            rest = rest[os.write(self._output, rest) :]

    def _read(self) -> dict[str, Any] | None:
        while (line := self._input.readline(MAX_LINE_BYTES + 1)).isspace():
            pass
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = self._input.readline(1 << 20)
            raise RequestError(-32600, f"A message may take at most {MAX_LINE_BYTES >> 20} MB.")
        if not line:
            return None
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            raise RequestError.parse_error() from None
        if not isinstance(message, dict) or not message.keys() & {"method", "id"}:
            raise RequestError.invalid_request()
        return message
