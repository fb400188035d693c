"""Finding an edit's old text in a file: exactly, or with a tolerance that cannot change meaning."""

import bisect
import itertools
import math
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from letscode.core.errors import ToolError
from letscode.workspace.files.lookalikes import any_spelling, straight

INVISIBLE = "no-break spaces or accents"
_BLANK = " \t"
MAX_MATCHES = 50_000
_MAX_COUNTED = 500  # Where one match is wanted, counting on only takes time.
Reindent = Callable[[str], str | None]
"""Gives a line of new text the file's indentation, or None if it cannot move that far left."""


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(_BLANK))]


class Match(Struct):
    """A span of the file. `reindent` gives a line of the edit the file's indentation."""

    start: int
    end: int
    tolerance: str = ""
    reindent: Reindent = str


class Lines:
    """A text with its lines, which are without their endings, and where each starts."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.ending = re.compile(r"(\r?\n)" if "\n" in text else r"(\r)")
        pieces = self.ending.split(text)
        self.lines, self.endings = pieces[::2], [*pieces[1::2], ""]
        self.starts = list(itertools.accumulate(map(len, pieces), initial=0))[::2]

    def row_at(self, offset: int) -> int:
        return bisect.bisect_right(self.starts, offset) - 1


def find(file: Lines, old: str, new: str, *, every: bool) -> list[Match]:
    """All matches of the strictest kind that has any. In `old` and `new`, lines end in LF."""
    limit = MAX_MATCHES if every else _MAX_COUNTED
    # In a file of mixed line endings, the exact matches of several lines may not be all of them.
    endings_may_differ = every and "\n" in old
    if not endings_may_differ and (exact := _listed(_exact(file.text, old), limit)):
        return exact
    searches = (
        _within_lines(file, old, str, ""),
        _within_lines(file, old, _trimmed, "trailing space"),
        _shifted(file, old, new, str, "indentation"),
        _within_lines(file, old, lambda line: straight(_trimmed(line)), "quote style"),
        _shifted(file, old, new, straight, "indentation and quote style"),
        _respelled(file.text, old),
    )
    return next(filter(None, (_listed(search, limit) for search in searches)), [])


def _listed(matches: Iterator[Match], limit: int) -> list[Match]:
    found = list(itertools.islice(matches, limit + 1))
    if len(found) > limit:
        raise ToolError(
            f"old_string matches more than {limit:,} times.", advice="Make it more specific."
        )
    return found


def _trimmed(line: str) -> str:
    return line.rstrip(_BLANK)


def _occurrences(text: str, part: str) -> Iterator[int]:
    """Each offset of `part`, overlapping ones too, since `aa` is ambiguous in `aaa`."""
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def _exact(text: str, old: str) -> Iterator[Match]:
    for start in _occurrences(text, old):
        end = start + len(old)
        # Never take half of a CRLF.
        if old.endswith("\r") and text.startswith("\n", end):
            continue
        starts_within_crlf = start > 0 and text.startswith("\r\n", start - 1)
        yield Match(start - 1 if starts_within_crlf else start, end)


def _respelled(text: str, old: str) -> Iterator[Match]:
    if old.strip() and not (text.isascii() and old.isascii()):
        pattern, at = any_spelling(old), 0
        while found := pattern.search(text, at):
            yield Match(found.start(), found.end(), INVISIBLE)
            at = found.start() + (2 if found[0].startswith("\r\n") else 1)


def _within_lines(
    file: Lines, old: str, normal: Callable[[str], str], tolerance: str
) -> Iterator[Match]:
    """Matches once every line is made `normal`, which must leave its columns in place."""
    if tolerance and not old.strip():
        return
    old_lines = old.split("\n")
    wanted = "\n".join(map(normal, old_lines))
    dropped = old_lines[-1][len(normal(old_lines[-1])) :]
    lines = [normal(line) for line in file.lines]
    starts = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    text = "\n".join(lines)
    for at in _occurrences(text, wanted):
        stop = at + len(wanted)
        if tolerance and (splits_word(text, at) or splits_word(text, stop)):
            continue
        first = bisect.bisect_right(starts, at) - 1
        last = first + len(old_lines) - 1
        column, end_column = at - starts[first], stop - starts[last]
        if not old_lines[0]:
            column = len(file.lines[first])
        elif tolerance and indent_of(old) and 0 < column < len(indent_of(lines[first])):
            continue  # The indentation differs, and the new text must follow it.
        if dropped and end_column == len(lines[last]):
            end_column = len(file.lines[last])
        elif file.lines[last].startswith(dropped, end_column):
            end_column += len(dropped)
        else:
            continue
        yield Match(file.starts[first] + column, file.starts[last] + end_column, tolerance)


def splits_word(text: str, at: int) -> bool:
    return at > 0 and re.fullmatch(r"\w\w", text[at - 1 : at + 1]) is not None


def _shifted(
    file: Lines, old: str, new: str, normal: Callable[[str], str], tolerance: str
) -> Iterator[Match]:
    """Matches of whole lines whose indentation differs from the file's in one uniform way."""
    if not old.strip():
        return
    old_lines = old.split("\n")
    # An empty first or last line stands for a line ending, not for a blank line.
    leading, trailing = int(old.startswith("\n")), int(old.endswith("\n"))
    old_lines = old_lines[leading : len(old_lines) - trailing]
    wanted = [normal(line.strip(_BLANK)) for line in old_lines]
    bodies = [normal(line.strip(_BLANK)) for line in file.lines]
    for first in range(leading, len(bodies) - len(wanted) - trailing + 1):
        last = first + len(wanted) - 1
        if bodies[first] != wanted[0] or bodies[first : last + 1] != wanted:
            continue
        pairs = [
            (indent_of(given), indent_of(real))
            for given, real in zip(old_lines, file.lines[first : last + 1], strict=True)
            if given.strip(_BLANK)
        ]
        if reindent := reindent_for(pairs, new):
            start = file.starts[first] - (len(file.endings[first - 1]) if leading else 0)
            end_of_text = file.starts[last] + len(_trimmed(file.lines[last]))
            end = file.starts[last + 1] if trailing else end_of_text
            yield Match(start, end, tolerance, reindent)


