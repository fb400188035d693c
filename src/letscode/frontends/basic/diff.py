"""Unified diffs in colour."""

import re

from letscode.frontends.basic.style import visible

_FILE_HEADER = re.compile(r"^--- .*\n\+\+\+ .*\n(?=@@)", re.MULTILINE)
_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}


def diff_rows(diff: str, *, named: bool = True) -> list[tuple[str, str]]:
    """Each line and its style. Without `named`, the header of a single file is left out."""
    rows: list[tuple[str, str]] = []
    text = visible(diff)
    headers = _FILE_HEADER.findall(text)
    for header, body in zip(["", *headers], _FILE_HEADER.split(text), strict=True):
        if named or len(headers) > 1:
            rows += [(line, "bold") for line in header.split("\n") if line]
        if body:
            lines = body.removesuffix("\n").split("\n")
            rows += [(line, _STYLES.get(line[:1], "")) for line in lines]
    return rows


def changes_of(diff: str) -> list[str]:
    """The added and removed lines."""
    return [line for line, style in diff_rows(diff) if style in ("green", "red")]
