"""`--attempts`: when repairs have not made the check pass, start again on a new branch."""

from letscode import (
    AssistantMessage,
    Attempt,
    Context,
    LetscodeError,
    Record,
    RunResult,
    UsageError,
    UserMessage,
    Verdict,
    cut_middle,
)

_NOTE_CHARS = 600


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
        return Attempt(agent.model.name if agent.model else "", verdict, usage)

    async def start_afresh(
        self, run: RunResult, files: list[str], verdict: Verdict, output: str
    ) -> bool:
        """Put the files back and queue the next attempt. False if there is to be none."""
        ctx, note = self._ctx, self._note
        if self.failed + 1 >= self._limit:
            return False
        prompt, *rest = run.messages
        last_reply = next(m for m in reversed(rest) if isinstance(m, AssistantMessage))
        said = "The check said"
        if verdict == "weakened":
            said = "It changed the tests, which does not count. As they were, they said"
        failure = (
            f"Changed: {', '.join(files[:10]) or 'nothing'}\n"
            f"Its last words: {cut_middle(run.text, _NOTE_CHARS // 2)}\n"
            f"{said}: {cut_middle(output, _NOTE_CHARS)}"
        )
        attempt = self._present(verdict)
        rewound = await ctx.fire("rewind", entry_id=prompt.id)
        if not rewound:
            ctx.ui.notify("No further attempt is made: the files cannot be put back.", "warning")
            return False
        self._given_up.append(attempt)
        self._usage_before = ctx.agent.usage
        note.failures.append(failure)
        note.said += [message.text for message in rest if isinstance(message, UserMessage)]
        note.left_alone = [str(path) for path in rewound[0]]
        await self.take_model()
        self._announce(last_reply, verdict)
        ctx.agent.follow_up(note.entry())
        return True

    async def take_model(self) -> None:
        """Switch to the present attempt's model, if the attempts have their own."""
        agent = self._ctx.agent
        name = self._models[self.failed] if self._models else None
        if name and not (agent.model and agent.model.name == name):
            try:
                await agent.set_model(name)
            except LetscodeError as error:
                agent.abort(f"--attempts cannot use {name}: {error}")

    def _announce(self, last_reply: AssistantMessage, verdict: Verdict) -> None:
        ctx, left_alone = self._ctx, self._note.left_alone
        number = [message.id for message in ctx.session.numbered()].index(last_reply.id) + 1
        fault = "passed only with changed tests" if verdict == "weakened" else "failed the check"
        kept = f", but for {', '.join(left_alone)}" if left_alone else ""
        model = f" with {self._models[self.failed]}" if self._models else ""
        ctx.ui.notify(
            f"Attempt {self.failed} of {self._limit} {fault}; it is entry {number} in /tree. "
            f"The files are put back{kept}, and the next attempt begins{model}.",
            "warning",
        )
