"""The words in which the added lines of a diff differ from the removed ones."""

import itertools
import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"[^\W\u2e80-\uffff]+|[ \t]+|.", re.DOTALL)  # In CJK, each character is one.
_MAX_COMPARED_CHARS = 1_000
_MAX_PAIRS_OF_WORDS = 500_000  # difflib may compare every old word with every new one.
_LEAST_IN_COMMON = 0.4


def changed_words(lines: Sequence[str]) -> dict[int, list[tuple[int, int]]]:
    """Find the start and end of each changed word in a unified diff's lines, by line index.

    A line that was rewritten altogether has none, and neither has the rest of a huge diff.
    """
    import difflib

    marks: dict[int, list[tuple[int, int]]] = {}
    compared = 0
    for removed, added in _replacements(lines):
        size = sum(len(lines[number]) for number in (*removed, *added))
        if size > _MAX_COMPARED_CHARS:
            continue
        old, new = (
            [(number, word) for number in side for word in _WORD.finditer(lines[number], 1)]
            for side in (removed, added)
        )
        if (compared := compared + len(old) * len(new)) > _MAX_PAIRS_OF_WORDS:
            break
        matcher = difflib.SequenceMatcher(None, [w[0] for _, w in old], [w[0] for _, w in new])
        changed = [
            word
            for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
            if tag != "equal"
            for word in (*old[old_start:old_end], *new[new_start:new_end])
        ]
        if _letters(changed) > _letters(old + new) * (1 - _LEAST_IN_COMMON):
            continue
        for number, word in changed:
            spans = marks.setdefault(number, [])
            start = spans.pop()[0] if spans and spans[-1][1] == word.start() else word.start()
            spans.append((start, word.end()))
    return marks


def _letters(words: list[tuple[int, re.Match[str]]]) -> int:
    return sum(len(word[0].strip()) for _, word in words)


def _replacements(lines: Sequence[str]) -> Iterator[tuple[list[int], list[int]]]:
    """Pair removed lines with those that took their place: one by one, if they are as many."""
    numbers = (number for number, line in enumerate(lines) if not line.startswith("\\"))
    runs = [(sign, list(run)) for sign, run in itertools.groupby(numbers, lambda n: lines[n][:1])]
    for (first, removed), (second, added) in itertools.pairwise(runs):
        is_header = lines[removed[-1]].startswith("--- ") and lines[added[0]].startswith("+++ ")
        if (first, second) != ("-", "+") or is_header:
            continue
        if len(removed) == len(added):
            yield from (([old], [new]) for old, new in zip(removed, added, strict=True))
        else:
            yield removed, added
