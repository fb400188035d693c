"""A conversation in the scrollback, whatever reads the keys."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable, Sequence

from letscode import __version__
from letscode.core.context import Agent
from letscode.core.events import Event, MessageUpdate, TextDelta, ThinkingDelta
from letscode.core.messages import Part
from letscode.frontends.basic.screen import Screen
from letscode.frontends.basic.scrollback.reply import markdown_stream
from letscode.frontends.basic.scrollback.transcript import SLICE, Transcript
from letscode.frontends.basic.ui import Keyboard, TerminalUI
from letscode.frontends.shared.driver import ConversationDriver
from letscode.util.text import one_line

_LONGEST_TURN_SECONDS = 0.01
_GATHER_SECONDS = 0.08


class Conversation(ConversationDriver):
    """Draws a conversation in the scrollback. With a `message` it is a one-shot run."""

    def __init__(
        self, agent: Agent, screen: Screen, message: str | None, attachments: Sequence[Part]
    ) -> None:
        super().__init__(agent, attachments)
        if message and agent.settings.flags.get("background"):  # Whoever attaches may go on.
            self.enter(message)
            message = None
        self.one_shot = message is not None
        self.transcript = Transcript(agent, screen, self.switches)
        self.transcript.is_ready = self.one_shot  # A one-shot run has no `on_ready`.
        self.ui = TerminalUI(self.transcript, self.asking, may_page=not self.one_shot)
        self._screen = screen
        self._message = message
        self._paused_at = self._cpu_at_pause = 0.0
        screen.on_lost = lambda: self.abandon(1)

    async def serve(
        self, keyboard: Keyboard | None, lines: Callable[[], Awaitable[str | None]] | None = None
    ) -> int:
        self.ui.keyboard, self.agent.ui = keyboard, self.ui
        unsubscribe = self.agent.subscribe(self._on_event)
        try:
            return await self.run(self._message, lines)
        finally:
            self.ui.keyboard = None
            self.transcript.end()
            unsubscribe()

    def on_ready(self) -> None:
        screen, model = self._screen, self.agent.model
        self.transcript.is_ready = True
        if self.ui.keyboard and model:
            where = f" {__version__} · {model.name} · {self.agent.settings.cwd.name}"
            rest = screen.paint(f" {one_line(where, screen.width - 9)}", "dim")
            self.transcript.add([screen.paint("letscode", "bold") + rest])
        if self.agent.settings.flags.get("attached"):
            self.transcript.replay()
        else:
            self.transcript.show_recent()

    def on_attach(self) -> None:
        if self.ui.keyboard:
            self.ui.keyboard.take_over()

    def on_activity(self) -> None:
        self.transcript.end()
        if self.activity:
            self.transcript.begin(self.activity)
        elif self.ui.keyboard:
            self.ui.keyboard.await_message()

    def on_line(self, line: str) -> None:
        if self._screen.styled or not self.ui.keyboard:  # A dumb terminal has shown it already.
            self.transcript.echo(line)

    def on_copy(self, text: str) -> bool:
        if self._screen.styled:
            self._screen.signal(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a")
        return self._screen.styled

    def on_abandon(self) -> None:
        self.ui.keyboard = None

    def stop(self) -> None:
        self.transcript.attend()
        super().stop()

    def _load_ahead(self) -> None:
        markdown_stream(self._screen)
        super()._load_ahead()

    def _on_event(self, event: Event) -> Awaitable[None] | None:
        match event:
            case MessageUpdate(TextDelta(text) | ThinkingDelta(text) as big) if len(text) > SLICE:
                return self._draw_in_slices(big)
        self.transcript.on_event(event)
        return self._pace() if isinstance(event, MessageUpdate) else None

    async def _draw_in_slices(self, whole: TextDelta | ThinkingDelta) -> None:
        for at in range(0, len(whole.delta), SLICE):
            self.transcript.on_event(MessageUpdate(type(whole)(whole.delta[at : at + SLICE])))
            await self._pace()

    async def _pace(self) -> None:
        """Pause now and then, or a reply that never waits for the network would block the keys.

        A quick stream of small pieces gets a longer pause, so that the next read takes many.
        """
        if (elapsed := time.monotonic() - self._paused_at) > _LONGEST_TURN_SECONDS:
            mostly_waiting = time.thread_time() - self._cpu_at_pause < elapsed / 2
            gather = mostly_waiting and self._screen.rushing
            await asyncio.sleep(_GATHER_SECONDS if gather else 0.001)
            self._paused_at, self._cpu_at_pause = time.monotonic(), time.thread_time()
