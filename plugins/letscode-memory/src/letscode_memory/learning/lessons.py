"""What a run's commands teach: a variant that worked, a set-up that was needed, one test's command.

A failure explains a later success only if nothing that may have changed the code came between.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from letscode_memory.learning.command_line import Command, read_command
from letscode_memory.learning.purposes import (
    is_context,
    is_one_off,
    is_set_up,
    may_change_code,
    one_test_runner,
    only_checks,
    purpose,
    reaches_outside,
)
from letscode_memory.learning.variants import Failure, difference, essence

_FAILURES_KEPT = 6
_MAX_COMMAND_CHARS = 200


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
            return f"One test can be run by itself, as in `{self.worked}`."
        failed, reason = self.failure.command, self.failure.reason
        if essence(failed) == essence(self.worked):
            return f"`{failed}` needs `{' && '.join(self.set_up)}` first, or else it {reason}."
        remedy = " && ".join((*self.set_up, str(self.worked)))
        return f"Run `{remedy}`, not `{failed}`, which {reason}."


class Teacher:
    """Follows the steps of one run."""

    def __init__(self, steps: Iterable[Step], cwd: Path) -> None:
        self.lessons: dict[str, Lesson] = {}
        self.outcomes: dict[str, bool] = {}
        """Whether each command passed the last time that it ran, by its `essence`."""
        self._failures: list[tuple[Failure, list[str]]] = []
        """The failures since the last change, each with the set-up that has been done since."""
        self._started: dict[Command, Lesson] = {}
        """Lessons whose command started where another could not, and is yet to pass."""
        self._code_was_fixed = False
        for step in steps:
            self._follow(step, cwd)

    def _follow(self, step: Step, cwd: Path) -> None:
        command, piped, only_looks = read_command(step.line, cwd)
        if step.line and only_looks:
            return
        exit_code = step.exit_code or step.hidden_exit_code if piped else step.exit_code
        if command and exit_code is not None:
            self.outcomes[str(essence(command))] = exit_code == 0
        if command and exit_code:
            self._failed(Failure(command, exit_code, step.output))
        elif command and exit_code == 0:
            self._passed(command)
        elif not (command and only_checks(command)):
            self._code_may_have_changed()

    def _failed(self, failure: Failure) -> None:
        if may_change_code(failure.command):
            self._code_may_have_changed()
            return
        lesson = self._remedy(failure.command)
        if lesson and lesson.failure and lesson.failure.cannot_start and not failure.cannot_start:
            self._started[essence(failure.command)] = lesson
        self._failures = [*self._failures[1 - _FAILURES_KEPT :], (failure, [])]

    def _passed(self, command: Command) -> None:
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
        if all(len(str(c)) <= _MAX_COMMAND_CHARS and not is_one_off(c) for c in commands):
            self.lessons.setdefault(lesson.subject, lesson)


def _alone(command: Command) -> str:
    """Write a command so that it can stand before another, without moving that one's folder."""
    return (
        f"({command})" if any(step.startswith("cd ") for step in command.before) else str(command)
    )
