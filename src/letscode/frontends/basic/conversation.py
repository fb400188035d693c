"""The course of a conversation, whatever reads the keys: start, one line after another, end."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from letscode import __version__
from letscode.core.context import Agent, RunResult
from letscode.core.errors import LetscodeError, describe_error
from letscode.core.events import Event, MessageUpdate, TextDelta, ThinkingDelta
from letscode.core.messages import Part
from letscode.core.text import one_line
from letscode.frontends.basic.commands import Commands
from letscode.frontends.basic.screen import Screen
from letscode.frontends.basic.transcript import SLICE, Transcript
from letscode.frontends.basic.ui import Keyboard, TerminalUI

INTERRUPTED = 130
_LONGEST_TURN_SECONDS = 0.01
LineSource = Callable[[], Awaitable[str | None]]


class Conversation:
    """With a `message` it is a one-shot run."""

    def __init__(
        self, agent: Agent, screen: Screen, message: str | None, attachments: Sequence[Part]
    ) -> None:
        self.agent = agent
        self.transcript = Transcript(agent, screen)
        self.ui = TerminalUI(self.transcript)
        self.one_shot = message is not None
        self.serving = False
        """False while the agent starts or closes."""
        self._message = message
        self._attachments = attachments
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._asides: set[asyncio.Task[RunResult]] = set()
        self._main: asyncio.Task[int] | None = None
        self._leaving = False
        self._yield_at = 0.0
        self._abandoned_with: int | None = None
        screen.on_lost = lambda: self.abandon(1)

    @property
    def busy(self) -> bool:
        return self.transcript.activity is not None

    async def run(self, keyboard: Keyboard | None, lines: LineSource | None = None) -> int:
        """Serve `lines`, or else those given to `enter`, and return the exit code."""
        self.ui.keyboard, self.agent.ui = keyboard, self.ui
        Commands(self.agent, self.transcript, self.ui, self.leave).register()
        unsubscribe = self.agent.subscribe(self._on_event)
        self._main = asyncio.create_task(self._serve(lines or self._lines.get))
        try:
            return await self._main
        except asyncio.CancelledError:
            if self._abandoned_with is None:
                raise
            self.ui.keyboard = None
            await self.agent.close("interrupt")
            return self._abandoned_with
        except LetscodeError as error:
            self.ui.notify(describe_error(error), "error")
            return error.exit_code
        finally:
            self.ui.keyboard = None
            self.transcript.end()
            unsubscribe()
            for task in self._asides:
                task.cancel()

    def enter(self, line: str) -> None:
        """Take a typed line. It stops a run, unless it is a command that can run alongside."""
        if self.busy and self.serving and self._runs_aside(line):
            if self.transcript.screen.styled:
                self.transcript.echo(line)
            self.run_aside(line)
            return
        if line.strip():
            self._lines.put_nowait(line)
        self.stop()

    def run_aside(self, command: str) -> None:
        task = asyncio.create_task(self.agent.submit(command))
        self._asides.add(task)
        task.add_done_callback(self._asides.discard)
        task.add_done_callback(lambda _: self.transcript.screen.refresh())

    def stop(self) -> None:
        if self.transcript.activity and self.serving:
            self.transcript.activity.attend()
            self.agent.abort()

    def leave(self) -> None:
        """End in good order, so that plugins may ask their last questions."""
        self._leaving = True
        self._lines.put_nowait(None)
        if self._asides:  # /quit came during a run; otherwise it is the run itself.
            self.stop()

    def abandon(self, exit_code: int = INTERRUPTED) -> None:
        """End at once, without questions."""
        if self._main and self._abandoned_with is None:
            self._abandoned_with = exit_code
            self._main.cancel()

    async def _on_event(self, event: Event) -> None:
        for piece in _sliced(event):
            self.transcript.on_event(piece)
            # A fast stream never waits for the network. A key needs several rounds of the loop.
            if isinstance(piece, MessageUpdate) and time.monotonic() > self._yield_at:
                await asyncio.sleep(0.001)
                self._yield_at = time.monotonic() + _LONGEST_TURN_SECONDS

    async def _serve(self, next_line: LineSource) -> int:
        self.transcript.begin("Starting")
        await self.agent.start()
        if self._message is not None:
            self.serving = True
            return (await self._submit(self._message)).exit_code
        model = await self.agent.ensure_model()
        self.transcript.end()
        self._greet(model.name)
        self.serving, exit_code = True, 0
        while not self._leaving:
            if self.ui.keyboard and self._lines.empty():
                self.ui.keyboard.await_message()
            if (line := await next_line()) is None:
                break
            # A dumb terminal has shown the line already.
            if self.transcript.screen.styled or not self.ui.keyboard:
                self.transcript.echo(line)
            exit_code = (await self._submit(line)).exit_code or exit_code
        self.serving = False
        self.transcript.begin("Closing")
        await self.agent.close("quit")
        # A person has seen each failure; a script needs the code.
        return 0 if self.ui.keyboard else exit_code

    async def _submit(self, line: str) -> RunResult:
        attachments, self._attachments = self._attachments, ()
        self.transcript.begin("Working")
        try:
            return await self.agent.submit(line, attachments)
        finally:
            self.transcript.end()

    def _greet(self, model: str) -> None:
        screen = self.transcript.screen
        if self.ui.keyboard:
            where = f" {__version__} · {model} · {self.agent.settings.cwd.name}"
            rest = screen.paint(f" {one_line(where, screen.width - 9)}", "dim")
            self.transcript.add([screen.paint("letscode", "bold") + rest])
        self.transcript.recap()

    def _runs_aside(self, line: str) -> bool:
        """A mistyped command counts too: all it does is say so, which is no reason to stop."""
        line = line.strip()
        if not (line.startswith("/") and self.agent.is_command(line)):
            return False
        command = self.agent.commands.get(line.split()[0][1:])
        return command is None or command.while_running


def _sliced(event: Event) -> Sequence[Event]:
    match event:
        case MessageUpdate(TextDelta(text) | ThinkingDelta(text) as whole) if len(text) > SLICE:
            starts = range(0, len(text), SLICE)
            return [MessageUpdate(type(whole)(text[at : at + SLICE])) for at in starts]
    return [event]
