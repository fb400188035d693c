"""Splitting a response body into lines and server-sent events, whatever its chunking."""

from typing import NamedTuple

from letscode.llm.http import check_size

_LINE_COST = 8  # Else millions of empty lines would take far more memory than their bytes.


class ServerEvent(NamedTuple):
    name: str
    data: bytes


class LineSplitter:
    """Splits chunks into lines as bytes. Text methods would split on U+2028 inside JSON too."""

    def __init__(self) -> None:
        self._open = bytearray()
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        completes_pair = self._after_return and chunk.startswith(b"\n")
        self._after_return = chunk.endswith(b"\r")
        chunk = chunk[completes_pair:]
        *lines, rest = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if lines and self._open:
            lines[0] = bytes(self._open) + lines[0]
            self._open.clear()
        self._open += rest
        check_size(len(self._open))
        return lines


class EventParser:
    """Splits chunks into events. End with a blank line, for a last event that was left open."""

    def __init__(self) -> None:
        self._lines = LineSplitter()
        self._name = ""
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        events = []
        for line in self._lines.feed(chunk):
            field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                if self._data:
                    events.append(ServerEvent(self._name, b"\n".join(self._data)))
                self._name, self._data, self._size = "", [], 0
            elif field == b"data":
                self._data.append(value)
                self._size += len(line) + _LINE_COST
                check_size(self._size)
            elif field == b"event":
                self._name = value.decode(errors="replace")
            elif field == b"error":  # Older llama.cpp servers.
                events.append(ServerEvent("error", value))
        return events
