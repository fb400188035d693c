"""Editing the source of a notebook's cells, and no other byte of its JSON."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from letscode import Edited, ToolError, edit_bytes
from letscode.workspace.files.diffs import whole_lines

_BETWEEN = "⸺ next cell ⸺"
_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Span(NamedTuple):
    start: int
    end: int


def edit_notebook(data: bytes, old: str, new: str, *, replace_all: bool) -> tuple[Edited, str]:
    """The edit, and whether its `lines` count by "cell" or by "line"."""
    try:
        text = data.decode()
        spans = _sources(text)
        sources = ["".join(json.loads(text[start:end])) for start, end in spans]
    except (ValueError, LookupError, TypeError, RecursionError):  # It must be mended as JSON.
        return edit_bytes(data, old, new, replace_all=replace_all), "line"
    try:
        return _edit_cells(text, spans, sources, old, new, replace_all), "cell"
    except ToolError as complaint:
        try:  # Metadata, or a whole cell, can still be changed as JSON.
            edit = edit_bytes(data, old, new, replace_all=replace_all)
            json.loads(edit.data)
        except ToolError:
            raise complaint from None
        except ValueError as error:
            raise ToolError(f"The notebook would no longer be valid JSON: {error}") from None
        return edit, "line"


def _edit_cells(
    text: str, spans: list[_Span], sources: list[str], old: str, new: str, replace_all: bool
) -> Edited:
    # As one text, the cells are matched as a file is. The mark overrules a `# coding:` comment.
    together = f"\n{_BETWEEN}\n".join(sources).encode("utf-8-sig", "surrogatepass")
    edit = edit_bytes(together, old, new, replace_all=replace_all)
    results = re.split(f"\n?{_BETWEEN}\n?", edit.data.decode("utf-8-sig", "surrogatepass"))
    if len(results) != len(sources):
        raise ToolError("old_string must lie within one cell.")
    escape = text.isascii() and "\\u" in text
    changed = [n for n, source in enumerate(sources) if results[n] != source]
    if not changed:
        raise ToolError("new_string is the same as the text it would replace.")
    pieces, done = [], 0
    for n in changed:
        start, end = spans[n]
        pieces += [text[done:start], _written_like(text[start:end], results[n], escape)]
        done = end
    data = "".join([*pieces, text[done:]]).encode(errors="backslashreplace")
    return Edited(data, [n + 1 for n in changed], edit.tolerance)


def _sources(text: str) -> list[_Span]:
    start = len(text) - len(text.lstrip("\ufeff \t\r\n"))
    json.loads(text[start:])
    cells = _members(text, start)["cells"]
    return [_members(text, cell.start)["source"] for cell in _values(text, cells.start)]


def _members(text: str, start: int) -> dict[str, _Span]:
    if text[start] != "{":
        raise TypeError("not an object")
    spans = list(_values(text, start))
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return {json.loads(text[key.start : key.end]): value for key, value in pairs}


def _values(text: str, start: int) -> Iterator[_Span]:
    """Where the items of the array at `start` are, or an object's keys and values in turn."""
    end = start + 1
    while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        yield _Span(gap.end(), end)


def _written_like(old: str, source: str, escape: bool) -> str:
    """`source` in the form of the JSON value `old`: one string, or a list with the same layout."""
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=escape)
    items = list(_values(old, 0))
    spelling = {json.loads(old[start:end]): old[start:end] for start, end in items}
    lines = [
        spelling.get(line) or json.dumps(line, ensure_ascii=escape) for line in whole_lines(source)
    ]
    if not (items and lines):
        return f"[{', '.join(lines)}]"
    opening, closing = old[: items[0].start], old[items[-1].end :]
    comma = old[items[0].end : items[1].start] if items[1:] else "," + (opening[1:] or " ")
    return opening + comma.join(lines) + closing
