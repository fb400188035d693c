"""The two lines under the draft: what is going on, and where the conversation stands."""

import time

from textual.content import Content
from textual.widgets import Static

from letscode_textual.blocks import plain
from letscode_textual.conversation import Conversation

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_HINTS = "Ctrl+J new line · Ctrl+O transcript · Ctrl+T panel · Ctrl+D quit · /help"


class Status(Static):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self._agent, self._conversation = conversation.agent, conversation
        self._drawn = Content()

    def on_mount(self) -> None:
        self._draw()
        self.set_interval(0.1, self._draw)  # Labels change without an event.

    def _draw(self) -> None:
        lines = [plain(self._activity())]
        if self._conversation.switches.get("footer", True):
            lines.append(plain(self._conversation.status(self.content_size.width)))
        drawn = Content("\n").join(lines)
        if drawn.plain != self._drawn.plain:
            self.update(drawn, layout=drawn.plain.count("\n") != self._drawn.plain.count("\n"))
            self._drawn = drawn

    def _activity(self) -> str:
        conversation = self._conversation
        parts = [_HINTS]
        if conversation.activity:
            seconds = time.monotonic() - conversation.step_since
            spinner = _SPINNER[int(seconds * 5) % len(_SPINNER)]
            doing = conversation.countdown or f"{conversation.step} {seconds:.0f} s"
            parts = [f"{spinner} {doing}"]
            parts.append("Esc stops · /steer TEXT" if conversation.serving else "Ctrl+C quits")
            if conversation.command_running:
                parts.append("Ctrl+B backgrounds it")
        if queued := len(self._agent.steering) + len(self._agent.follow_ups):
            parts.insert(0, f"{queued} queued")
        return " · ".join(parts)
