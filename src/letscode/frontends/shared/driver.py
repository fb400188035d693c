"""The course of a conversation, whatever draws it and reads the keys."""

import asyncio
import enum
import math
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

from msgspec import Struct

from letscode.agent.runner import INTERRUPTED
from letscode.core.context import Agent, RunResult
from letscode.core.env import move_to_background
from letscode.core.errors import LetscodeError, describe_error
from letscode.core.events import AgentStart, Event
from letscode.core.messages import Part, Text, UserMessage
from letscode.frontends.shared.commands import add_command, add_terminal_commands
from letscode.frontends.shared.desktop import clipboard_image
from letscode.frontends.shared.observer import OBSERVE, Observer
from letscode.frontends.shared.status import StatusLine
from letscode.util.charsets import decode_text
from letscode.util.tasks import Tasks

_SECOND_ESCAPE_SECONDS = 0.8
_CONNECTION_LASTS_SECONDS = 30


class _Signal(enum.Enum):
    WOKEN = enum.auto()


class TerminalOptions(Struct):
    """The `[terminal]` table."""

    enter: Literal["redirect", "steer"] = "redirect"
    keys: Literal["emacs", "vi"] = "emacs"


class ConversationDriver:
    """Takes the agent from its start to its close, and decides what becomes of each typed line.

    A frontend subclasses it, overrides the `on_` methods to draw, and calls the others from its
    keys. `activity` says what is going on, or is None while a line is awaited. `serving` is False
    while the agent starts or closes. `switches` holds the state of `/verbose` and its like,
    and `options` the `[terminal]` table.
    """

    def __init__(self, agent: Agent, attachments: Sequence[Part] = ()) -> None:
        self.agent = agent
        self.activity: str | None = "Starting"
        self.serving = False
        self.switches: dict[str, bool] = {}
        self._attachments = attachments
        self._images: dict[str, list[Part]] = {}
        self._status = StatusLine(agent)
        self._lines: asyncio.Queue[str | _Signal | None] = asyncio.Queue()
        self._asides = Tasks()
        self._beside_run = Tasks()  # those of the asides that stop together with the run
        self._waking = Tasks()
        self._main: asyncio.Task[int] | None = None
        self._leaving = self._model_at_work = False
        self._abandoned_with: int | None = None
        self._escaped_at = self._connected_at = float("-inf")
        self._observer = Observer()
        self.options = agent.settings.table("terminal", TerminalOptions)

    # What a frontend overrides

    async def on_start(self) -> None:
        """Called when the agent is about to start."""

    def on_ready(self) -> None:
        """Called when the agent has started and has a model."""

    def on_activity(self) -> None:
        """Called when `activity` has changed."""

    def on_line(self, line: str) -> None:
        """Called when a line that was entered is about to be carried out."""

    def on_switch(self, name: str, on: bool) -> None:
        """Called when a command has set one of the `switches`."""

    def on_copy(self, text: str) -> bool:
        """Offer the terminal a `text` that no clipboard program took, or return False."""
        return False

    def on_attach(self) -> None:
        """Called when `letscode attach` has brought a blank terminal. Set its modes, and draw."""

    def on_abandon(self) -> None:
        """Called when the agent is about to close, and nobody may be asked anything more."""

    # What a frontend calls

    async def run(
        self, only: str | None = None, lines: Callable[[], Awaitable[str | None]] | None = None
    ) -> int:
        """Serve `only` one line, or `lines` until None, or else those given to `enter`.

        Set `agent.ui` first. Returns the exit code.
        """
        add_terminal_commands(self.agent, leave=self.leave, copy_by_terminal=self.on_copy)
        verbose_help = "Show arguments, results and reasoning in full"
        self.add_switch("verbose", verbose_help, "Verbose output", self.agent.settings.verbose)
        self.add_switch("footer", "Show or hide the line of tokens and cost", "The footer", True)
        unsubscribe = self.agent.subscribe(self._note_event)
        if observe := OBSERVE.get(None):
            self._observer = observe(self)
        failure = None
        self._main = asyncio.create_task(self._serve(only, lines))
        try:
            return await self._main
        except asyncio.CancelledError:
            if self._abandoned_with is None:
                raise
            self.serving = False
            self.on_abandon()
            await self._asides.end()
            await self.agent.close("interrupt")
            return self._abandoned_with
        except LetscodeError as error:
            failure = describe_error(error)
            self.agent.ui.notify(failure, "error")
            return error.exit_code
        finally:
            unsubscribe()
            self._waking.cancel()
            await self._asides.end()
            await self._observer.end(failure)

    def enter(self, line: str, *, redirect: bool = False) -> None:
        """Take a typed line. With `redirect` it is not queued, whatever `[terminal] enter` says."""
        if not line.strip():
            self.stop()
        elif not (self.serving and self.activity):
            self._lines.put_nowait(line)
        elif self.agent.runs_beside(line):
            self.on_line(line)
            self._beside_run.hold(self.aside(self.agent.submit(line, self._images_in(line))))
        elif self.agent.is_command(line) or not self._pass_to_run(line, redirect):
            self._lines.put_nowait(line)
            self._make_way()

    def _pass_to_run(self, line: str, redirect: bool) -> bool:
        """Give a message to the run that is going on. False if there is none to take it."""
        message = UserMessage([Text(line), *self._images_in(line)])
        if self.steers and not redirect:
            self.agent.steer(message)
            return True
        return self.agent.redirect(message)

    @property
    def steers(self) -> bool:
        """Whether a message that is entered now is queued for the model's next turn."""
        return self._model_at_work and self.options.enter == "steer"

    @property
    def countdown(self) -> str | None:
        """What to show in place of the activity while a failed request waits to be tried again."""
        left = math.ceil(self.agent.retry_at - time.monotonic())
        return f"Retrying in {left}s" if left > 0 else None

    def typing(self, draft: str) -> None:
        """Get ready for a run, if the changed `draft` looks like a message."""
        now = time.monotonic()
        due = now - self._connected_at > _CONNECTION_LASTS_SECONDS
        if due and draft and not self.activity and not draft.startswith(("/", "!")):
            self._connected_at = now
            self.aside(self.agent.connect())
            self.aside(asyncio.to_thread(self._load_ahead))

    def _load_ahead(self) -> None:
        """Load what nearly every run needs, and what would keep it waiting on first use."""
        decode_text(b"text")

    def asking(self, question: str) -> AbstractContextManager[None]:
        """Put this around each open question, so that the title and `letscode ps` tell of it.

        An empty `question` stands for another program that has the terminal.
        """
        return self._observer.asking(question)

    def aside(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        """Do `work` beside the conversation, until that ends."""
        return self._asides.start(work)

    def press(self, command: str) -> None:
        """Run the command that a key stands for, such as "/permissions next", if there is one."""
        if self.serving and command.split()[0].removeprefix("/") in self.agent.commands:
            self.aside(self.agent.submit(command))

    def stop(self) -> None:
        """Stop the run, the command that it waits for, and what was entered beside it."""
        self._beside_run.cancel()
        if self.serving and self.activity:
            self.agent.abort()

    def background(self) -> bool:
        """Let the running command go on as a job. False if there is none."""
        return move_to_background(self.agent.env)

    def escape(self) -> None:
        """Act on Esc: stop a run, or on a second press at rest, offer to go back to a prompt."""
        now = time.monotonic()
        if self.activity or self._beside_run:
            self.stop()
        elif now - self._escaped_at > _SECOND_ESCAPE_SECONDS:
            self._escaped_at = now
        elif "rewind" in self.agent.commands:
            self._escaped_at = float("-inf")
            self.enter("/rewind")

    def leave(self) -> None:
        """End in good order, so that plugins may ask their last questions."""
        self._leaving = True
        self._lines.put_nowait(None)
        self._make_way()

    def abandon(self, exit_code: int = INTERRUPTED) -> None:
        """End at once, without questions."""
        if self._main and self._abandoned_with is None:
            self._abandoned_with = exit_code
            self._main.cancel()

    async def paste_image(self) -> str | None:
        """Return a marker for the clipboard's image, which goes with any line that holds it."""
        try:
            image = await clipboard_image()
        except LetscodeError as error:
            self.agent.ui.notify(str(error), "warning")
            return None
        marker = f"[image {len(self._images) + 1}]"
        self._images[marker] = image
        return marker

    def status(self, width: int) -> str:
        """Sum up the branch, the model, the labels, the window's use and the cost in a line."""
        return self._status.text(width)

    def add_switch(self, name: str, help: str, what: str, on: bool) -> None:
        """Add the command `/name [on|off]`. `what` is the subject of "... is on"."""

        def switch(args: str) -> None:
            wanted = {"": not self.switches[name], "on": True, "off": False}.get(args.lower())
            if wanted is None:
                raise LetscodeError(f"{what} can be on or off, not {args!r}.")
            self.switches[name] = wanted
            self.on_switch(name, wanted)
            self.agent.ui.notify(f"{what} is {'on' if wanted else 'off'}.")

        self.switches[name] = on
        add_command(self.agent, name, switch, "[on|off]", ("on", "off"), help)

    async def _serve(
        self, only: str | None, lines: Callable[[], Awaitable[str | None]] | None
    ) -> int:
        self._doing("Starting")
        await self.on_start()
        await self.agent.start()
        if only is not None:
            self.serving = True
            return (await self._submit(only)).exit_code
        await self.agent.ensure_model()
        self.on_ready()
        self.serving, exit_code = True, 0
        if lines is None:  # Only a person's conversation is woken, and not a script's.
            self._waking.start(self._watch_for_waking())
        while not self._leaving:
            if self._lines.empty():
                self._doing(None)
            if (line := await (lines or self._lines.get)()) is None:
                break
            if line is _Signal.WOKEN:
                await self._resume()
                continue
            self.on_line(line)
            exit_code = (await self._submit(line)).exit_code or exit_code
        self.serving = False
        self._doing("Closing")
        await self._asides.end()
        await self.agent.close("quit")
        # A person has seen each failure; a script needs the code.
        return 0 if self.agent.ui.interactive else exit_code

    async def _watch_for_waking(self) -> None:
        while True:
            await self.agent.woken()
            self._lines.put_nowait(_Signal.WOKEN)

    async def _resume(self) -> None:
        self._model_at_work = True
        self._doing("Working")
        try:
            await self.agent.resume()
        finally:
            self._model_at_work = False

    async def _submit(self, line: str) -> RunResult:
        attachments, self._attachments = [*self._attachments, *self._images_in(line)], ()
        self._model_at_work = not self.agent.is_command(line)
        self._doing("Working")
        try:
            # A command that began beside a run may have found the agent free, and taken it.
            while self.agent.busy and self._asides:
                await asyncio.wait(self._asides, return_when=asyncio.FIRST_COMPLETED)
            return await self.agent.submit(line, attachments)
        finally:
            self._model_at_work = False

    def _make_way(self) -> None:
        """Stop only the model. A shell command goes on as a job, and `/compact` finishes."""
        self.background()
        if self._model_at_work:
            self.agent.abort()

    def _note_event(self, event: Event) -> None:
        if isinstance(event, AgentStart):
            self._model_at_work = True

    def _images_in(self, line: str) -> list[Part]:
        return [part for marker, parts in self._images.items() if marker in line for part in parts]

    def _doing(self, activity: str | None) -> None:
        self.activity = activity
        self.on_activity()
        self._observer.doing(activity)
