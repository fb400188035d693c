"""From the bytes of a response to the events of a reply."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import msgspec

from letscode.core.errors import ProviderError
from letscode.core.model import Emit
from letscode.llm.failures import failure_of
from letscode.llm.formats.reply import Reply
from letscode.llm.formats.sse import EventParser, LineSplitter, ServerEvent
from letscode.llm.http import CONNECTION_ERRORS, check_size
from letscode.util.text import one_line

MAX_STREAM_BYTES = 512 << 20
AFTER_FINISH_SECONDS = 10
_MAX_ERROR_BYTES = 1 << 20


async def read_reply(
    chunks: AsyncIterator[bytes],
    reply: Reply,
    emit: Emit,
    timeout: float,
    *,
    one_event_a_line: bool,
) -> None:
    """Feed a response's body to `reply`, and emit its events as they come.

    Keep-alives are no part of a reply, so `timeout` seconds of nothing else count as silence.
    """
    body = _BodyParser(one_event_a_line)
    size, grew_at = reply.size, time.monotonic()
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
        if reply.size > size:
            size, grew_at = reply.size, time.monotonic()
        elif time.monotonic() - grew_at > timeout:
            raise httpx2.ReadTimeout("only keep-alives")
    # Only a body that was read to its end leaves the connection fit for the next turn.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0.25):
            await read_up_to_limit(chunks)


class _BodyParser:
    """Splits a stream or one JSON document into events. Its first byte says which it is.

    The content type is not used, because servers often get it wrong.
    """

    def __init__(self, one_event_a_line: bool) -> None:
        self._lines = LineSplitter() if one_event_a_line else None
        self._events = EventParser()
        self._document = bytearray()
        self._first = b""
        self._size = 0

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        self._size += len(chunk)
        if self._size > MAX_STREAM_BYTES:
            raise ProviderError(f"The reply is larger than {MAX_STREAM_BYTES >> 20} MB.")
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
    """Return the next chunk, or None if it does not come soon.

    After the finish only usage is due, and some servers neither send it nor hang up.
    """
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(AFTER_FINISH_SECONDS):
            return await anext(chunks, None)
    return None


async def read_up_to_limit(chunks: AsyncIterator[bytes]) -> bytes:
    """Read the body up to a limit, or until the connection breaks."""
    data = bytearray()
    with contextlib.suppress(*CONNECTION_ERRORS):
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
    """Yield an event's JSON, and None for `[DONE]`. Other text is some server's keep-alive."""
    if data == b"[DONE]":
        yield None
    elif data.startswith((b"{", b"[")):
        try:
            yield msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            try:
                # This parser keeps half an emoji, for `StreamedText` to join with the other half.
                yield json.loads(data.decode(errors="replace"), strict=False)
            except ValueError:
                if b"\n" not in data:
                    raise
                for line in data.split(b"\n"):  # Events that came with no blank line between.
                    yield from _decoded(line.strip())
