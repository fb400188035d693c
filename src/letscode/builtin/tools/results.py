"""The size of a tool's result, and a document cut into results of that size."""

import itertools
from collections.abc import Iterable, Iterator

from letscode import CHARS_PER_TOKEN, Context, Image, Part, Text, ToolError

MAX_LINES = 2_000
MAX_LINE_CHARS = 2_000
MAX_CHARS = 50_000
_IMAGE_CHARS = 6_000  # About what an image costs, in characters of text.


def result_chars(ctx: Context, ceiling: int) -> int:
    """The characters that a result may have: an eighth of the window, up to `ceiling`."""
    return max(min(ctx.agent.window * CHARS_PER_TOKEN // 8, ceiling), 1_000)


def line_width(room: int) -> int:
    return min(MAX_LINE_CHARS, room // 2)


def more_follow(offset: int, first_page: int = 1) -> str:
    page = f"page={first_page} and " if first_page > 1 else ""
    return f"[More lines follow: read again with {page}offset={offset}.]"


def page_of(
    parts: Iterable[Part], offset: int, limit: int, room: int, first_page: int
) -> list[Part]:
    """Take the lines from `offset` on that fit `room` and `limit`.

    An image counts as a line. A long line is folded, as there is no other way to its end.
    """
    page: list[str | Image] = []
    total = 0
    for total, line in enumerate(_lines(parts, line_width(room)), 1):
        if total <= offset:
            continue
        is_image = isinstance(line, Image)
        first_image = is_image and not any(isinstance(earlier, Image) for earlier in page)
        size = len(line.encode()) + 1 if isinstance(line, str) else _IMAGE_CHARS
        if len(page) == limit or (page and size > room and not first_image):
            page.append(more_follow(total - 1, first_page))
            break
        page.append(line)
        room -= size
    if total and not page:
        raise ToolError(f"offset={offset} is past the end: there are {total:,} lines.")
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
