"""Editors want a change as the text before and after; tools report a unified diff."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE = re.compile(r"^--- a?/.*\n\+\+\+ (?:b/)?(.*)\n(?=@@ )", re.MULTILINE)
_GAP = "⋯\n"


class Change(NamedTuple):
    """The changed regions of one file, with a mark between them. A new file has no `old`."""

    path: str
    old: str | None
    new: str


def changes(diff: str, paths: Sequence[str]) -> list[Change] | None:
    """Find the change to each file in `paths`. None if these would leave out a part of `diff`."""
    sections = {paths[0]: diff} if len(paths) == 1 else _sections(diff, paths)
    found = []
    for path, section in sections.items():
        if not (regions := hunks(section)):
            return None
        is_new = all(old is None for old, _ in regions)
        old = None if is_new else _GAP.join(old or "" for old, _ in regions)
        found.append(Change(path, old, _GAP.join(new for _, new in regions)))
    return found or None


def _sections(diff: str, paths: Sequence[str]) -> dict[str, str]:
    """Split a diff by file. It names each from the working folder, so by its path's end."""
    before, *pieces = _FILE.split(diff)
    if before.strip():
        return {}
    sections = {}
    for name, section in zip(pieces[::2], pieces[1::2], strict=True):
        fitting = [path for path in paths if path == name or path.endswith(f"/{name}")]
        if not fitting:
            return {}
        sections[min(fitting, key=len)] = section
    return sections


def hunks(diff: str) -> list[tuple[str | None, str]] | None:
    """Return each hunk's old and new text, or None if `diff` is not whole.

    A new file has no old text.
    """
    found: list[tuple[str | None, str]] = []
    for block in re.split(r"(?m)^(?=@@ )", diff)[1:]:
        header, *lines = block.removesuffix("\n").split("\n")
        if not (match := _HUNK.match(header)):
            return None
        old: list[str] = []
        new: list[str] = []
        sides: tuple[list[str], ...] = ()
        for line in lines:
            if line.startswith("\\"):  # "\ No newline at end of file"
                for side in sides:
                    side[-1] = side[-1].removesuffix("\n")
                continue
            sides = {"-": (old,), "+": (new,), " ": (old, new)}.get(line[:1], ())
            if line and not sides:  # Such as "Binary file x differs".
                return None
            for side in sides:
                side.append(line[1:] + "\n")
        if (len(old), len(new)) != (int(match[2] or 1), int(match[3] or 1)):
            return None
        found.append((None if match[1] == "0" else "".join(old), "".join(new)))
    return found or None