def reindent_for(pairs: list[tuple[str, str]], new: str) -> Reindent | None:
    """The one rule that turns each given indentation in `pairs` into the real one, if any does."""
    return _same_characters(pairs) or _tabs_and_spaces(pairs, new)


def _same_characters(pairs: list[tuple[str, str]]) -> Reindent | None:
    """Reindent by a prefix that is added to every line or taken from every line, if one fits."""
    given, real = pairs[0]
    extra = max(given, real, key=len)[: abs(len(given) - len(real))]
    if set(extra) == {"\t"} and not any("\t" in g for g, _ in pairs):
        return None  # The new text may nest with spaces, which must become tabs.
    if all(extra + g == r for g, r in pairs):
        return lambda line: extra + line
    if all(g == extra + r for g, r in pairs):
        return lambda line: line[len(extra) :] if line.startswith(extra) else None
    return None


def _tabs_and_spaces(pairs: list[tuple[str, str]], new: str) -> Reindent | None:
    """Reindent between tabs and spaces, perhaps with a shift, if some tab size fits."""
    file_has_tabs = any("\t" in real for _, real in pairs)
    if file_has_tabs == any("\t" in given for given, _ in pairs):
        return None
    spaced = [given if file_has_tabs else real for given, real in pairs]
    if file_has_tabs:
        spaced += [indent_of(line) for line in new.split("\n") if line.strip()]
    shifts = {}  # By tab size, for the sizes at which all lines are off by the same width.
    for size in (math.gcd(*map(len, spaced)), 4, 2, 8, 3):
        found = {len(real.expandtabs(size)) - len(given.expandtabs(size)) for given, real in pairs}
        if 2 <= size <= 8 and len(found) == 1:
            shifts[size] = found.pop()
    if not shifts:
        return None
    size = 4 if shifts.get(4) == 0 else next(iter(shifts))

    def reindent(line: str) -> str | None:
        width = len(indent_of(line).expandtabs(size)) + shifts[size]
        indent = "\t" * (width // size) + " " * (width % size) if file_has_tabs else " " * width
        return indent + line.lstrip(_BLANK) if width >= 0 else None

    return reindent
