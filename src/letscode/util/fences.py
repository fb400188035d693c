"""Markdown's code fences: making one, and finding them, in lists and quotations too."""

import re
from collections.abc import Iterator

_MARK = r"(?m)^((?:[ \t>]|[-*+] |\d{1,9}[.)] )*+)(`{3,}+(?!.*`)|~{3,})(.*)"


def code_block(text: str, language: str = "") -> str:
    """Put `text` in a Markdown code fence that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    lines = text.removesuffix("\n")
    return f"{fence}{language}\n{lines}\n{fence}"


def fenced_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is part of a code fence."""
    opening, pattern = None, re.compile(_MARK)
    for line in text.split("\n"):
        mark = pattern.match(line)
        yield line, bool(opening or mark)
        if mark:
            opening = _open_after(mark, opening)


def missing_fence(text: str) -> str:
    """The line that would close the fence in which `text` ends, or nothing."""
    opening = None
    for mark in re.finditer(_MARK, text):
        opening = _open_after(mark, opening)
    return re.sub(r"[^>\s]", " ", opening[1]) + opening[2] if opening else ""


def _open_after(mark: re.Match[str], opening: re.Match[str] | None) -> re.Match[str] | None:
    if opening is None:
        return mark
    same_depth = "".join(mark[1].split()) == ">" * opening[1].count(">")
    closes = same_depth and mark[2].startswith(opening[2]) and not mark[3].strip()
    return None if closes else opening
