"""`--attempts`: when repairs have not made the check pass, start again on a new branch."""

from letscode import (
    AssistantMessage,
    Context,
    Record,
    RunResult,
    UserMessage,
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


class Attempts:
    def __init__(self, limit: int, command: str, ctx: Context) -> None:
        self._limit, self._ctx = limit, ctx
        self._note = FailedAttempts(command, [])

    @property
    def failed(self) -> int:
        """Count how many were given up."""
        return len(self._note.failures)

    async def start_afresh(self, run: RunResult, files: list[str], output: str) -> bool:
        """Put the files back and queue the next attempt. False if there is to be none."""
        ctx, note = self._ctx, self._note
        if self.failed + 1 >= self._limit:
            return False
        prompt, *rest = run.messages
        last_reply = next(m for m in reversed(rest) if isinstance(m, AssistantMessage))
        failure = (
            f"Changed: {', '.join(files[:10]) or 'nothing'}\n"
            f"Its last words: {cut_middle(run.text, _NOTE_CHARS // 2)}\n"
            f"The check said: {cut_middle(output, _NOTE_CHARS)}"
        )
        rewound = await ctx.fire("rewind", entry_id=prompt.id)
        if not rewound:
            ctx.ui.notify("No further attempt is made: the files cannot be put back.", "warning")
            return False
        note.failures.append(failure)
        note.said += [message.text for message in rest if isinstance(message, UserMessage)]
        note.left_alone = [str(path) for path in rewound[0]]
        number = [message.id for message in ctx.session.numbered()].index(last_reply.id) + 1
        kept = f", but for {', '.join(note.left_alone)}" if note.left_alone else ""
        ctx.ui.notify(
            f"Attempt {self.failed} of {self._limit} failed the check; it is entry {number} in "
            f"/tree. The files are put back{kept}, and the next attempt begins.",
            "warning",
        )
        ctx.agent.follow_up(note.entry())
        return True
