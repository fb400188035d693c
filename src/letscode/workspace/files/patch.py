"""The patch format that OpenAI's models are trained on, from `*** Begin Patch` to its end."""

import re
from typing import Literal, cast

from msgspec import Struct

from letscode.core.errors import ToolError
from letscode.util.text import one_line

BEGIN, END = "*** Begin Patch", "*** End Patch"
Action = Literal["Add", "Update", "Delete"]

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*)")
_MOVE = re.compile(r"\*\*\* Move to: *(\S.*)")
_RESUME = re.compile(r"\*\*\* Resume: *(\S+)")
_LINE_RANGES = re.compile(r"-\d+(?:,\d+)? \+\d+(?:,\d+)? @@")
_WRAPPING = re.compile(r"\s*(?:```\w*|(?:apply_patch *)?<<-? *\S+|EOF|PATCH)?\s*")
_FORM = (
    f"A patch is `{BEGIN}`; then sections that start with `*** Add File: PATH`, "
    f"`*** Update File: PATH` or `*** Delete File: PATH`; then `{END}`."
)


class Hunk(Struct):
    """Lines that each start with a space, `-` or `+`, to be found after the lines in `anchors`."""

    anchors: list[str] = []
    lines: list[str] = []
    at_end: bool = False

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]


class Section(Struct):
    """What a patch does to one file."""

    action: Action
    path: str
    move_to: str | None = None
    hunks: list[Hunk] = []

    @property
    def content(self) -> str:
        """The text of a file that is added."""
        return "".join(f"{line}\n" for hunk in self.hunks for line in hunk.new)


class Patch(Struct):
    """A parsed patch. `resume` is our addition, which names the rest of one that failed."""

    sections: list[Section] = []
    resume: str = ""


def parse_patch(text: str) -> Patch:
    """Read a patch, or raise a `ToolError` that names the faulty line."""
    patch = Patch()
    for line in _body(text):
        # An indented marker within a hunk is a line of the file.
        in_hunk = bool(patch.sections and patch.sections[-1].hunks)
        marker = line.rstrip() if in_hunk else line.strip()
        if header := _HEADER.fullmatch(marker):
            patch.sections.append(Section(cast(Action, header[1]), header[2]))
        elif resume := _RESUME.fullmatch(marker):
            patch.resume = resume[1]
        elif marker in (BEGIN, END):
            continue  # Several patches in a row are one.
        elif patch.sections:
            _add_line(patch.sections[-1], line)
        elif marker:
            raise ToolError(f"`{one_line(line, 80)}` starts no section.", advice=_FORM)
    for section in patch.sections:
        _finish(section)
    if not (patch.sections or patch.resume):
        raise ToolError("The patch is empty.", advice=_FORM)
    return patch


def _body(text: str) -> list[str]:
    lines = text.replace("\r\n", "\n").split("\n")
    while lines and _WRAPPING.fullmatch(lines[-1]):
        lines.pop()
    start = next((n for n, line in enumerate(lines) if not _WRAPPING.fullmatch(line)), 0)
    if not lines or not _is(BEGIN, lines[start]):
        raise ToolError(f"The first line is not `{BEGIN}`.", advice=_FORM)
    if not _is(END, lines[-1]):
        raise ToolError(f"The last line is not `{END}`, so the patch may be cut short.")
    return lines[start + 1 : -1]


def _is(marker: str, line: str) -> bool:
    return line.strip().removesuffix(" ***") == marker


def _add_line(section: Section, line: str) -> None:
    hunks = section.hunks
    if section.action == "Update" and (move := _MOVE.fullmatch(line.rstrip())):
        section.move_to = move[1]
    elif section.action == "Update" and line.startswith("@@"):
        if len(hunks) == 1 and _are_headers_of_a_diff(hunks[0]):
            hunks.clear()
        if not hunks or hunks[-1].lines:
            hunks.append(Hunk())
        if anchor := _LINE_RANGES.sub("", line[2:], 1).removesuffix("@@").strip():
            hunks[-1].anchors.append(anchor)
    elif hunks and line.rstrip() == "*** End of File":
        hunks[-1].at_end = True
    elif line.startswith("\\ No newline") or not (line or hunks):
        return
    elif line[:1] in {"Add": "+", "Update": " +-", "Delete": "-"}[section.action]:
        if not hunks:
            hunks.append(Hunk())
        hunks[-1].lines.append(line)
    else:
        signs = "a space, - or +" if section.action == "Update" else "+, in a file that is added"
        raise ToolError(f"{section.path}: `{one_line(line, 80)}` must start with {signs}.")


def _are_headers_of_a_diff(hunk: Hunk) -> bool:
    """Whether the lines are `--- a/PATH` and `+++ b/PATH`, which some models add from habit."""
    if hunk.anchors or [line[:4] for line in hunk.lines] != ["--- ", "+++ "]:
        return False
    return hunk.lines[0][4:].removeprefix("a/") == hunk.lines[1][4:].removeprefix("b/")


def _finish(section: Section) -> None:
    """Settle the empty lines: those after a hunk only set it apart, and others lack their sign."""
    for hunk in section.hunks:
        while hunk.lines and not hunk.lines[-1]:
            hunk.lines.pop()
        hunk.lines = [line or " " for line in hunk.lines]
    section.hunks = [hunk for hunk in section.hunks if hunk.lines]
    if section.action == "Update" and not (section.hunks or section.move_to):
        raise ToolError(f"The section for {section.path} has no lines to change.")
