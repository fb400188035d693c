"""Lets a job be written as plain steps, though each of its replies ends a turn."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence

from letscode import AssistantMessage, Context, Message, Text, ToolCall, Turn, UserMessage

Work = Callable[[Context], Coroutine[None, None, None]]


def prompt_of(ctx: Context) -> UserMessage:
    return next(m for m in reversed(ctx.session.messages) if isinstance(m, UserMessage))


class Relay:
    """Runs an agent's job in a task of its own, which fills in one reply after another."""

    def __init__(self) -> None:
        self._prompt_id = ""  # It is empty while there is no job.
        self.changed: list[str] = []
        self._next_turn = asyncio.Event()

    def begin(self, turn: Turn) -> None:
        self.turn = turn
        self.reply = AssistantMessage(meta={"model": turn.request.model.name, "guided": True})

    async def end_turn(self, text: str, calls: list[ToolCall]) -> Sequence[Message]:
        """For the job: reply, and give all that the session has gained by the next turn."""
        self.reply.content, self.reply.tool_calls = [Text(text)] if text else [], calls
        self.reply.stop_reason = "tool_calls" if calls else "end_turn"
        self._next_turn.clear()
        self._replied.set_result(None)
        known = len(self._ctx.session.messages)
        await self._next_turn.wait()
        return self._ctx.session.messages[known:]

    async def advance(self, turn: Turn, ctx: Context, work: Work) -> AssistantMessage:
        """For the agent: let the job go on until it replies, or raise what it raises."""
        # With `--attempts`, a prompt can come again on a branch without the job's last reply.
        prompt, on_branch = prompt_of(ctx), {message.id for message in ctx.session.messages}
        if self._prompt_id != prompt.id or self.reply.id not in on_branch:
            await self.stop()
            self._prompt_id, self.changed = prompt.id, []
            self._task = asyncio.create_task(work(ctx))
        self.begin(turn)
        self._ctx, self._replied = ctx, asyncio.Future[None]()
        self._next_turn.set()
        try:
            await asyncio.wait([self._task, self._replied], return_when=asyncio.FIRST_COMPLETED)
            if self._task.done():
                self._task.result()
        except BaseException:
            await self.stop()
            raise
        return self.reply

    async def stop(self) -> None:
        if self._prompt_id:
            self._prompt_id = ""
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
