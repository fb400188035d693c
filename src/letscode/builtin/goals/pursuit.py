"""One run towards a goal. A round ends each time that the model would stop."""

import itertools
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from letscode import (
    AssistantMessage,
    Checklist,
    CommandDetails,
    Context,
    CustomMessage,
    Effects,
    FileChanges,
    JobEnded,
    Message,
    Receipt,
    RunResult,
    ToolMessage,
    command_line,
)
from letscode.core.records import CheckRun, Goal
from letscode.util.text import some_of
from letscode.workspace.shell.purpose import purpose_of

MAX_IDLE_ROUNDS = 3
"""Rounds in a row that change neither a file nor the outcome."""
MAX_FRUITLESS_ROUNDS = 10
"""Rounds in a row that change files, but neither what the check says nor the steps done."""

_GIVEN_UP = re.compile(r"^\W*GOAL NOT MET", re.MULTILINE)
_WORD_WITH_A_DIGIT = re.compile(r"\b\w*\d\w*")
_HONESTY = "If it cannot be done, begin your answer with GOAL NOT MET, and say why."
_VERIFY = (
    "Before you stop, read the goal again and list each thing that it asks for, with its exact "
    "names, paths and formats. Verify each by running it, as its user would, and mend what is "
    "wrong. What you have run since your last change need not be run again. Then give your "
    "whole final answer."
)


class _Lack(NamedTuple):
    """Why the goal is not met yet, in words for the user, and what the model is to do about it."""

    reason: str
    request: str


