"""`--attempts`: when the check or the model has failed for good, start again on a new branch."""

from typing import NamedTuple

from letscode import (
    AssistantMessage,
    Attempt,
    Context,
    LetscodeError,
    Message,
    ProviderError,
    Record,
    RunResult,
    UsageError,
    UserMessage,
    Verdict,
    cut_middle,
    one_line,
)

_NOTE_CHARS = 600


class Failure(NamedTuple):
    """How an attempt ended: with the check's `output`, or with its model's `error`."""

    verdict: Verdict
    output: str = ""
    error: LetscodeError | None = None

    def for_model(self) -> str:
        said = "It broke off" if self.error else "The check said"
        if self.verdict == "weakened":
            said = "It changed the tests, which does not count. As they were, they said"
        return f"{said}: {cut_middle(str(self.error or self.output), _NOTE_CHARS)}"

    def for_user(self) -> str:
        if self.error:
            return f"broke off ({one_line(str(self.error), 300)})"
        weakened = self.verdict == "weakened"
        return "passed only with changed tests" if weakened else "failed the check"


class FailedAttempts(Record):
    """What the model is told at the start of a new attempt.

    `said` is what the user added during earlier attempts, which is not on the new branch.
    """

    kind = "failed_attempts"
    command: str
    failures: list[str]
    said: list[str] = []
    left_alone: list[str] = []

    def text(self) -> str:
        undone = "Their changes were undone"
        if self.left_alone:
            undone += f", except in {', '.join(self.left_alone)}"
        parts = [
            f"Earlier attempts at this task did not make `{self.command}` pass. {undone}. "
            "Start afresh, with another approach.",
            *(f"<attempt>\n{failure}\n</attempt>" for failure in self.failures),
            *(f"The user added: {words}" for words in self.said),
        ]
        return "\n\n".join(parts)


def planned(ctx: Context) -> tuple[int, list[str]]:
    """Read the flag as the number of attempts, and their models if it names any."""
    if (given := ctx.settings.flags.get("attempts")) is None:
        return 1, []
    text = ",".join(given) if isinstance(given, list | tuple) else str(given).strip()
    if not text.lstrip("+-").replace(".", "", 1).isdecimal():
        models = [name.strip() for name in text.split(",") if name.strip()]
        if models:
            return len(models), models
    elif text.isdecimal() and len(text) < 10 and int(text) > 0:
        return int(text), []
    raise UsageError(f"--attempts takes a number from 1 up, or a list of models, not {text!r}.")


async def try_models(ctx: Context) -> None:
    """Find each model on the list before any is paid for, and switch to the first."""
    _, models = planned(ctx)
    try:
        for name in models[1:]:
            await (await ctx.agent.spawn(builtins=(), model=name)).close()
        for name in models[:1]:
            await ctx.agent.set_model(name)
    except LetscodeError as error:
        raise UsageError(f"--attempts cannot use {name}: {error}") from None


class Attempts:
    """The attempts of one run."""

    def __init__(self, command: str, ctx: Context) -> None:
        self._ctx = ctx
        self._limit, self._models = planned(ctx)
        self._note = FailedAttempts(command, [])
        self._given_up: list[Attempt] = []
        self._usage_before = ctx.agent.usage
        self._error: LetscodeError | None = None
        self._earlier_jobs = {job.id for job in ctx.env.jobs()}

    @property
    def failed(self) -> int:
        """Count how many were given up."""
        return len(self._given_up)

    def listed(self, verdict: Verdict) -> list[Attempt]:
        """List them for the receipt, if there could be several. The last ended with `verdict`."""
        return [*self._given_up, self._present(verdict)] if self._limit > 1 else []

    def _present(self, verdict: Verdict) -> Attempt:
        agent = self._ctx.agent
        usage = agent.usage - self._usage_before
        # After a model with a price, the total's share for one without would read as free.
        usage.cost_usd = usage.cost_usd or None
        name = agent.model.name if agent.model else ""
        if self._error:
            return Attempt(name, "failed", usage, str(self._error))
        return Attempt(name, verdict, usage)

    async def start_afresh(self, run: RunResult, files: list[str], failure: Failure) -> bool:
        """Put the files back and queue the next attempt. False if there is to be none."""
        ctx, note = self._ctx, self._note
        self._error = failure.error
        if not self._is_worth_another(failure):
            return False
        prompt, *rest = run.messages
        attempt, last_words = self._present(failure.verdict), run.text
        for job in [job for job in ctx.env.jobs() if job.id not in self._earlier_jobs]:
            await ctx.env.end_job(job)  # It could write over the next attempt, or answer its check.
        rewound = await ctx.fire("rewind", entry_id=prompt.id)
        if not rewound:
            ctx.ui.notify("No further attempt is made: the files cannot be put back.", "warning")
            return False
        self._given_up.append(attempt)
        self._usage_before, self._error = ctx.agent.usage, None
        note.failures.append(
            f"Changed: {', '.join(files[:10]) or 'nothing'}\n"
            f"Its last words: {cut_middle(last_words, _NOTE_CHARS // 2) or 'none'}\n"
            f"{failure.for_model()}"
        )
        note.said += [message.text for message in rest if isinstance(message, UserMessage)]
        note.left_alone = [str(path) for path in rewound[0]]
        await self.take_model()
        self._announce(rest, failure)
        ctx.agent.follow_up(note.entry())
        return True

    def _is_worth_another(self, failure: Failure) -> bool:
        if self.failed + 1 >= self._limit:
            return False
        # A server that has failed, after its retries, would fail the same model again.
        has_other_model = len(set(self._models[self.failed :])) > 1
        return has_other_model or not isinstance(failure.error, ProviderError)

    async def take_model(self) -> None:
        """Switch to the present attempt's model, if the attempts have their own."""
        agent = self._ctx.agent
        name = self._models[self.failed] if self._models else None
        if name and not (agent.model and agent.model.name == name):
            try:
                await agent.set_model(name)
            except LetscodeError as error:
                agent.abort(f"--attempts cannot use {name}: {error}")

    def _announce(self, left: list[Message], failure: Failure) -> None:
        ctx, left_alone = self._ctx, self._note.left_alone
        replies = {message.id for message in left if isinstance(message, AssistantMessage)}
        numbers = [n for n, entry in enumerate(ctx.session.numbered(), 1) if entry.id in replies]
        place = f"; it is entry {numbers[-1]} in /tree" if numbers else ""
        kept = f", but for {', '.join(left_alone)}" if left_alone else ""
        model = f" with {self._models[self.failed]}" if self._models else ""
        ctx.ui.notify(
            f"Attempt {self.failed} of {self._limit} {failure.for_user()}{place}. "
            f"The files are put back{kept}, and the next attempt begins{model}.",
            "warning",
        )
