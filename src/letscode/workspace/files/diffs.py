"""Unified diffs for people to read."""

import difflib
import io
from collections import Counter
from collections.abc import Sequence

from letscode.util.text import cut_middle
from letscode.workspace.files.textfile import readable_text

_CONTEXT = 3
_MAX_COMPARED_PAIRS = 40_000  # difflib takes quadratic time, or worse.
# How many lines must agree to anchor a match, and whether they must occur only once in each file.
# Lines that recur, as in a lock file, would pair a new entry with one that only looks like it.
_ANCHORS = ((3, True), (3, False), (1, False))
_MAX_CHARS = 200_000
_NO_NEWLINE = "\n\\ No newline at end of file\n"


def unified_diff(name: str, before: bytes | None, after: bytes | None) -> str:
    """The change to a file as a unified diff. None stands for a file that does not exist."""
    old, new = _lines(before or b""), _lines(after or b"")
    if old is None or new is None:
        return f"Binary file {name} differs\n"
    if old == new and None not in (before, after):
        return ""
    start = max(common_length(old, new) - _CONTEXT, 0)
    old, new = old[start:], new[start:]
    if (same_end := common_length(old[::-1], new[::-1]) - _CONTEXT) > 0:
        old, new = old[:-same_end], new[:-same_end]
    old_name, new_name = (name, name) if name.startswith("/") else (f"a/{name}", f"b/{name}")
    lines = [
        f"--- {'/dev/null' if before is None else old_name}\n",
        f"+++ {'/dev/null' if after is None else new_name}\n",
    ]
    for old_start, new_start, body in _hunks(old, new):
        old_range = _line_range(start + old_start, sum(line[0] != "+" for line in body))
        new_range = _line_range(start + new_start, sum(line[0] != "-" for line in body))
        lines.append(f"@@ -{old_range} +{new_range} @@\n")
        lines += (line if line.endswith("\n") else line + _NO_NEWLINE for line in body)
    return cut_middle("".join(lines), _MAX_CHARS)


def _line_range(lines_before: int, count: int) -> str:
    """A hunk's start and length. An empty range is named by the line before it."""
    return f"{lines_before + 1 if count else lines_before},{count}"


def _lines(data: bytes) -> list[str] | None:
    text = readable_text(data)
    return None if text is None else whole_lines(text)


def whole_lines(text: str) -> list[str]:
    """Split after each newline. `str.splitlines` would also split at a form feed or a lone CR."""
    return io.StringIO(text, newline="\n").readlines()


def common_length(old: Sequence[str], new: Sequence[str]) -> int:
    """How far the two start alike."""
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _hunks(old: list[str], new: list[str]) -> list[tuple[int, int, list[str]]]:
    hunks = []
    for group in _LineMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        body: list[str] = []
        for kind, start, stop, new_start, new_stop in group:
            body += ((" " if kind == "equal" else "-") + line for line in old[start:stop])
            body += ("+" + line for line in new[new_start:new_stop] if kind != "equal")
        hunks.append((group[0][1], group[0][3], body))
    return hunks


def changed_blocks(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    """For each place where two lists of lines differ, those that go and those that come."""
    return [(old[gone], new[come]) for gone, come in changed_spans(old, new)]


def changed_spans(old: list[str], new: list[str]) -> list[tuple[slice, slice]]:
    """The places where two lists of lines differ, as a slice of each."""
    return [
        (slice(start, stop), slice(new_start, new_stop))
        for kind, start, stop, new_start, new_stop in _LineMatcher(old, new).get_opcodes()
        if kind != "equal"
    ]


class _LineMatcher(difflib.SequenceMatcher[str]):
    """Matches lines in linear time, by giving difflib only what lies between agreeing stretches."""

    def __init__(self, old: list[str], new: list[str], level: int = 0) -> None:
        super().__init__()
        self._old, self._new, self._level = old, new, level

    def get_matching_blocks(self) -> list[difflib.Match]:
        old, new = self._old, self._new
        blocks: list[difflib.Match] = []
        length, must_be_unique = _ANCHORS[self._level]
        recurring = _recurring(old, length) | _recurring(new, length) if must_be_unique else set()
        at = new_at = 0
        while at < len(old) and new_at < len(new):
            start, new_start = _next_agreement(old, new, at, new_at, length, recurring)
            found = self._between(old[at:start], new[new_at:new_start])
            blocks += (difflib.Match(at + a, new_at + b, size) for a, b, size in found)
            at, new_at = start, new_start
            while at < len(old) and new_at < len(new) and old[at] == new[new_at]:
                at, new_at = at + 1, new_at + 1
            if at > start:
                blocks.append(difflib.Match(start, new_start, at - start))
        return [*blocks, difflib.Match(len(old), len(new), 0)]

    def _between(self, old: list[str], new: list[str]) -> list[difflib.Match]:
        if self._level == len(_ANCHORS) - 1 or not (old and new):
            return []
        if len(old) * len(new) > _MAX_COMPARED_PAIRS:
            return _LineMatcher(old, new, self._level + 1).get_matching_blocks()[:-1]
        return difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()[:-1]


def _recurring(lines: list[str], length: int) -> set[tuple[str, ...]]:
    counts = Counter(tuple(lines[at : at + length]) for at in range(len(lines)))
    return {stretch for stretch, count in counts.items() if count > 1}


def _next_agreement(
    old: list[str], new: list[str], at: int, new_at: int, length: int, but: set[tuple[str, ...]]
) -> tuple[int, int]:
    """The nearest places from which `length` lines are the same, or else the two ends."""
    in_old: dict[tuple[str, ...], int] = {}
    in_new: dict[tuple[str, ...], int] = {}
    for step in range(max(len(old) - at, len(new) - new_at)):
        old_lines = tuple(old[at + step : at + step + length])
        new_lines = tuple(new[new_at + step : new_at + step + length])
        in_old.setdefault(old_lines, at + step)
        in_new.setdefault(new_lines, new_at + step)
        for lines in (old_lines, new_lines):
            if lines and lines in in_old and lines in in_new and lines not in but:
                return in_old[lines], in_new[lines]
    return len(old), len(new)
