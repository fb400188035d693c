"""What becomes of the lines that are entered, from the agent's start to its close."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from letscode import Agent, Part, __version__
from letscode_textual.transcript import Transcript

INTERRUPTED = 130


class Conversation:
    """`activity` says what is going on, or is None while a line is awaited."""

    def __init__(self, agent: Agent, transcript: Transcript, changed: Callable[[], None]) -> None:
        self._agent, self._transcript, self._changed = agent, transcript, changed
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._main: asyncio.Task[None] | None = None
        self._asides: set[asyncio.Task[Any]] = set()
        self.activity: str | None = "Starting"
        self.since = time.monotonic()
        self.serving = self.leaving = False

    def begin(self, message: str | None, attachments: Sequence[Part]) -> asyncio.Task[None]:
        if message:
            self._lines.put_nowait(message)
        self._main = asyncio.create_task(self._serve(attachments))
        return self._main

    def enter(self, line: str) -> None:
        """A line stops the run and takes its place, unless it is a command that runs beside."""
        if self.serving and self.activity and self._runs_beside(line):
            self._transcript.echo(line)
            self.aside(self._agent.submit(line))
            return
        if line.strip():
            self._lines.put_nowait(line)
        self.stop()

    def aside(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._asides.add(task)
        task.add_done_callback(self._asides.discard)

    def stop(self) -> None:
        if self.serving and self.activity:
            self._agent.abort()

    def leave(self) -> None:
        """End in good order, so that plugins can ask their last questions."""
        if self.serving:
            self.leaving = True
            self._lines.put_nowait(None)
            self.stop()
        else:
            self.interrupt()

    def interrupt(self) -> None:
        for task in filter(None, (self._main, *self._asides)):
            if not task.cancelling():
                task.cancel()

    async def abandon(self) -> None:
        self.interrupt()
        await asyncio.gather(*filter(None, (self._main, *self._asides)), return_exceptions=True)

    def exit_code(self) -> int:
        """Raises whatever ended the conversation early, such as the lack of a model."""
        if self._main is None or self._main.cancelled():
            return INTERRUPTED
        self._main.result()
        return 0

    async def _serve(self, attachments: Sequence[Part]) -> None:
        agent = self._agent
        self._transcript.replay(agent.session.messages)
        self._transcript.note(f"letscode {__version__} in {agent.settings.cwd}")
        await agent.start()
        await agent.ensure_model()
        self.serving = True
        while not self.leaving:
            self._doing(None)
            if (line := await self._lines.get()) is None:
                break
            self._doing("Working")
            if agent.is_command(line):
                self._transcript.echo(line)
                await agent.submit(line)
            else:
                await agent.submit(line, attachments)
                attachments = ()
        self.serving = False
        self._doing("Closing")
        await agent.close("quit")

    def _doing(self, activity: str | None) -> None:
        self.activity = activity
        self._changed()
        self.since = time.monotonic()

    def _runs_beside(self, line: str) -> bool:
        if not line.lstrip().startswith("/") or not self._agent.is_command(line):
            return False
        known = self._agent.commands.get(line.split()[0].removeprefix("/"))
        return known.while_running if known else True  # A typo is no reason to stop.
