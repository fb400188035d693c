"""Finding an edit's old text although the model copied it badly, or saying what comes closest."""

import difflib
import re
from collections import Counter
from typing import NamedTuple

from letscode.core.errors import ToolError
from letscode.workspace.files.lookalikes import invisible_names
from letscode.workspace.files.matches import Lines, Match, find, splits_word

_LINE_NUMBER = re.compile(r" *(?P<number>\d{1,9})(?P<separator>\t|→|: ?| ?\| ?|$)")
_NUMBER_DRIFT = 50  # How far earlier edits may have moved a line since the model read it.
_MAX_QUOTED_LINES = 30


class Located(NamedTuple):
    """An edit's matches.

    `old` and `new` are the edit's texts, without whatever had to go for them to match.
    """

    matches: list[Match]
    old: str
    new: str


def locate(file: Lines, old: str, new: str, *, every: bool) -> Located:
    """Find `old`, even with line numbers or a last newline that the file lacks.

    Raises a `ToolError` that quotes the closest lines if there is no match.
    """
    located = _with_or_without_last_newline(file, old, new, every)
    if located.matches:
        return located
    label = _first_line_number(old)
    if label and (bare := _unnumbered(old, label)).strip():
        old = bare
        located = _with_or_without_last_newline(file, old, _unnumbered(new, label), every)
        if matches := [match for match in located.matches if _fits_label(file, match, label)]:
            return located._replace(matches=matches)
    closest = closest_lines(file, old.strip() or old, "old_string")
    raise ToolError("old_string was not found.", advice=closest)


def _with_or_without_last_newline(file: Lines, old: str, new: str, every: bool) -> Located:
    matches = find(file, old, new, every=every) if old or not file.text else []
    lacks_last_newline = bool(file.lines[-1])
    if not matches and lacks_last_newline and old.endswith("\n") and old.strip():
        old, new = old.removesuffix("\n"), new.removesuffix("\n")
        end_of_file = len(file.text.rstrip(" \t"))
        matches = [match for match in find(file, old, new, every=every) if match.end >= end_of_file]
    return Located(matches, old, new)


def _first_line_number(text: str) -> re.Match[str] | None:
    """Find the first number that has a separator, if every line has one and they count up."""
    lines = text.removesuffix("\n").split("\n")
    labels = [label for label in map(_LINE_NUMBER.match, lines) if label]
    first_numbers = {int(label["number"]) - row for row, label in enumerate(labels)}
    if len(labels) < len(lines) or len(first_numbers) > 1:
        return None
    return next((label for label in labels if label["separator"]), labels[0])


def _unnumbered(text: str, label: re.Match[str]) -> str:
    """Strip the line numbers that are written like `label` and lie near it. Others are content."""
    lines = text.split("\n")
    numbered = {row: found for row, found in enumerate(map(_LINE_NUMBER.match, lines)) if found}
    if _style(label) not in map(_style, numbered.values()):
        return text
    for row, found in numbered.items():
        drift = abs(int(found["number"]) - int(label["number"]) - row)
        if drift <= len(lines) + _NUMBER_DRIFT and _style(found) in (_style(label), ""):
            lines[row] = lines[row][found.end() :]
    return "\n".join(lines)


def _style(label: re.Match[str]) -> str:
    return label["separator"].strip(" ")


def _fits_label(file: Lines, match: Match, label: re.Match[str]) -> bool:
    row = file.row_at(match.start)
    # `404: x` may well be code, so a colon or a bar counts only near the true line number.
    written_as_by_read = label["separator"] in ("\t", "→", "")
    near = abs(row + 1 - int(label["number"])) <= _NUMBER_DRIFT
    text_before = file.text[file.starts[row] : match.start]
    starts_line = not text_before.strip() or file.text[match.start] in "\r\n"
    return (written_as_by_read or near) and starts_line and not splits_word(file.text, match.end)


def closest_lines(file: Lines, old: str, name: str) -> str:
    """Quote the lines that are most like `old`, which the model knows as `name`."""
    wanted = old.strip("\n").split("\n")[:_MAX_QUOTED_LINES]
    best = _closest_row(file.lines, wanted)
    if best is None:
        return "Nothing in the file is like it; read the file again."
    rows = range(max(best - 1, 0), min(best + len(wanted) + 1, len(file.lines)))
    report = ["The closest lines are:", *(f"{row + 1}\t{file.lines[row][:300]}" for row in rows)]
    if names := invisible_names("".join(file.lines[row][:2000] for row in rows)):
        report.append(f"They hold {', '.join(names[:5])}.")
    if names := invisible_names(old):
        report.append(f"{name} holds {', '.join(names[:5])}.")
    return "\n".join(report)


def _closest_row(lines: list[str], wanted: list[str]) -> int | None:
    """Where the stretch starts that shares the most words with `wanted`. Rare words count more."""
    words = set(re.findall(r"\w+", "\n".join(wanted)))
    shared = [words.intersection(re.findall(r"\w+", line[:2000])) for line in lines]
    counts = Counter(word for found in shared for word in found)
    bodies = {line.strip() for line in wanted}
    scores = [
        sum(1 / counts[word] for word in found) * (2 if line.strip() in bodies else 1)
        for found, line in zip(shared, lines, strict=True)
    ]
    if not any(scores):
        similar = difflib.get_close_matches(wanted[0][:200], lines[:5000], n=1, cutoff=0.5)
        if not similar:
            return None
        scores[lines.index(similar[0])] = 1
    return max(range(len(scores)), key=lambda row: sum(scores[row : row + len(wanted)]))
