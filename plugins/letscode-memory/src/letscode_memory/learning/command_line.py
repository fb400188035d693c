"""Reads a plain command: one line of steps joined by `&&`, perhaps piped into a viewer.

Nothing is learned from any other command, so this needs no full parser of the shell.
"""

import re
from pathlib import Path
from typing import NamedTuple

from letscode_memory.text.words import word_list

Words = tuple[str, ...]

_MAX_CHARS = 2_000
_TOKEN = re.compile(
    r"""\d?>&\d|[\d&]?> ?/dev/null|&&|\|\||[|;&<>()\n]"""
    r"""|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\|;&<>()])+|\S"""
)
_DISCARDED_OUTPUT = re.compile(r"\d?>&\d|[\d&]?> ?/dev/null")
_SEPARATORS = ("&&", "||", "|", ";", "\n")
_BEYOND_PLAIN = re.compile(r"""[&<>()'"\\]|#.*|[^']*(?:`|\$\().*""", re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PREFIX = re.compile(r"^(?:env|time|timeout \d\w*) ")
_WRITING_OPTION = re.compile(r"-[a-zA-Z]?i(?:\.\w+|'')?|--in-place.*|-delete|-exec\w*|-o")
_EDITORS = ("sed", "awk", "find", "sort")
_LOOKING = word_list("looking_programs")


class Command(NamedTuple):
    """Its last step is `variables` and `words`. The steps `before` it are kept as text."""

    before: Words
    variables: Words
    words: Words

    def __str__(self) -> str:
        return " && ".join([*self.before, " ".join((*self.variables, *self.words))])

    @property
    def program(self) -> str:
        return name_of(self.words[0])


class Reading(NamedTuple):
    """What a command line is. `command` is None for one that is not plain."""

    command: Command | None
    piped: bool = False
    only_looks: bool = False


def read_command(line: str, cwd: Path) -> Reading:
    """Read a line that ran in `cwd`. Paths in that folder become relative."""
    if len(line) > _MAX_CHARS:
        return Reading(None)
    here = re.escape(str(cwd))
    line = re.sub(rf"(?<![\w/.-]){here}(?:/(?=[\w.])|/?(?![\w.-]))", _relative, line.strip())
    tokens = [t for t in _TOKEN.findall(line) if not _DISCARDED_OUTPUT.fullmatch(t)]
    if any(map(_BEYOND_PLAIN.fullmatch, (t for t in tokens if t not in _SEPARATORS))):
        return Reading(None)
    steps: list[list[str]] = [[]]
    for token in tokens:
        if token in _SEPARATORS:
            steps.append([])
        else:
            steps[-1].append(token)
    if all(_only_looks(step) for step in steps if step):
        return Reading(None, only_looks=True)
    joints, piped = [token for token in tokens if token in _SEPARATORS], False
    while joints[-1:] == ["|"] and steps[-1] and _only_looks(steps[-1]):
        del joints[-1], steps[-1]
        piped = True
    if set(joints) - {"&&"} or not all(steps):
        return Reading(None)
    before = [" ".join(step) for step in steps[:-1] if step not in (["cd", "."], ["cd", '"."'])]
    return Reading(_command(tuple(before), steps[-1]), piped)


def name_of(program: str) -> str:
    return program.rpartition("/")[2]


def is_assignment(word: str) -> bool:
    return _ASSIGNMENT.match(word) is not None


def _relative(found: re.Match[str]) -> str:
    """Write a path in the folder without the folder. A program there still needs its `./`."""
    if not found[0].endswith("/") or not re.match(r"[\w.]", found.string[found.end() :]):
        return "."
    return "./" if found.string[: found.start()].rstrip()[-1:] in ("", "&", ";") else ""


def _command(before: Words, step: list[str]) -> Command | None:
    variables = []
    while step:
        if is_assignment(step[0]):
            variables.append(step.pop(0))
        elif prefix := _PREFIX.match(" ".join(step[:3])):
            del step[: len(prefix[0].split())]
        else:
            return Command(before, tuple(variables), tuple(step))
    return None


def _only_looks(step: list[str]) -> bool:
    program = name_of(step[0])
    if program in _EDITORS and any(map(_WRITING_OPTION.fullmatch, step)):
        return False
    is_listed = step[0] in _LOOKING or "-".join([program, *step[1:2]]) in _LOOKING
    return is_listed or step[-1] in ("--version", "--help", "version")
