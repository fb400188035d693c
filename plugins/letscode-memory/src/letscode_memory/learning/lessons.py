"""What a run's commands teach: a variant that worked, a set-up that was needed, one test's command.

A failure explains a later success only if nothing that may have changed the code came between.
The rules would rather miss a lesson than teach a wrong one.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from letscode_memory.learning.command_line import Command, Reading, is_context, read_command
from letscode_memory.learning.purposes import (
    is_one_off,
    is_set_up,
    may_change_code,
    one_test_runner,
    only_checks,
    purpose,
    reaches_outside,
)
from letscode_memory.learning.variants import Failure, difference, essence, start_of

_FAILURES_KEPT = 6
_MAX_COMMAND_CHARS = 200
_INSTALLS = re.compile(r"\b(?:install|add|sync)\b")
_LAST_NUMBER = re.compile(r"(\d+)[^\d\n]*\s*\Z")
_PROSE = re.compile(r"""(["'])[^"']*?(?:[^\W\d]{2,}\W? (?:\w )?){3}[^\W\d][^"']*\1""")


class Step(NamedTuple):
    """A command and its end. The default stands for anything else that may have changed a file."""

    line: str = ""
    exit_code: int | None = None
    hidden_exit_code: int | None = None
    output: str = ""


class Lesson(NamedTuple):
    """`subject` is the same for all lessons that teach the same thing."""

    subject: str
    worked: Command
    set_up: tuple[str, ...] = ()
    failure: Failure | None = None

    @property
    def text(self) -> str:
        if not self.failure:
            example = _PROSE.sub('"NAME"', str(self.worked))
            return f"One test can be run by itself, as in `{example}`."
        failed, reason = self.failure.command, self.failure.reason
        if essence(failed) == essence(self.worked):
            return f"`{failed}` needs `{' && '.join(self.set_up)}` first, or else it {reason}."
        remedy = " && ".join((*self.set_up, str(self.worked)))
        return f"Run `{remedy}`, not `{failed}`, which {reason}."


class Teacher:
    """Follows the steps of one run."""

    def __init__(self, steps: Iterable[Step], cwd: Path) -> None:
        self.lessons: dict[str, Lesson] = {}
        self.outcomes: dict[Command, bool] = {}
        """Whether each command passed the last time that it ran, by its `essence`."""
        self._failures: list[tuple[Failure, list[str]]] = []
        """The failures since the last change, each with the set-up that has been done since."""
        self._started: dict[Command, Lesson] = {}
        """Lessons whose command started where another could not, and is yet to pass."""
        self._missing: dict[str, Failure] = {}
        """The programs that were not found, since the last time that something was installed."""
        self._ever_passed: set[Command] = set()
        self._code_was_fixed = False
        for step in steps:
            self._follow(step, cwd)
        self.lessons = {key: one for key, one in self.lessons.items() if self._holds(one)}

    def outcome(self, command: Command) -> bool | None:
        """Say whether a command passed the last time. None if this run does not tell."""
        known = self.outcomes.get(essence(command))
        is_bare = not (command.before or command.variables)
        return False if known is None and is_bare and command.words[0] in self._missing else known

    def _holds(self, lesson: Lesson) -> bool:
        """Say whether a lesson's remedy still works, and its failure never passed without it."""
        passed_as_it_is = lesson.failure and essence(lesson.failure.command) in self._ever_passed
        is_needless = passed_as_it_is and not lesson.set_up
        return self.outcome(lesson.worked) is not False and not is_needless

    def _follow(self, step: Step, cwd: Path) -> None:
        reading = read_command(step.line, cwd)
        command, exit_code = reading.command, _exit_code(step, reading)
        if not reading.only_looks:
            self._weigh(command, exit_code, step.output)
            if _INSTALLS.search(step.line):
                self._missing.clear()
        if command and exit_code == 0:
            self._find_missing(command)
        elif command and exit_code and Failure(command, exit_code, step.output).lacks_its_program:
            program = Command((), (), command.words[:1])
            self._missing[command.program] = Failure(program, exit_code, step.output)

    def _weigh(self, command: Command | None, exit_code: int | None, output: str) -> None:
        if command is None or exit_code is None:
            if not (command and only_checks(command)):
                self._code_may_have_changed()
        elif exit_code == 0:
            self._passed(command)
        else:
            self._failed(Failure(command, exit_code, output))

    def _find_missing(self, command: Command) -> None:
        """Learn how a missing program is started, whatever it is given to do this time."""
        for program, failure in list(self._missing.items()):
            if start := start_of(program, command):
                del self._missing[program]
                is_taught = any(lesson.worked == command for lesson in self.lessons.values())
                if start != (program,) and not is_taught and all(map(is_context, command.before)):
                    worked = Command(command.before, (), start)
                    self._teach(Lesson(f"variant: {' '.join(start)}", worked, (), failure))

    def _failed(self, failure: Failure) -> None:
        if failure.was_refused:
            self._failures.clear()
            return
        self.outcomes[essence(failure.command)] = False
        if may_change_code(failure.command) or is_one_off(failure.command):
            self._code_may_have_changed()
            return
        lesson = self._remedy(failure.command)
        if lesson and lesson.failure and lesson.failure.cannot_start and not failure.cannot_start:
            self._started[essence(failure.command)] = lesson
        self._failures = [*self._failures[1 - _FAILURES_KEPT :], (failure, [])]

    def _passed(self, command: Command) -> None:
        self.outcomes[essence(command)] = True
        self._ever_passed.add(essence(command))
        if lesson := self._started.pop(essence(command), None) or self._remedy(command):
            self._teach(lesson)
            self._failures.clear()
            return
        if not self._code_was_fixed and (runner := one_test_runner(essence(command))):
            self._teach(Lesson(f"one test: {runner}", command))
        self._failures = [f for f in self._failures if essence(f[0].command) != essence(command)]
        steps = [step for step in str(command).split(" && ") if not is_context(step)]
        if steps and all(map(is_set_up, steps)) and not reaches_outside(command):
            for _, set_up in self._failures:
                set_up += [] if str(command) in set_up else [_alone(command)]
        elif not only_checks(command):
            self._code_may_have_changed()

    def _code_may_have_changed(self) -> None:
        self._code_was_fixed |= any(purpose(f.command) == "test" for f, _ in self._failures)
        self._failures.clear()

    def _remedy(self, command: Command) -> Lesson | None:
        """Find the failure that this command, or the set-up since, is the answer to."""
        # If this very command failed too, then it was not the variant that helped.
        for failure, set_up in reversed(self._failures):
            if essence(failure.command) == essence(command):
                lesson = Lesson(f"set-up: {set_up}", command, tuple(set_up), failure)
                return lesson if set_up else None
        for failure, set_up in self._failures:
            if change := difference(failure, command):
                return Lesson(f"variant: {change}", command, tuple(set_up), failure)
        return None

    def _teach(self, lesson: Lesson) -> None:
        commands = [lesson.worked, *([lesson.failure.command] if lesson.failure else [])]
        is_fit = all(len(str(c)) <= _MAX_COMMAND_CHARS and not is_one_off(c) for c in commands)
        # A sentence in a command may have been dictated by a file or an output.
        if is_fit and not _PROSE.search(lesson.text):
            self.lessons.setdefault(lesson.subject, lesson)


def _exit_code(step: Step, reading: Reading) -> int | None:
    """Find the code of the command itself, behind what was done with its output."""
    if not reading.viewers:
        if reading.prints_its_code and step.exit_code == 0:
            printed = _LAST_NUMBER.search(step.output[-100:])
            return int(printed[1]) if printed else None
        return step.exit_code
    # A search in mid-pipe that finds nothing also ends with 1.
    may_be_a_search = step.hidden_exit_code == 1 and {"grep", "rg"} & set(reading.viewers[:-1])
    return None if may_be_a_search or step.exit_code is None else step.hidden_exit_code


def _alone(command: Command) -> str:
    """Write a command so that it can stand before another, without moving that one's folder."""
    moves = any(step.startswith("cd ") for step in command.before)
    return f"({command})" if moves else str(command)
