"""Editors want a change as the text before and after; tools report a unified diff."""

import re

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")


def hunks(diff: str) -> list[tuple[str | None, str]] | None:
    """Each hunk's old and new text; a new file has no old text. None if `diff` is not whole."""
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
            for side in sides:
                side.append(line[1:] + "\n")
        if (len(old), len(new)) != (int(match[2] or 1), int(match[3] or 1)):
            return None
        found.append((None if match[1] == "0" else "".join(old), "".join(new)))
    return found or None
