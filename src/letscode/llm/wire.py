"""One attempt at a request over HTTP: what the wire formats have in common."""

import asyncio
import contextlib
import json
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from typing import Any

import msgspec

from letscode.core.errors import ProviderError
from letscode.core.jsontext import to_json
from letscode.core.messages import AssistantMessage
from letscode.core.model import Emit, Model, Request, Sampling
from letscode.core.text import one_line
from letscode.llm.addresses import shown
from letscode.llm.failures import failure_of, hide_key
from letscode.llm.http import BROKEN, connection_failure, httpx, key_headers, open_client
from letscode.llm.reply import Json, Reply
from letscode.llm.sse import EventParser, LineSplitter, ServerEvent, check_size

MAX_REPLY_BYTES = 512 << 20
AFTER_FINISH_SECONDS = 10
_MAX_ERROR_BYTES = 1 << 20
_CONNECT_SECONDS = 15
_SAMPLING_FIELDS = {
    name: rf"\b{name}\b" for name in (*Sampling.__struct_fields__, "repetition_penalty")
}
_log = logging.getLogger(__name__)


def sampling_of(request: Request) -> Json:
    """The values that are set, under the names that llama.cpp and Ollama give them."""
    values: Json = msgspec.to_builtins(request.sampling)
    return values


class WireProvider(ABC):
    """A format supplies the URL, the body and the reading of events."""

    one_event_a_line = False
    optional_fields: dict[str, str] = {}
    """Fields that a request can do without, each with a pattern for a server's refusal of it."""

    def __init__(self, model: Model) -> None:
        self._client: httpx.AsyncClient | None = None
        self._origin = ""
        self._refused: list[tuple[str, Any]] = []

    @abstractmethod
    def url(self, model: Model) -> str: ...

    @abstractmethod
    def prepare(self, request: Request) -> tuple[Json, Reply]:
        """The body to send, and the reader for its reply."""

    def adapt(self, complaint: str, body: Json) -> bool:
        """Learn from a refusal. True if the next request will differ."""
        for field, pattern in (_SAMPLING_FIELDS | self.optional_fields).items():
            refusal = (field, body.get(field))
            if field in body and refusal not in self._refused and re.search(pattern, complaint):
                self._refused.append(refusal)
                return True
        return False

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        body, reply = self.prepare(request)
        body = {k: v for k, v in body.items() if v is not None and (k, v) not in self._refused}
        try:
            await self._exchange(request, body | request.extra, reply, emit)
        except ProviderError as error:
            hide_key(error, request.model.api_key)
            if error.status in (400, 422, 500) and self.adapt(str(error).lower(), body):
                error.retryable, error.retry_after = True, 0
            raise
        message = reply.finish()
        for event in reply.new_events():
            await emit(event)
        return message

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def connect(self, model: Model) -> None:
        """Leave a connection in the pool. The request that opens it carries no key and no text."""
        url = self.url(model)
        client = await self._client_for(url)
        await client.head(url, timeout=_CONNECT_SECONDS)

    async def _client_for(self, url: str) -> httpx.AsyncClient:
        if self._client is None or url != self._origin:
            await self.aclose()
            self._client, self._origin = open_client(url), url
        return self._client

    async def _exchange(self, request: Request, body: Json, reply: Reply, emit: Emit) -> None:
        url = self.url(request.model)
        client = await self._client_for(url)
        content = to_json(body)
        _log.debug("POST %s, %d bytes", shown(url), len(content))
        try:
            async with client.stream(
                "POST",
                url,
                content=content,
                headers={"Content-Type": "application/json", **key_headers(request.model)},
                timeout=httpx.Timeout(
                    request.timeout, connect=min(request.timeout, _CONNECT_SECONDS)
                ),
            ) as response:
                chunks = response.aiter_bytes()
                if not response.is_success:
                    said = await _start_of(chunks) or response.reason_phrase
                    raise failure_of(said, response.status_code, response.headers)
                await self._read(chunks, reply, emit)
        except BROKEN as error:
            if not reply.complete:
                raise connection_failure(error, url, request.timeout) from error
        if not reply.complete:
            raise ProviderError("The reply ended before the model had finished.", retryable=True)

    async def _read(self, chunks: AsyncIterator[bytes], reply: Reply, emit: Emit) -> None:
        body = _Body(self.one_event_a_line)
        while not reply.closed:
            chunk = await (_next_if_soon(chunks) if reply.complete else anext(chunks, None))
            for event in body.end() if chunk is None else body.feed(chunk):
                _take(reply, event)
                for stream_event in reply.new_events():
                    await emit(stream_event)
                if reply.closed:
                    break
            if chunk is None:
                return
        # Only a body that was read to its end leaves the connection fit for the next turn.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.25):
                await _start_of(chunks)


class _Body:
    """Events from a stream or from one JSON document. Content types lie; first bytes do not."""

    def __init__(self, one_event_a_line: bool) -> None:
        self._lines = LineSplitter() if one_event_a_line else None
        self._events = EventParser()
        self._document = bytearray()
        self._first = b""
        self._size = 0

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        self._size += len(chunk)
        if self._size > MAX_REPLY_BYTES:
            raise ProviderError(f"The reply is larger than {MAX_REPLY_BYTES >> 20} MB.")
        self._first = self._first or chunk.lstrip(b"\xef\xbb\xbf \t\r\n")[:1]
        if self._first == b"<":
            raise ProviderError("The server sent a web page, not a reply. Check the base URL.")
        if self._lines:
            return [ServerEvent("", line) for line in self._lines.feed(chunk)]
        if self._first not in (b"{", b"["):
            return self._events.feed(chunk)
        self._document += chunk
        check_size(len(self._document))
        return []

    def end(self) -> list[ServerEvent]:
        if self._document:
            return [ServerEvent("document", bytes(self._document).removeprefix(b"\xef\xbb\xbf"))]
        return self.feed(b"\n\n")


async def _next_if_soon(chunks: AsyncIterator[bytes]) -> bytes | None:
    """After the finish only usage is due, and some servers neither send it nor hang up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(AFTER_FINISH_SECONDS):
            return await anext(chunks, None)
    return None


async def _start_of(chunks: AsyncIterator[bytes]) -> bytes:
    data = bytearray()
    with contextlib.suppress(*BROKEN):
        async for chunk in chunks:
            data += chunk
            if len(data) > _MAX_ERROR_BYTES:
                break
    return bytes(data)


def _take(reply: Reply, event: ServerEvent) -> None:
    if event.name == "error":
        raise failure_of(event.data)
    try:
        for item in _decoded(event.data.strip()):
            if item is None:
                reply.complete = reply.closed = True
            elif isinstance(item, list) or item.get("error") or item.get("object") == "error":
                raise failure_of(item)
            else:
                reply.take(item)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        start = one_line(event.data[:400].decode(errors="replace"), 200)
        raise ProviderError(f"Cannot read the server's reply: {start}", retryable=True) from error


def _decoded(data: bytes) -> Iterator[Any]:
    """The JSON in an event; None stands for `[DONE]`. Other text is some server's keep-alive."""
    if data == b"[DONE]":
        yield None
    elif data.startswith((b"{", b"[")):
        try:
            yield msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            try:
                # This parser keeps half an emoji, for `Pieces` to join with the other half.
                yield json.loads(data.decode(errors="replace"), strict=False)
            except ValueError:
                if b"\n" not in data:
                    raise
                for line in data.split(b"\n"):  # Events that came with no blank line between.
                    yield from _decoded(line.strip())
