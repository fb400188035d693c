"""Whether one command does the job of another that failed, in a way that is worth knowing."""

import re
from typing import NamedTuple

from letscode_memory.learning.command_line import Command, Words, is_assignment, name_of
from letscode_memory.learning.purposes import (
    is_about_packages,
    is_context,
    is_set_up,
    may_change_code,
    purpose,
)
from letscode_memory.text.words import word_list

# The note says why in these words of ours, since an output may hold secrets or instructions.
_CANNOT_START = {
    "was not found": r"command not found|: not found$|not recognized as|executable file not found",
    "is not a task of this project": (
        r"missing script|script not found|no rule to make target|unknown (?:command|task)"
        r"|no such (?:command|task|subcommand)|does not contain recipe|command \S+ not found"
    ),
    "could not find a module": r"no module named|cannot find (?:module|package)",
    "could not find the project's files": (
        r"could not (?:find|read) .{0,40}(?:package\.json|cargo\.toml)|no makefile found"
        r"|go\.mod file not found|enoent.{0,200}package\.json"
    ),
    "refused an option": r"(?:unknown|unrecognized|unexpected|invalid) (?:option|flag|argument)",
}
_OUTPUT_CHARS = 4_000
_VERBOSITY = re.compile(
    r"-(?:[vqsx]+|r[a-zA-Z]+|count=1)|--|--(?:no-)?(?:verbose|quiet|silent|colou?r|tb|header|nocapture"
    r"|reporter|durations|maxfail|progress|debug|summary)(?:=.*)?"
    r"|\w*(?:DEBUG|VERBOSE|TRACE|LOG|LOG_LEVEL|COLOR|UNBUFFERED|SEED)=.*"
)
_EVASIONS = word_list("evasions")
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_LAUNCHER = re.compile(
    r"(?:\w+-)?run|exec|dlx|(?:np|bun|uv)x|(?:ba|z)?sh|python[\d.]*|node|tsx|ruby|yarn|pnpm|.+\.sh"
)
_TEST_NAME = re.compile(r"test|spec|::|\bnot\b", re.IGNORECASE)


class Failure(NamedTuple):
    command: Command
    exit_code: int
    output: str

    @property
    def cannot_start(self) -> str:
        """Why the command never got to its job, or an empty string if it may have."""
        ends = f"{self.output[:_OUTPUT_CHARS]}\n{self.output[-_OUTPUT_CHARS:]}"
        for reason, signs in _CANNOT_START.items():
            if re.search(signs, ends, re.IGNORECASE | re.MULTILINE):
                return reason
        return {126: "could not be run", 127: "was not found"}.get(self.exit_code, "")

    @property
    def reason(self) -> str:
        return self.cannot_start or f"failed with exit code {self.exit_code}"


def essence(command: Command) -> Command:
    """Leave out what changes only how much a command prints."""
    variables = tuple(word for word in command.variables if not _VERBOSITY.fullmatch(word))
    arguments = (word for word in command.words[1:] if not _VERBOSITY.fullmatch(word))
    return Command(command.before, variables, (command.words[0], *arguments))


def difference(failure: Failure, command: Command) -> str:
    """Say what makes `command` a remedy for the failure. Empty if it does another job, or less."""
    old, new = essence(failure.command), essence(command)
    steps = [step for step in new.before if step not in old.before]
    dropped = [step for step in old.before if step not in new.before]
    if not all(is_context(s) or is_set_up(s) for s in steps) or not all(map(is_context, dropped)):
        return ""
    variables = [word for word in new.variables if word not in old.variables]
    exported = [word for step in steps for word in step.split() if is_assignment(word)]
    if any(map(_evades, (*variables, *exported))) or may_change_code(new) > may_change_code(old):
        return ""
    if old.words == new.words:
        return " ".join([*steps, *variables])
    change = _other_launcher(failure, old, new) or _other_options(failure, old.words, new.words)
    return " ".join([*steps, *variables, change]) if change else ""


def _other_launcher(failure: Failure, old: Command, new: Command) -> str:
    """Name the new way to start the job, as in `uv run pytest`, `python3` or `make check`."""
    task = old.words[2:] if old.words[1:2] == ("-m",) else old.words
    names = [name_of(word) for word in new.words]
    if task and name_of(task[0]) in names:
        end = names.index(name_of(task[0])) + 1
        same_job = failure.cannot_start or new.words[end:] == task[1:]
        if same_job and _launches(new.words[: end - 1]) and new.words[:end] != old.words[:end]:
            return " ".join(new.words[:end])
    if old.words[1:] == new.words[1:] and _are_kin(old.program, new.program):
        return new.words[0]
    if failure.cannot_start in ("was not found", "is not a task of this project"):
        if "-".join(new.words[:2]) == old.words[0]:  # docker-compose became docker compose.
            return " ".join(new.words[:2])
        if purpose(old) == purpose(new) != "" and new.words[: len(old.words)] != old.words:
            return " ".join(new.words[:3])
    return ""


def _launches(start: Words) -> bool:
    """Say whether these words run the program that follows them."""
    is_launcher = any(_LAUNCHER.fullmatch(name_of(word)) for word in start)
    return not start or (is_launcher and not is_about_packages(start))


def _are_kin(one: str, other: str) -> bool:
    """Say whether two programs stand for each other, as `mvn` and `mvnw` do."""
    stems = {re.sub(r"[\d.]+$|w$", "", program) for program in (one, other)}
    return len(stems) == 1 or {one, other} <= _PACKAGE_MANAGERS


def _other_options(failure: Failure, old: Words, new: Words) -> str:
    """Name the options that were added or dropped, if nothing else differs."""
    added, dropped = _options_beyond(new, old), _options_beyond(old, new)
    if added is None or dropped is None or any(map(_evades, added)):
        return ""
    refused = failure.cannot_start == "refused an option"
    named = [word for word in dropped if _is_option(word)]
    if dropped and not (refused and all(w.partition("=")[0] in failure.output for w in named)):
        return ""
    values = (word.partition("=")[2] if _is_option(word) else word for word in added)
    if any(_TEST_NAME.search(value) and value not in failure.output[-400:] for value in values):
        return ""  # It picks some of the tests, unless the error itself asked for that value.
    is_asked_for = any(word.partition("=")[0] in failure.output for word in added if len(word) > 3)
    if not (purpose(failure.command) or is_asked_for or refused or "install" in old):
        return ""
    return " ".join([name_of(old[0]), *added, *(f"without {word}" for word in named)])


def _options_beyond(ours: Words, theirs: Words) -> list[str] | None:
    """List the options, and their values, that `theirs` lacks. None if it lacks anything else."""
    beyond: list[str] = []
    for previous, word in zip(("", *ours), ours, strict=False):
        if word in theirs:
            continue
        is_value = previous.startswith("-") and "=" not in previous and beyond[-1:] == [previous]
        if not (_is_option(word) or (is_value and not re.search(r"::|test.*[./]|/.*test", word))):
            return None
        beyond.append(word)
    return beyond


def _is_option(word: str) -> bool:
    return word.startswith("-") or is_assignment(word)


def _evades(word: str) -> bool:
    """Say whether an option or a variable would make a check pass by doing less of it."""
    name = re.sub(r"^-D|(?<=[a-z])(?=[A-Z])", " ", word.partition("=")[0]).lower()
    return _is_option(word) and not _EVASIONS.isdisjoint(re.findall("[a-z]+", name))
