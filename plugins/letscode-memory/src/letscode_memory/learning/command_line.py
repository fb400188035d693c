"""Reads a plain command: steps that lead to one program, and what is done with its output.

Nothing is learned from any other command, so this needs no full parser of the shell.
"""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

from letscode_memory.text.word_lists import word_list

Words = tuple[str, ...]

_MAX_CHARS = 2_000
_LOG = r"(?:/dev/null|/tmp/[\w./-]+|[\w./-]+\.log)(?![^\s;&|)])"
_HERE_DOCUMENT = re.compile(r"""\A([^\n<]*)<<-? ?['"]?(\w+)['"]?\n.*\n\2\Z""", re.DOTALL)
_PLAINER_FORMS = {
    r"(?m)^#.*\n|\\\n": " ",
    r"\$\(pwd\)": "$PWD",
    r"^\s*\(([^()]*)\)": r"\1",
    r"\|&": "|",
    rf"\| ?tee (?:-a )?{_LOG}": "| cat",
    rf"(?:(?<!\S)[\d&])?>(?:&\d|>? ?{_LOG})": " ",
}
_TOKEN = re.compile(
    r"""&&|\|\||[|;&<>()\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\|;&<>()])+|\S"""
)
_JOINTS = ("&&", "||", "|", ";", "\n")
_BEYOND_PLAIN = re.compile(r"""[&<>()'"\\]|#.*|[^']*(?:`|\$\().*""", re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_CONTEXT = re.compile(r"(?:cd|source|\.|export|set|unset|nvm use|conda activate) ")
_PREFIX = re.compile(r"^(?:env|time|timeout \d\w*) ")
_WRITING_OPTION = re.compile(r"-[a-zA-Z]?i(?:\.\w+|'')?|--in-place.*|-delete|-exec\w*|-o")
_ASIDES = ("echo", "pwd", "sleep")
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
    only_looks: bool = False
    viewers: Words = ()
    """The programs that its output is piped through."""
    prints_its_code: bool = False
    """Whether it ends in `; echo $?`, which hides the exit code and prints it instead."""


class _Step(NamedTuple):
    joint: str
    """What joins it to the step before."""
    words: list[str]


def read_command(line: str, cwd: Path) -> Reading:
    """Read a line that ran in `cwd`. Paths in that folder become relative."""
    steps = _steps(line, cwd)
    if not steps:
        return Reading(None)
    only_looks, prints_its_code = all(_only_looks(step.words) for step in steps), False
    if len(steps) > 1 and steps[-1].words[0] in _ASIDES:
        prints_its_code = steps[-1].joint in (";", "\n") and "$?" in steps[-1].words[-1]
        if prints_its_code or steps[-1].joint == "&&":
            steps.pop()
    viewers: Words = ()
    while steps[-1].joint == "|" and _only_looks(steps[-1].words):
        viewers = (steps.pop().words[0], *viewers)
    before = []
    for step, following in itertools.pairwise(steps):
        text = " ".join(step.words)
        is_aside = text in ("cd .", 'cd "."') or step.words[0] in _ASIDES
        goes_on_anyway = following.joint in (";", "\n") and (is_aside or is_context(text))
        if not (following.joint == "&&" or goes_on_anyway):
            return Reading(None, only_looks)
        before += [] if is_aside else [text]
    return Reading(_command(tuple(before), steps[-1].words), only_looks, viewers, prints_its_code)


def name_of(program: str) -> str:
    return program.rpartition("/")[2]


def is_assignment(word: str) -> bool:
    return _ASSIGNMENT.match(word) is not None


def is_context(step: str) -> bool:
    """Say whether a step only sets the folder or the environment for the next."""
    return _CONTEXT.match(step) is not None


def _steps(line: str, cwd: Path) -> list[_Step]:
    """Split a line into its simple commands. Empty if it has any other syntax."""
    line = _HERE_DOCUMENT.sub(r"\1 -c 'its code'", line.strip())
    if len(line) > _MAX_CHARS:
        return []
    here = re.escape(str(cwd))
    line = re.sub(rf"(?<![\w/.-]){here}(?:/(?=[\w.])|/?(?![\w.-]))", _relative, line)
    for form, plainer in _PLAINER_FORMS.items():
        line = re.sub(form, plainer, line)
    steps = [_Step("", [])]
    for token in _TOKEN.findall(line):
        if token not in _JOINTS:
            if _BEYOND_PLAIN.fullmatch(token):
                return []
            steps[-1].words.append(token)
        elif steps[-1].words:
            steps.append(_Step(token, []))
    return [step for step in steps if step.words]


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
