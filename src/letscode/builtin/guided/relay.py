"""Lets a job be written as plain steps, though each of its replies ends a turn."""

import asyncio
from collections.abc import Coroutine
from typing import TYPE_CHECKING

from letscode import AssistantMessage, ToolCall

if TYPE_CHECKING:
    from letscode.builtin.guided.model import GuidedModel


class Relay:
    """Runs an agent's job in a task of its own, which waits between the turns."""

    model: "GuidedModel"
    last_reply: AssistantMessage

    def __init__(self) -> None:
        self.prompt_id = ""
        """The message that the job is for. It is empty if there is no job."""
        self.changed: list[str] = []
        self._replies: asyncio.Queue[list[ToolCall] | str] = asyncio.Queue()
        self._next_turn = asyncio.Event()

    def start(self, prompt_id: str, job: Coroutine[None, None, None]) -> None:
        self.prompt_id, self.changed, self._task = prompt_id, [], asyncio.create_task(job)

    async def reply(self, reply: list[ToolCall] | str) -> None:
        """For the job: end this turn with calls or with words, and wait for the next."""
        self._next_turn.clear()
        self._replies.put_nowait(reply)
        await self._next_turn.wait()

    async def advance(self) -> list[ToolCall] | str:
        """For the agent: let the job go on until it replies, or raise what it raises."""
        self._next_turn.set()
        reply = asyncio.create_task(self._replies.get())
        try:
            await asyncio.wait([self._task, reply], return_when=asyncio.FIRST_COMPLETED)
            if self._task.done():
                self._task.result()
            return reply.result()
        except BaseException:
            reply.cancel()
            await self.stop()
            raise

    async def stop(self) -> None:
        if self.prompt_id:
            self.prompt_id = ""
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
