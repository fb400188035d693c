"""The two lines under the draft: what is going on, and what it has cost."""

import time

from textual.content import Content
from textual.widgets import Static

from letscode import Agent, AssistantMessage, one_line
from letscode_textual.blocks import plain
from letscode_textual.conversation import Conversation

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_HINTS = "Ctrl+J new line · Ctrl+T panel · Ctrl+D quit · /help"


class Status(Static):
    def __init__(self, agent: Agent, conversation: Conversation) -> None:
        super().__init__()
        self._agent, self._conversation = agent, conversation
        self._drawn = Content()
        self.footer = True

    def on_mount(self) -> None:
        self._draw()
        self.set_interval(0.1, self._draw)  # Labels change without an event.

    def _draw(self) -> None:
        labels = [plain(one_line(x, 60), "bold $text-accent") for x in self._agent.labels.values()]
        lines = [Content(" · ").join([*filter(None, labels), plain(self._activity())])]
        if self.footer:
            lines.append(plain(self._totals()))
        drawn = Content("\n").join(lines)
        if drawn.plain != self._drawn.plain:
            self.update(drawn, layout=drawn.plain.count("\n") != self._drawn.plain.count("\n"))
            self._drawn = drawn

    def _activity(self) -> str:
        conversation = self._conversation
        parts = [_HINTS]
        if conversation.activity:
            seconds = time.monotonic() - conversation.since
            spinner = _SPINNER[int(seconds * 5) % len(_SPINNER)]
            parts = [f"{spinner} {conversation.activity} {seconds:.0f} s"]
            parts.append("Esc stops · /steer TEXT" if conversation.serving else "Ctrl+C quits")
        if queued := len(self._agent.steering) + len(self._agent.follow_ups):
            parts.insert(0, f"{queued} queued")
        return " · ".join(parts)

    def _totals(self) -> str:
        agent, usage = self._agent, self._agent.usage
        parts = [one_line(agent.model.id.rpartition("/")[2], 40)] if agent.model else []
        if usage.input_tokens:
            parts.append(f"{usage.input_tokens:,} in, {usage.output_tokens:,} out")
        if usage.cache_read_tokens * 100 > usage.input_tokens > 0:
            parts.append(f"{usage.cache_read_tokens / usage.input_tokens:.0%} cached")
        if usage.cost_usd:
            parts.append(f"${usage.cost_usd:.{2 if usage.cost_usd >= 0.1 else 4}f}")
        for message in reversed(agent.session.messages[-50:]):
            if isinstance(message, AssistantMessage) and message.usage:
                used = message.usage.input_tokens + message.usage.output_tokens
                parts.append(f"{used / max(agent.window, 1):.0%} of window")
                break
        return " · ".join(parts)
