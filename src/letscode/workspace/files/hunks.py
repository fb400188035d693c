"""What the hunks of a patch make of a file's bytes."""

import bisect
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from letscode.core.errors import ToolError
from letscode.util.text import one_line
from letscode.workspace.files.lookalikes import as_typed, straight
from letscode.workspace.files.matches import Lines, Reindent, indent_of, reindent_for
from letscode.workspace.files.near_matches import closest_lines
from letscode.workspace.files.patch import Hunk
from letscode.workspace.files.textfile import TextFile, shown

_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"))
_MAX_CANDIDATES = 100


def _plain(line: str) -> str:
    return (line if line.isascii() else straight(as_typed(line)).translate(_DASHES)).strip()


_TOLERANCES: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip, _plain)


class _Place(NamedTuple):
    """The row at which a hunk starts, and a later one at which it would fit as well."""

    row: int
    reindent: Reindent = str
    other_row: int | None = None


def apply_hunks(data: bytes, hunks: list[Hunk]) -> tuple[bytes, list[str]]:
    """Return the new bytes, and where each hunk went. Lines that stay keep their bytes.

    As the format has it, a hunk goes to the first place that fits after the hunk before it.
    """
    file = _PatchedFile(TextFile(data))
    places = []
    for number, hunk in enumerate(hunks, 1):
        try:
            place = file.apply(hunk)
        except ToolError as error:
            raise ToolError(f"Hunk {number} of {len(hunks)}: {error}") from None
        also = f" (it also fits at {place.other_row + 1})" if place.other_row else ""
        places.append(f"{place.row + 1}{also}")
    return file.result(), places


class _Search:
    """A file's lines under one tolerance, joined so that a run of them is found in linear time."""

    def __init__(self, lines: list[str], normal: Callable[[str], str]) -> None:
        self._normal = normal
        normalised = [normal(line) for line in lines]
        self._text = "\n".join(["", *normalised, ""])
        self._starts = list(itertools.accumulate((len(x) + 1 for x in normalised), initial=0))

    def rows(self, wanted: list[str], first_row: int) -> Iterator[int]:
        needle = "\n".join(["", *map(self._normal, wanted), ""])
        at = self._text.find(needle, self._starts[first_row])
        while at >= 0:
            yield bisect.bisect_left(self._starts, at)
            at = self._text.find(needle, at + 1)

    def nearest_row(self, quoted: str, first_row: int) -> int | None:
        """The row that is `quoted`, or else starts with it or holds it. Rows ahead come first."""
        quoted, start = self._normal(quoted), self._starts[first_row]
        for needle in (f"\n{quoted}\n", f"\n{quoted}", quoted):
            if (at := self._text.find(needle, start)) < 0:
                at = self._text.rfind(needle, 0, start + 1)
            if at >= 0:
                return bisect.bisect_right(self._starts, at) - 1
        return None


class _PatchedFile:
    def __init__(self, source: TextFile) -> None:
        self._source = source
        self._file = Lines(shown(source.text))
        self._lines = self._file.lines if self._file.lines[-1] else self._file.lines[:-1]
        self._searches: dict[Callable[[str], str], _Search] = {}
        self._cursor = 0
        self._removed: set[int] = set()
        self._added: dict[int, list[str]] = {}

    def apply(self, hunk: Hunk) -> _Place:
        place = self._place_of(hunk)
        row = place.row
        for line in hunk.lines:
            sign, text = line[0], line[1:]
            if sign == "+":
                if (moved := place.reindent(text) if text.strip() else text) is None:
                    raise ToolError(
                        "It is indented more than the file.", advice="Copy the file's lines."
                    )
                self._added.setdefault(row, []).append(self._source.checked(moved))
                continue
            if sign == "-":
                self._removed.add(row)
            row += 1
        self._cursor = row
        return place

    def result(self) -> bytes:
        file, newline = self._file, self._source.newline
        pieces = []
        for row in range(len(self._lines) + 1):
            pieces += [(line, newline) for line in self._added.get(row, ())]
            if row < len(self._lines) and row not in self._removed:
                start = file.starts[row]
                real = self._source.text[start : start + len(file.lines[row])]
                pieces.append((real, file.endings[row] or newline))
        if pieces and file.lines[-1]:  # The file has no last newline, and gets none.
            pieces[-1] = pieces[-1][0], ""
        return self._source.encode("".join(itertools.chain.from_iterable(pieces)))

    def _place_of(self, hunk: Hunk) -> _Place:
        anchor_row = None
        for anchor in hunk.anchors:
            after = self._cursor if anchor_row is None else anchor_row + 1
            anchor_row = self._row_of_anchor(anchor, after)
        start = 0 if anchor_row is None else anchor_row + 1
        if not hunk.old:
            return _Place(len(self._lines) if hunk.at_end or anchor_row is None else start)
        if hunk.at_end and (last := self._fits(hunk, max(len(self._lines) - len(hunk.old), 0))):
            return last[0]
        if places := self._fits(hunk, max(start, self._cursor)):
            in_doubt = len(places) > 1 and anchor_row is None
            return places[0]._replace(other_row=places[1].row if in_doubt else None)
        # A hunk may be out of order, or repeat its anchor or the end of the hunk before it.
        if len(places := self._fits(hunk, anchor_row or 0)) == 1:
            return places[0]
        if places:
            raise ToolError(
                "It fits only above the hunk before it.", advice="Put them in the file's order."
            )
        old = "\n".join(hunk.old)
        raise ToolError(
            "Its lines were not found.", advice=closest_lines(self._file, old, "The hunk")
        )

    def _row_of_anchor(self, anchor: str, after: int) -> int:
        """Find the line that `@@` quotes or begins. An earlier hunk may have passed it already."""
        if (row := self._search(_plain).nearest_row(anchor, after)) is None:
            raise ToolError(f"The line after @@, `{one_line(anchor, 80)}`, is not in the file.")
        return min(row, len(self._lines) - 1)

    def _search(self, normal: Callable[[str], str]) -> _Search:
        if normal not in self._searches:
            self._searches[normal] = _Search(self._lines, normal)
        return self._searches[normal]

    def _fits(self, hunk: Hunk, first_row: int) -> list[_Place]:
        """The first two places from `first_row` on, under the strictest tolerance that has any."""
        old = hunk.old
        for normal in _TOLERANCES:
            rows = itertools.islice(self._search(normal).rows(old, first_row), _MAX_CANDIDATES)
            places = (
                _Place(row, reindent)
                for row in rows
                if self._removed.isdisjoint(range(row, row + len(old)))
                and (reindent := self._reindent(hunk, row))
            )
            if found := list(itertools.islice(places, 2)):
                return found
        return []

    def _reindent(self, hunk: Hunk, row: int) -> Reindent | None:
        """Find how added lines must be indented. Removed lines are the better guide to that."""
        old = [line for line in hunk.lines if line[0] != "+"]
        guides: dict[str, list[tuple[str, str]]] = {"-": [], " ": []}
        for line, real in zip(old, self._lines[row : row + len(old)], strict=True):
            if line[1:].strip():
                guides[line[0]].append((indent_of(line[1:]), indent_of(real)))
        # A context line that is one space short has only lost its sign.
        context = [(r if r == f" {given}" else given, r) for given, r in guides[" "]]
        pairs = guides["-"] or context
        if all(given == real for given, real in pairs):
            return str
        return reindent_for(pairs, "\n".join(hunk.new))