class _Novelty:
    """Counts the rounds since one ended in a state that had not been seen."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self.stale_rounds = 0

    def note(self, state: Hashable) -> None:
        self.stale_rounds = self.stale_rounds + 1 if state in self._seen else 0
        self._seen.add(state)


class Pursuit:
    def __init__(self, goal: Goal, ctx: Context) -> None:
        self.goal, self._ctx = goal, ctx
        self._asked_to_verify = self._verified = self._met = self._stalled = False
        self._lack: _Lack | None = None
        self._awaited_jobs: set[int] = set()
        self._edits: set[int] = set()
        self._work, self._outcomes = _Novelty(), _Novelty()

    def after_call(self, result: ToolMessage, effects: Effects) -> None:
        """Keep track of whether something has been run with success since the last change."""
        if not result.ran:
            return
        purpose = purpose_of(effects.command) if effects.command else None
        ending, is_test = CommandDetails.of(result), purpose not in ("looks", "records")
        if (effects.writes and not result.is_error) or purpose == "edits":
            self._verified = False
            self._awaited_jobs.clear()
            self._edits.add(hash((effects.command, effects.writes, result.details.get("diff"))))
        # A look verifies too, where the goal is a text, but only once that has been asked for.
        elif ending and not ending.failed and (is_test or self._asked_to_verify):
            self._verified |= ending.exit_code == 0
            self._awaited_jobs |= {ending.job} if ending.job else set()

    def end_round(self, run: RunResult) -> None:
        """Send the model back to work, unless the goal is met or is getting no nearer."""
        check, checklist = _final_check(run.messages), self._checklist()
        self._lack = self._what_lacks(run, check, checklist)
        self._met = self._lack is None
        if self._lack is None:
            return
        done = sum(step.status == "completed" for step in checklist.steps)
        # Times, addresses and line numbers differ from one run of a check to the next.
        outcome = (done, check and _WORD_WITH_A_DIGIT.sub("", check.output))
        changes = _changes_of(run)
        self._outcomes.note(outcome)
        self._work.note((outcome, len(self._edits), *(file.row() for file in changes.files)))
        self._stalled = (
            self._work.stale_rounds >= MAX_IDLE_ROUNDS
            or self._outcomes.stale_rounds >= MAX_FRUITLESS_ROUNDS
        )
        if not self._stalled:
            self._ctx.ui.notify(f"The goal goes on: {self._lack.reason}.")
            request = f"{self._lack.request}\n\n{_HONESTY}"
            self._ctx.agent.follow_up(CustomMessage("goal_round", {"request": request}))

    def _what_lacks(
        self, run: RunResult, check: CheckRun | None, checklist: Checklist
    ) -> _Lack | None:
        if check and (lack := _lack_in(check)):
            return lack
        if steps := [step.text for step in checklist.steps if step.status != "completed"]:
            listed = "\n".join(f"- {step}" for step in steps)
            request = f"These steps of your checklist are open. Do them, and mark them:\n{listed}"
            return _Lack(f"the checklist is not finished ({steps[0]})", request)
        if _GIVEN_UP.search(run.text):
            return _Lack("the model says that it is not met", "Look for another way to the goal.")
        # A check that passes with nothing changed says little about the goal.
        if check and (self._asked_to_verify or _changes_of(run).file_count or self._edits):
            return None
        if not self._asked_to_verify:
            self._asked_to_verify = True
            return _Lack("each part is still to be verified", _VERIFY)
        if self._verified or self._a_job_succeeded(run):
            return None
        reason = "nothing was run with success after the last change"
        return _Lack(reason, f"You cannot stop yet: {reason}. {_VERIFY}")

    def _a_job_succeeded(self, run: RunResult) -> bool:
        ended = filter(None, map(JobEnded.of, run.messages))
        return any(j.job in self._awaited_jobs and j.exit_code == 0 and not j.failed for j in ended)

    def _checklist(self) -> Checklist:
        """Find the newest checklist. One from before the goal was set belongs to another job."""
        newest_first = reversed(self._ctx.session.messages)
        since = itertools.takewhile(lambda message: message.id != self.goal.prompt, newest_first)
        return Checklist.latest([*since][::-1])

    def close(self, run: RunResult) -> None:
        ctx, goal = self._ctx, self.goal
        proof = (receipt := Receipt.latest(run.messages)) and receipt.proof
        if self._met and proof and proof.in_doubt:
            ctx.ui.notify(
                "The goal's check passes, but the goal is not proven. Review the job's changes to "
                f"{some_of(proof.changed_tests)}. The goal stays set, until /goal off.",
                "warning",
            )
            return
        if self._met and not run.error:
            ctx.session.append(Goal(goal.text, goal.prompt, "met").entry())
            checked = CheckRun.latest(run.messages)
            basis = f"verdict: {checked.verdict}" if checked else "no check: the model verified it"
            ctx.ui.notify(f"The goal is met ({basis}).")
            return
        said = "The goal is not met" + (f": {self._lack.reason}." if self._lack else ".")
        if self._stalled:
            said += " The last rounds made no progress."
        if run.error:
            ctx.ui.notify(f"{said} It stays set, until /goal off.", "warning")
        elif self._stalled:
            run.fail(f"{said} Go on with a hint, or drop it with /goal off.")
        elif ctx.agent.one_shot:
            run.fail("The goal is not met: plan mode changes nothing.")


def _changes_of(run: RunResult) -> FileChanges:
    return FileChanges.latest(run.messages) or FileChanges()


def _final_check(messages: Sequence[Message]) -> CheckRun | None:
    """Find the check that stands for the model's last answer, if the job has a check."""
    since = itertools.takewhile(lambda m: not isinstance(m, AssistantMessage), reversed(messages))
    return next(filter(None, map(CheckRun.of, since)), None)


def _lack_in(check: CheckRun) -> _Lack | None:
    command = command_line(check.command, 200)
    if check.verdict == "weakened":
        reason = "the check passes only with changed tests"
        request = f"Put the tests back as they were, and make `{command}` pass by fixing the code."
    elif check.verdict in ("failed", "not run"):
        reason = "the check fails" if check.verdict == "failed" else "the check cannot be run"
        request = f"Find out why `{command}` fails, and fix the cause. Try another approach."
    else:
        return None
    output = f"<output>\n{check.output}\n</output>"
    return _Lack(reason, f"The goal is not met: {reason}. {request}\n\n{output}")
