"""/bisect: the prompt since which a command has failed, found by running it in copies."""

import asyncio
import os
import time
from pathlib import Path
from typing import NamedTuple

from letscode import (
    CommandResult,
    Context,
    LetscodeError,
    PastFile,
    UsageError,
    one_line,
)
from letscode.builtin.undo.commands.diff import show_work
from letscode.builtin.undo.commands.undo import take_back
from letscode.builtin.undo.history import History, Prompt
from letscode.builtin.undo.journal.work import Work, in_sequence
from letscode.builtin.undo.store.states import files_in
from letscode.workspace.copies.command import run_in_copy
from letscode.workspace.copies.tree import Content
from letscode.workspace.git import ignored_by_git

_TIMEOUT_SECONDS = 600
_MAX_OUTPUT_CHARS = 2_000
_MAX_REPEATS = 5
_SECONDS_FOR_REPEATS = 5


class _Step(NamedTuple):
    """A prompt that changed files. `number` is the one in /tree."""

    number: int
    prompt: Prompt
    work: Work


class _FlakyError(Exception):
    """The command gave two answers for the state that the argument names."""


class _Trials:
    """Runs the command in past states. A state's age is how many of the first `steps` it lacks."""

    def __init__(self, command: str, steps: list[_Step], history: History, ctx: Context) -> None:
        self._command, self._steps, self._history, self._ctx = command, steps, history, ctx
        self.results: dict[int, CommandResult] = {}

    async def age_of_last_pass(self) -> int | None:
        """Find a state that passes while the next one fails. 0 means that it passes now."""
        for passing in _in_growing_strides(len(self._steps)):
            if await self._passes(passing):
                break
        else:
            await self._repeat(0)
            return None
        failing = max((age for age in self.results if age < passing), default=0)
        while passing - failing > 1:
            middle = (passing + failing) // 2
            if await self._passes(middle):
                passing = middle
            else:
                failing = middle
        # The state that was tried last comes first, which shows up a command that alternates.
        for age in reversed(self.results):
            if age in (failing, passing):
                await self._repeat(age)
        return passing

    async def _repeat(self, age: int) -> None:
        """Try a state that the answer rests on again: once, or more if the command is quick."""
        self._ctx.ui.notify(f"Trying the files {self._name(age)} again, in case it is flaky…")
        deadline = time.monotonic() + _SECONDS_FOR_REPEATS
        for _ in range(_MAX_REPEATS):
            if _passed(await self.run_without(self._steps[:age])) != _passed(self.results[age]):
                raise _FlakyError(self._name(age))
            if time.monotonic() > deadline:
                break

    async def _passes(self, age: int) -> bool:
        self._ctx.ui.notify(f"Trying the files {self._name(age)}…")
        result = self.results[age] = await self.run_without(self._steps[:age])
        self._ctx.ui.notify(f"  It {_outcome(result)}.")
        return _passed(result)

    def _name(self, age: int) -> str:
        return f"from before prompt {self._steps[age - 1].number}" if age else "as they are now"

    async def run_without(self, steps: list[_Step]) -> CommandResult:
        history, agent = self._history, self._ctx.agent
        works = [step.work for step in reversed(steps)]
        try:
            work = await asyncio.to_thread(in_sequence, works, history.store)
            past = await history.files_after(work.reversed)
            files = await asyncio.to_thread(_contents, past, agent.settings.project_root)
            return await run_in_copy(
                agent, self._command, files, timeout=_TIMEOUT_SECONDS, max_chars=_MAX_OUTPUT_CHARS
            )
        except LetscodeError as error:
            reason = str(error).removesuffix(".")
            raise LetscodeError(f"The command cannot be run in a copy: {reason}.") from None


