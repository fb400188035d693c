"""How the course of the conversation shows on the screen."""

import time
from collections.abc import Callable, Sequence

from letscode import Agent, ConversationDriver, Part, __version__
from letscode_textual.panel import Panel
from letscode_textual.transcript import Transcript


class Conversation(ConversationDriver):
    """Draws the driver's state.

    `since` is when the activity began, and `step` what the model or a tool is doing now.
    """

    def __init__(
        self,
        agent: Agent,
        attachments: Sequence[Part],
        transcript: Transcript,
        panel: Panel,
        on_rest: Callable[[], None],
    ) -> None:
        super().__init__(agent, attachments)
        self._transcript, self._panel, self._on_rest = transcript, panel, on_rest
        self.since = self.step_since = time.monotonic()
        self.step = ""
        self.abandoned = self.lent = False
        self.add_switch("panel", "Show the session tree and the diff (Ctrl+T)", "The panel", False)

    @property
    def command_running(self) -> bool:
        return self._transcript.command_running

    def begin_step(self, step: str) -> None:
        self.step, self.step_since = step, time.monotonic()

    async def on_start(self) -> None:
        self._transcript.replay(self.agent.session.messages)
        self._transcript.note(f"letscode {__version__} in {self.agent.settings.cwd}")

    def on_ready(self) -> None:
        """Draw the saved calls again, now that their tools are known."""
        self._transcript.set_verbose(self.switches["verbose"])

    def on_activity(self) -> None:
        if self.activity is None:
            self._transcript.command_is_prompt = False
            self._on_rest()
        self.since = time.monotonic()
        self.begin_step(self.activity or "")

    def on_line(self, line: str) -> None:
        is_command = self.agent.is_command(line)
        if is_command:  # A prompt shows when it is saved.
            self._transcript.echo(line)
        if not self.agent.busy:
            self._transcript.command_is_prompt = is_command

    def on_switch(self, name: str, on: bool) -> None:
        if name == "verbose":
            self._transcript.set_verbose(on)
        elif name == "panel":
            self._panel.chosen = True
            self.show_panel(on)

    def on_copy(self, text: str) -> bool:
        self._transcript.app.copy_to_clipboard(text)
        return True

    def on_attach(self) -> None:
        app = self._transcript.app
        if not self.lent:
            with app.suspend():  # Taking the terminal back sets its modes and draws everything.
                pass

    def on_abandon(self) -> None:
        self.abandoned = True

    def show_panel(self, shown: bool) -> None:
        self._panel.display = self.switches["panel"] = shown
        self._panel.show_tree(self.agent.session)
