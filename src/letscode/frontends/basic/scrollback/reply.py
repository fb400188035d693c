"""The model's text and reasoning while they stream."""

import re
import time
from typing import Protocol

from letscode.frontends.basic.screen import Screen
from letscode.frontends.shared.style import Paint, clip, duration, wrap
from letscode.util.text import one_line, printable

_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}|\][^\x07\n]{0,256}(?<!\x1b\\))?\Z")
_KEPT_REASONING = 600


class Stream(Protocol):
    def feed(self, text: str) -> None: ...

    def close(self) -> None: ...

    def take(self, width: int) -> str:
        """Return what has become final since the last call."""

    def preview(self, width: int) -> list[str]:
        """Return the rows that may still change."""


def markdown_stream(screen: Screen) -> Stream:
    if not screen.styled:
        return PlainStream()
    from letscode.frontends.basic.markdown.stream import MarkdownStream

    return MarkdownStream(screen.paint)


class PlainStream:
    """Text as it was written, for pipes and dumb terminals."""

    def __init__(self) -> None:
        self._waiting = ""
        self._mid_line = False
        self._closed = False

    def feed(self, text: str) -> None:
        self._waiting += text

    def close(self) -> None:
        self._closed = True

    def take(self, width: int) -> str:
        unfinished = None if self._closed else _UNFINISHED_ESCAPE.search(self._waiting)
        end = unfinished.start() if unfinished else len(self._waiting)
        text, self._waiting = printable(self._waiting[:end]), self._waiting[end:]
        self._mid_line = not text.endswith("\n") if text else self._mid_line
        return text + "\n" if self._closed and self._mid_line else text

    def preview(self, width: int) -> list[str]:
        return []


class FoldedReasoning:
    """Shows the last rows of the reasoning while it lasts, and then leaves one line."""

    def __init__(self, paint: Paint) -> None:
        self._paint = paint
        self._began = time.monotonic()
        self._start = self._end = ""
        self._closed = False

    def feed(self, text: str) -> None:
        self._start += text[: _KEPT_REASONING - len(self._start)]
        self._end += text
        if len(self._end) > 4 * _KEPT_REASONING:
            self._end = self._end[-_KEPT_REASONING:]

    def close(self) -> None:
        self._closed = True

    def take(self, width: int) -> str:
        if not self._closed or not self._start.strip():
            return ""
        took = duration(max(time.monotonic() - self._began, 1))
        line = f"Thought for {took}: {one_line(self._start, 60)}"
        return self._paint(clip(line, width), "dim italic") + "\n"

    def preview(self, width: int) -> list[str]:
        rows = wrap(" ".join(printable(self._end).split()), min(width, 120))
        return [self._paint(row, "dim italic") for row in rows[-3:]]


class FullReasoning:
    """Shows all of the reasoning, dimmed."""

    def __init__(self, screen: Screen) -> None:
        self._paint = screen.paint
        self._stream = markdown_stream(screen)
        self.feed, self.close = self._stream.feed, self._stream.close

    def take(self, width: int) -> str:
        return self._paint(printable(self._stream.take(width)), "dim italic")

    def preview(self, width: int) -> list[str]:
        return [self._paint(printable(row), "dim italic") for row in self._stream.preview(width)]
