"""A unified diff, read into files and numbered lines."""

import re
from typing import NamedTuple

from msgspec import Struct

from letscode.frontends.shared.style import visible

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_INDEX = re.compile(r"index [0-9a-f]+\.\.[0-9a-f]+(?: \d+)?|(?:new|deleted) file mode 100644")
_NO_FILE = "/dev/null"


class Line(NamedTuple):
    """`sign` is "+", "-" or " ", "@" between two hunks, or empty for any other text."""

    sign: str
    text: str
    number: int | None = None


class File(Struct):
    """The changes to one file. Without a `name`, it is text that stands between two files."""

    name: str = ""
    note: str = ""
    lines: list[Line] = []

    @property
    def changes(self) -> list[Line]:
        return [line for line in self.lines if line.sign in ("+", "-")]


def files_of(diff: str) -> list[File]:
    """Read a diff. Whatever is not part of one is kept as text, since it may be under review."""
    texts = visible(diff).removesuffix("\n").split("\n")
    files, at = [File()], 0
    while at < len(texts):
        text, following = texts[at], texts[at + 1] if at + 1 < len(texts) else ""
        if text.startswith("--- ") and following.startswith("+++ "):
            file = _file(text[4:], following[4:])
            _drop_git_header(files[-1].lines, file.name)
            files.append(file)
            at += 2
        elif hunk := _HUNK.match(text):
            at = _read_hunk(hunk, texts, at + 1, files[-1].lines)
        else:
            sign = text[:1] if text[:1] in ("+", "-") else ""
            if files[-1].name and not (sign or text.startswith((" ", "@", "\\"))):
                files.append(File())
            files[-1].lines.append(Line(sign, text[len(sign) :]))
            at += 1
    return [file for file in files if file.name or file.lines]


def changes_of(diff: str) -> list[str]:
    """Return the added and removed lines."""
    return [line.sign + line.text for file in files_of(diff) for line in file.changes]


def counts(changes: list[str]) -> str:
    """Count added and removed lines, as in "+3 -1"."""
    added = sum(change[0] == "+" for change in changes)
    return f"+{added} -{len(changes) - added}"


def _file(old: str, new: str) -> File:
    old, new = old.removeprefix("a/").rstrip("\t"), new.removeprefix("b/").rstrip("\t")
    if old == _NO_FILE:
        return File(new, "new")
    if new == _NO_FILE:
        return File(old, "deleted")
    return File(new, "" if old == new else f"was {old}")


def _drop_git_header(lines: list[Line], name: str) -> None:
    def is_header(text: str) -> bool:
        return text == f"diff --git a/{name} b/{name}" or bool(_INDEX.fullmatch(text))

    while lines and not lines[-1].sign and is_header(lines[-1].text):
        lines.pop()


def _read_hunk(hunk: re.Match[str], texts: list[str], at: int, lines: list[Line]) -> int:
    """Add as many lines as the hunk announces, since one may look like a header. Say where next."""
    old, new = int(hunk[1]), int(hunk[3])
    old_end, new_end = old + int(hunk[2] or 1), new + int(hunk[4] or 1)
    if lines and lines[-1].number is not None:
        lines.append(Line("@", ""))
    while at < len(texts) and (old < old_end or new < new_end):
        sign, text = texts[at][:1] or " ", texts[at][1:]
        if sign == "\\":
            lines.append(Line("", texts[at]))
        elif sign in "+- ":
            lines.append(Line(sign, text, old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            break
        at += 1
    return at
