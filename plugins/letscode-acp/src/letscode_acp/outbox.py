"""A session's updates, sent in the order that they were posted."""

import asyncio
import contextlib
from typing import Any, NamedTuple

import acp
from acp import schema

from letscode import code_block, printable


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def fenced(text: str, language: str = "") -> str:
    """Put outside text in a fence that it cannot close, since editors render Markdown."""
    return code_block(printable(text).strip("\n"), language)


class _Words(NamedTuple):
    """Streamed text that goes out as one update, since the SDK is slow to write each."""

    are_thoughts: bool
    pieces: list[str]

    def update(self) -> schema.AgentThoughtChunk | schema.AgentMessageChunk:
        kind = schema.AgentThoughtChunk if self.are_thoughts else schema.AgentMessageChunk
        return kind(content=text_block("".join(self.pieces)))


class Outbox:
    def __init__(self, client: acp.Client, session_id: str) -> None:
        self.client, self.session_id = client, session_id
        self._waiting: asyncio.Queue[Any] = asyncio.Queue()
        self._newest: Any = None
        self._sender: asyncio.Task[None] | None = None

    def open(self) -> None:
        """Start sending the updates, which are held until now."""
        self._sender = self._sender or asyncio.create_task(self._send())

    def close(self) -> None:
        if self._sender:
            self._sender.cancel()
        self._sender = None
        while not self._waiting.empty():
            self._waiting.get_nowait()
            self._waiting.task_done()

    def post(self, update: Any) -> None:
        self._waiting.put_nowait(update)
        self._newest = update

    def write(self, text: str, *, thought: bool = False) -> None:
        """Post some of the model's words. They join any that are last in the queue."""
        last = None if self._waiting.empty() else self._newest
        if isinstance(last, _Words) and last.are_thoughts == thought:
            last.pieces.append(text)
        else:
            self.post(_Words(thought, [text]))

    def say(self, markdown: str) -> None:
        """Post a paragraph of its own among the model's words."""
        self.write(f"\n\n{markdown}\n\n")

    async def flush(self) -> None:
        """Wait until all is sent, so that a slow editor slows the run and nothing piles up."""
        if self._sender:
            await self._waiting.join()

    async def _send(self) -> None:
        while True:
            posted = await self._waiting.get()
            update = posted.update() if isinstance(posted, _Words) else posted
            try:
                with contextlib.suppress(ConnectionError):
                    await self.client.session_update(session_id=self.session_id, update=update)
            finally:
                self._waiting.task_done()
