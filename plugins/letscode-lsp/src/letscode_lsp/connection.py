"""Requests and notifications over a server's pipes."""

import abc
import asyncio
import logging
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    default_converter,
)

from letscode import ChildProcess, ToolError, one_line
from letscode_lsp.protocol import Json

T = TypeVar("T")
_NO_SUCH_METHOD = -32601
_ASK_AGAIN = (-32801, -32802)  # The content was modified; the server cancelled.
_ASK_AGAIN_SECONDS = 0.1
_KEPT_STDERR = 8_000
_ERROR_LINE = re.compile(r"\w*error\b", re.IGNORECASE)  # A backtrace may follow it.

# Without a handler, its remarks on notifications that we ignore would land on the terminal.
logging.getLogger("pygls").addHandler(logging.NullHandler())


class RefusedError(ToolError):
    """The server lives, but answered with an error."""


class UnsupportedError(RefusedError):
    """The server does not know the request."""


class ExitedError(ToolError):
    """The server is gone."""


def _plain_converter() -> Any:
    """Make a converter that leaves `params` and `result` as the JSON that they are."""
    converter = default_converter()  # type: ignore[no-untyped-call]

    def message(data: Json, kind: Any) -> Any:
        return kind(**{field.name: data.get(field.name) for field in kind.__attrs_attrs__})

    for kind in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
        converter.register_structure_hook(kind, message)
    return converter


class Connection(abc.ABC):
    """A server's process. A subclass puts LSP's messages into the form that it understands."""

    def __init__(self, name: str, child: ChildProcess) -> None:
        self._name, self._child = name, child
        self._stderr = b""
        self._listening = asyncio.create_task(self._listen())
        self._keeping = asyncio.create_task(self._keep_stderr())

    @abc.abstractmethod
    def on(self, method: str, handler: Callable[[Any], object]) -> None: ...

    @abc.abstractmethod
    def notify(self, method: str, params: Json) -> None: ...

    @abc.abstractmethod
    async def _answer(self, method: str, params: Json) -> Any: ...

    @abc.abstractmethod
    async def _read_messages(self) -> None: ...

    @property
    def open(self) -> bool:
        return not self._listening.done() and self._child.exit_code is None

    @property
    def _takes_input(self) -> bool:
        return self.open and not self._child.stdin.is_closing()

    async def request(self, method: str, params: Json, shape: Any = Any) -> Any:
        """Ask the server, and return its answer as `shape`, or None if it is null."""
        answer = await self._answer(method, params)
        try:
            return None if answer is None else msgspec.convert(answer, shape)
        except msgspec.ValidationError as error:
            raise RefusedError(f"{self._name} gave a malformed answer: {error}.") from None

    async def unless_exited(self, future: asyncio.Future[T]) -> T:
        exited = asyncio.create_task(self._child.wait())
        either: list[asyncio.Future[Any]] = [future, exited, self._listening]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if future.done():
                return future.result()
            await asyncio.wait([exited, self._keeping], timeout=1)
            raise ExitedError(self.last_words)
        finally:
            future.cancel()
            exited.cancel()

    @property
    def last_words(self) -> str:
        code = self._child.exit_code
        how = "closed its output" if code is None else f"exited with code {code}"
        lines = self._stderr.decode(errors="replace").strip().splitlines()
        if not lines:
            return f"{self._name} {how}"
        last_error = next(filter(_ERROR_LINE.match, reversed(lines)), lines[-1])
        return f"{self._name} {how}: {one_line(last_error, 200)}"

    async def close(self) -> None:
        try:
            await self._child.end(grace=0.2)
        finally:
            self._listening.cancel()
            self._keeping.cancel()

    async def _listen(self) -> None:
        try:
            await self._read_messages()
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError, ValueError, OSError):
            return  # It stopped in mid-message, or does not speak the protocol.

    async def _keep_stderr(self) -> None:
        while piece := await self._child.stderr.read(65_536):
            self._stderr = (self._stderr + piece)[-_KEPT_STDERR:]


class LspConnection(Connection):
    """A server that speaks LSP itself. pygls frames and routes the messages."""

    def __init__(self, name: str, child: ChildProcess) -> None:
        super().__init__(name, child)
        self._client = JsonRPCClient(converter_factory=_plain_converter)
        self._protocol = self._client.protocol
        self._protocol.set_writer(child.stdin)

    def on(self, method: str, handler: Callable[[Any], object]) -> None:
        self._client.feature(method)(lambda params: handler(params))

    def notify(self, method: str, params: Json) -> None:
        if self._takes_input:
            self._protocol.notify(method, params)

    async def _answer(self, method: str, params: Json) -> Any:
        while True:
            try:
                return await self.unless_exited(self._protocol.send_request_async(method, params))
            except JsonRpcException as error:
                if error.code == _NO_SUCH_METHOD:
                    raise UnsupportedError(f"{self._name} does not offer {method}.") from None
                if error.code not in _ASK_AGAIN:
                    said = one_line(str(error.message), 300)
                    raise RefusedError(f"{self._name} says: {said}") from None
            await asyncio.sleep(_ASK_AGAIN_SECONDS)

    async def _read_messages(self) -> None:
        await run_async(threading.Event(), self._child.stdout, self._protocol)
