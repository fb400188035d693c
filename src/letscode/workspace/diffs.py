"""Unified diffs for people to read."""

import difflib
import re
from collections.abc import Sequence

from letscode.core.text import cut_middle
from letscode.workspace.textfile import readable

_CONTEXT = 3
_MAX_COMPARED_LINES = 4_000  # difflib takes quadratic time.
_MAX_CHARS = 200_000


def unified_diff(name: str, before: bytes | None, after: bytes) -> str:
    """`before` is None for a new file."""
    old, new = _lines(before or b""), _lines(after)
    if old is None or new is None:
        return f"Binary file {name} differs\n"
    start = max(common_length(old, new) - _CONTEXT, 0)
    old, new = old[start:], new[start:]
    if (same_end := common_length(old[::-1], new[::-1]) - _CONTEXT) > 0:
        old, new = old[:-same_end], new[:-same_end]
    lines = [f"--- {'/dev/null' if before is None else 'a/' + name}\n", f"+++ b/{name}\n"]
    for old_start, new_start, body in _hunks(old, new):
        removed, added = (sum(line[0] != other for line in body) for other in "+-")
        first, new_first = start + old_start + bool(removed), start + new_start + bool(added)
        lines.append(f"@@ -{first},{removed} +{new_first},{added} @@\n")
        lines += (s if s.endswith("\n") else s + "\n\\ No newline at end of file\n" for s in body)
    return cut_middle("".join(lines), _MAX_CHARS) if len(lines) > 2 or before is None else ""


def _lines(data: bytes) -> list[str] | None:
    text = readable(data)
    return None if text is None else re.findall(r"[^\n]*\n|[^\n]+", text)


def common_length(old: Sequence[str], new: Sequence[str]) -> int:
    """How far the two start alike."""
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _hunks(old: list[str], new: list[str]) -> list[tuple[int, int, list[str]]]:
    if min(len(old), len(new)) > _MAX_COMPARED_LINES:
        if len(old) != len(new):
            return [(0, 0, [*("-" + line for line in old), *("+" + line for line in new)])]
        pairs = enumerate(zip(old, new, strict=True))
        return [(n, n, ["-" + a, "+" + b]) for n, (a, b) in pairs if a != b]
    hunks = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        body: list[str] = []
        for kind, start, stop, new_start, new_stop in group:
            body += ((" " if kind == "equal" else "-") + line for line in old[start:stop])
            body += ("+" + line for line in new[new_start:new_stop] if kind != "equal")
        hunks.append((group[0][1], group[0][3], body))
    return hunks
