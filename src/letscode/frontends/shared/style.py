"""Styles and widths of single lines.

Only the terminal's own colours are used, on its own background, so that every theme works.
"""

import functools
import re
from collections.abc import Iterator

from msgspec import Struct

from letscode.util.text import spelled_out, well_formed

_LEAD = re.compile(r"^\s*(?:- |\w[\w ]{,8}?  +)?", re.ASCII)
_ATTRIBUTES = {
    "bold": "1",
    "dim": "2",
    "italic": "3",
    "underline": "4",
    "reverse": "7",
    "strike": "9",
}
_COLOURS = {
    "red": "31",
    "green": "32",
    "yellow": "33",
    "magenta": "35",
    "cyan": "36",
    "bright_blue": "94",
}
_WORD = re.compile("\n| *([^ \n\u2e80-\uffff]+|[^ \n])")  # In CJK, each character is one.
_WORD_AND_SPACES = re.compile("[^ \u2e80-\uffff]+ ?|.")


class Paint(Struct, frozen=True):
    """Puts text in a style such as "bold red", as far as the screen allows."""

    styled: bool
    coloured: bool

    def __call__(self, text: str, style: str) -> str:
        if not (self.styled and style and text):
            return text
        if not (codes := _codes(style, self.coloured)):
            return text
        if "\n" not in text:
            return f"\x1b[{codes}m{text}\x1b[0m"
        # Line by line, so that any row can be shown without the ones above it.
        return "\n".join(line and f"\x1b[{codes}m{line}\x1b[0m" for line in text.split("\n"))


@functools.lru_cache(256)
def _codes(style: str, coloured: bool) -> str:
    known = _ATTRIBUTES | _COLOURS if coloured else _ATTRIBUTES
    return ";".join(known[name] for name in style.split() if name in known)


def visible(text: str) -> str:
    """Spell out control characters. What is being approved must hide nothing, not even those."""
    return spelled_out(well_formed(text).replace("\r\n", "\n"))


def cells(text: str) -> int:
    """Count the columns that `text` takes."""
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth

    # One character at a time, as prompt_toolkit counts, so that both wrap at the same place.
    return sum(max(wcwidth(char), 0) for char in text)


def clip(line: str, width: int) -> str:
    """Cut an unstyled line to `width` columns."""
    line = line[: max(width, 0) * 4 + 4].expandtabs(4)
    if cells(line) <= width:
        return line
    used = 0
    for index, char in enumerate(line):
        used += cells(char)
        if used >= width:
            return line[:index] + "…"
    return line


def row_bounds(text: str, width: int) -> Iterator[tuple[int, int]]:
    """Find where each row starts and ends. A flag, path or address stays whole, however long."""
    start = end = used = 0
    for word in _WORD.finditer(text):
        size = cells(word[0])
        if not word[1] or (used and used + size > width):
            yield start, end
            start, used, size = word.end() - len(word[1] or ""), 0, cells(word[1] or "")
        end, used = word.end(), used + size
    yield start, end


def row_starts(text: str, width: int) -> list[int]:
    """Find where each row starts if nothing may be dropped. Only a word too long for one is cut."""
    starts, used = [0], 0
    for word in _WORD_AND_SPACES.finditer(text):
        size = cells(word[0])
        # An indent does not get a row to itself, nor does the start of a row that is cut anyway.
        if used + size > width >= size and text[starts[-1] : word.start()].strip():
            starts.append(word.start())
            used = 0
        if used + size <= width:
            used += size
            continue
        for at, char in enumerate(word[0], word.start()):
            if used + cells(char) > width:
                starts.append(at)
                used = 0
            used += cells(char)
    return starts


def fitted(text: str, width: int) -> str:
    """Wrap the lines that are too long, and leave the others exactly as they are."""
    lines = text.split("\n")
    return "\n".join(
        "\n".join(wrap(line, width)) if cells(line) > width else line for line in lines
    )


def wrap(text: str, width: int) -> list[str]:
    """Wrap unstyled text. A line goes on under its indent, bullet or first short column."""
    rows: list[str] = []
    for line in text.expandtabs(4).split("\n"):
        indent = min(len(line) - len(_LEAD.sub("", line)), width // 2)
        lead, rest = line[:indent], line[indent:]
        for start, end in row_bounds(rest, width - indent):
            rows.append(lead + rest[start:end])
            lead = " " * indent
    return rows


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