async def bisect(args: str, ctx: Context) -> None:
    first, _, rest = args.strip().partition(" ")
    agreed = first == "--yes"  # Further on, it is a word of the command.
    command = (rest if agreed else args).strip()
    if not command:
        raise UsageError("Give the command that fails, as in /bisect make test.")
    history = History(ctx)
    steps, is_whole = await _recorded_steps(history)
    if not steps:
        raise LetscodeError(
            "No prompt of this conversation has changed files, so there is nothing to search. "
            'For the last session here, use `letscode -c "/bisect COMMAND"`.'
            if is_whole
            else "What the latest prompts changed was not recorded, so there is nothing to search."
        )
    trials = _Trials(command, steps, history, ctx)
    try:
        age = await trials.age_of_last_pass()
    except _FlakyError as state:
        ctx.ui.show(
            f"The command is flaky: it both passed and failed with the files {state}. "
            "So no prompt can be blamed."
        )
        return
    if age is None:
        _show_failure(trials.results[0], ctx)
        ctx.ui.show(_never_passed(steps[-1], is_whole))
    elif age == 0:
        ctx.ui.show(
            "The command passes now, in a copy of the project. If it fails in the project itself, "
            "look at what a copy leaves out, such as caches."
        )
    else:
        await _show_culprit(steps[age - 1], trials.results[age - 1], ctx)
        if age > 1:
            ctx.ui.notify("Trying the files as they are now, without that prompt's changes…")
            result = await trials.run_without([steps[age - 1]])
            ctx.ui.show(f"With only that prompt taken back, the command {_outcome(result)}.")
        await _offer(steps[age - 1], agreed, ctx)


async def _recorded_steps(history: History) -> tuple[list[_Step], bool]:
    """List the steps, latest first, as far back as all is known. True if that is the start."""
    steps: list[_Step] = []
    for number, prompt in history.numbered_prompts():
        try:
            work = await history.net_work(prompt.checkpoints)
        except LetscodeError:
            return steps, False
        if work.is_partial:
            return steps, False
        if files_in(work.widest):
            steps.append(_Step(number, prompt, work))
    return steps, True


def _in_growing_strides(oldest: int) -> list[int]:
    """Order the ages as 0, 1, 2, 4, 8 and so on up to the oldest, and then the rest.

    The rest matter because a test fails before the prompt that wrote it, too.
    """
    strides = (2**n for n in range(oldest.bit_length()))
    return list(dict.fromkeys([0, *strides, oldest, *range(oldest)]))


def _contents(files: list[PastFile], root: Path) -> dict[Path, Content | None]:
    """Read the files for a copy. Those that git ignores may be built, so they count as stale."""
    names = (bytes(file.path) for file in files if file.path.is_relative_to(root))
    stale = {Path(os.fsdecode(name)) for name in ignored_by_git(root, names)}
    return {
        file.path: Content(file.read(), file.mode, file.path in stale) if file.mode else None
        for file in files
    }


def _passed(result: CommandResult) -> bool:
    return result.exit_code == 0


def _outcome(result: CommandResult) -> str:
    if result.timed_out:
        return f"does not end within {_TIMEOUT_SECONDS // 60} minutes"
    return "passes" if _passed(result) else f"fails with exit code {result.exit_code}"


def _never_passed(oldest: _Step, is_whole: bool) -> str:
    if not is_whole:
        return (
            f"The command fails as far back as before prompt {oldest.number}. "
            "What earlier prompts changed was not recorded, so they cannot be tried."
        )
    return (
        "The command fails before the first prompt too, and after each one. So the cause is not "
        "the agent's work: it is a change of yours, something outside the project's files, or "
        "something that the command needs and does not have in a copy. A copy has the network only "
        "with proof_network = true under [checks]."
    )


def _show_failure(result: CommandResult, ctx: Context) -> None:
    lines = [result.output.rstrip(), *(f"The sandbox refused {what}." for what in result.refusals)]
    if text := "\n".join(filter(None, lines)):
        ctx.ui.show(ctx.agent.masks.apply(text))


async def _show_culprit(step: _Step, failure: CommandResult, ctx: Context) -> None:
    _show_failure(failure, ctx)
    await show_work(step.work, ctx)
    typed = one_line(step.prompt.message.typed, 60)
    ctx.ui.show(
        f'The command passes before prompt {step.number}, "{typed}", '
        f"and {_outcome(failure)} after it."
    )


async def _offer(step: _Step, agreed: bool, ctx: Context) -> None:
    if agreed or await ctx.ui.confirm("Take back only that prompt's changes?"):
        await take_back(step.prompt, "yes" if agreed else "ask", ctx)
    elif not ctx.ui.interactive:
        ctx.ui.show("To take back only that prompt, use /bisect --yes COMMAND.")
