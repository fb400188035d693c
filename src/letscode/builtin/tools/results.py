"""The size of a tool's result, and a document cut into results of that size."""

import asyncio
import itertools
import re
from collections.abc import Iterable, Iterator

from letscode import CHARS_PER_TOKEN, Context, Image, Part, Text, ToolError

MAX_LINES = 2_000
MAX_LINE_CHARS = 2_000
MAX_CHARS = 50_000
_IMAGE_CHARS = 6_000  # About what an image costs, in characters of text.
_HEADING = re.compile(r"\[((?:Page|Cell) \d+ of \d+)[],]")


class Conversion(asyncio.Lock):
    """Lets one image or document be converted at a time, as each can take hundreds of MB."""


def result_chars(ctx: Context, ceiling: int) -> int:
    """The characters that a result may have: an eighth of the window, up to `ceiling`."""
    return max(min(ctx.agent.window * CHARS_PER_TOKEN // 8, ceiling), 1_000)


def line_width(room: int) -> int:
    return min(MAX_LINE_CHARS, room // 2)


def more_follow(shown: int, remaining: str = "", first_page: int = 1) -> str:
    """The note that ends a result which stops after line `shown`."""
    page = f"page={first_page} and " if first_page > 1 else ""
    count = f" ({remaining})" if remaining else ""
    return f"[More lines follow{count}: read again with {page}offset={shown + 1}.]"


def page_of(parts: Iterable[Part], skip: int, limit: int, room: int, first_page: int) -> list[Part]:
    """Take the lines after the first `skip` that fit `room` and `limit`.

    An image counts as a line. A long line is folded, as there is no other way to its end.
    """
    page: list[str | Image] = []
    total, place, lines = 0, "", _lines(parts, line_width(room))
    for total, line in enumerate(lines, 1):
        if isinstance(line, str) and (heading := _HEADING.match(line)):
            place = f"from {heading[1].lower()} on"
        if total <= skip:
            continue
        is_image = isinstance(line, Image)
        first_image = is_image and not any(isinstance(earlier, Image) for earlier in page)
        size = len(line.encode()) + 1 if isinstance(line, str) else _IMAGE_CHARS
        if len(page) == limit or (page and size > room and not first_image):
            # A document's parts are made as they are taken, so to count them is to read it all.
            remaining = f"{1 + sum(1 for _ in lines):,}" if isinstance(parts, list) else place
            page.append(more_follow(total - 1, remaining, first_page))
            break
        page.append(line)
        room -= size
    if total and not page:
        raise ToolError(f"offset={skip + 1} is past the end: there are {total:,} lines.")
    return list(_joined(page))


def _lines(parts: Iterable[Part], width: int) -> Iterator[str | Image]:
    for part in parts:
        if isinstance(part, Image):
            yield part
            continue
        for line in part.text.split("\n"):
            yield from (line[at : at + width] for at in range(0, len(line) or 1, width))


def _joined(page: list[str | Image]) -> Iterator[Part]:
    for is_text, lines in itertools.groupby(page, lambda line: isinstance(line, str)):
        if is_text:
            yield Text("\n".join(map(str, lines)))
        else:
            yield from (line for line in lines if isinstance(line, Image))
