"""Whether one command does the job of another that failed, in a way that is worth knowing."""

import difflib
import re
from typing import NamedTuple

from letscode_memory.learning.command_line import Command, Words, is_assignment, is_context, name_of
from letscode_memory.learning.purposes import (
    evades,
    is_about_packages,
    is_option,
    is_set_up,
    may_change_code,
    purpose,
)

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
_SANDBOX_REFUSAL = r"read-only file system|operation not permitted|the sandbox refused"
_FAILED_TESTS = r"^(?:FAILED|--- FAIL)|\b[1-9]\d* (?:tests? )?fail(?:ed|ing)\b"
_OUTPUT_CHARS = 4_000
_SLIP_LIKENESS = 0.8
_SHORT_FLAG = re.compile(r"-[a-zA-Z]\d*")
_VERBOSITY = re.compile(
    r"-(?:[vqsx]+|r[a-zA-Z]+|count=1)|--|--(?:no-)?(?:verbose|quiet|silent|colou?r|tb|header|nocapture"
    r"|reporter|durations|maxfail|progress|debug|summary)(?:=.*)?"
    r"|\w*(?:DEBUG|VERBOSE|TRACE|LOG|LOG_LEVEL|COLOR|UNBUFFERED|SEED)=.*"
)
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
        for reason, signs in _CANNOT_START.items():
            if self._shows(signs):
                return reason
        return {126: "could not be run", 127: "was not found"}.get(self.exit_code, "")

    @property
    def reason(self) -> str:
        return self.cannot_start or f"failed with exit code {self.exit_code}"

    @property
    def lacks_its_program(self) -> bool:
        """Whether the shell did not find the command's own program, which no edit can mend."""
        program = self.command.words[0]
        said = rf"(?<!\S){re.escape(program)}: (?:command )?not found"
        return "/" not in program and self._shows(said)

    @property
    def was_refused(self) -> bool:
        """Whether a sandbox stopped it. The way round that is not for a note to teach."""
        return self._shows(_SANDBOX_REFUSAL)

    @property
    def ran_tests(self) -> bool:
        return self._shows(_FAILED_TESTS) and not self.cannot_start

    def _shows(self, signs: str) -> bool:
        ends = f"{self.output[:_OUTPUT_CHARS]}\n{self.output[-_OUTPUT_CHARS:]}"
        return re.search(signs, ends, re.IGNORECASE | re.MULTILINE) is not None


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
    if failure.ran_tests and any(step.startswith("cd ") for step in steps):
        return ""  # Another folder has other tests.
    variables = [word for word in new.variables if word not in old.variables]
    exported = [word for step in steps for word in step.split() if is_assignment(word)]
    if any(map(evades, (*variables, *exported))) or may_change_code(new) > may_change_code(old):
        return ""
    changes = [*steps, *variables]
    if old.words != new.words:
        change = _other_launcher(failure, old, new) or _other_options(failure, old.words, new.words)
        changes = [*changes, change] if change else []
    return " ".join(changes) if changes and not _mends_a_slip(failure.command, command) else ""


def _mends_a_slip(old: Command, new: Command) -> bool:
    """Say whether a word was only misspelt, as `tset` is for `test`."""
    before, after = (set(re.findall(r"[\w-]+", str(command))) for command in (old, new))
    return any(
        sorted(wrong) == sorted(right)
        or difflib.SequenceMatcher(None, wrong, right).ratio() >= _SLIP_LIKENESS
        for wrong in before - after
        for right in after - before
        if abs(len(wrong) - len(right)) <= 1 and not _are_kin(wrong, right)
    )


def start_of(program: str, command: Command) -> Words:
    """Return the words by which a command starts a program, as in `uv run pytest` or `python3`."""
    names = [name_of(word) for word in command.words]
    if name_of(program) in names:
        end = names.index(name_of(program)) + 1
        if _launches(command.words[: end - 1]):
            return command.words[:end]
    return command.words[:1] if _are_kin(name_of(program), command.program) else ()


def _other_launcher(failure: Failure, old: Command, new: Command) -> str:
    """Name the new way to start the job, as in `uv run pytest`, `python3` or `make check`."""
    for task in (old.words[2:] if old.words[1:2] == ("-m",) else (), old.words):
        start = start_of(task[0], new) if task else ()
        if start and start != old.words[: len(start)]:
            is_same_program = name_of(start[-1]) == name_of(task[0])
            if new.words[len(start) :] == task[1:] or (is_same_program and failure.cannot_start):
                return " ".join(start)
    as_modules = [word.removesuffix(".py").replace("/", ".") for word in old.words[1:2]]
    if failure.cannot_start and new.words == (old.words[0], "-m", *as_modules, *old.words[2:]):
        return " ".join(new.words[:3])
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
    if added is None or dropped is None or any(map(evades, added)):
        return ""
    if added and all(map(_SHORT_FLAG.fullmatch, added)):
        return ""  # A letter does not say what it does, and `make -n` passes by doing nothing.
    refused = failure.cannot_start == "refused an option"
    named = [word for word in dropped if is_option(word)]
    if dropped and not (refused and all(w.partition("=")[0] in failure.output for w in named)):
        return ""
    values = (word.partition("=")[2] if is_option(word) else word for word in added)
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
        if not (is_option(word) or (is_value and not re.search(r"::|test.*[./]|/.*test", word))):
            return None
        beyond.append(word)
    return beyond
