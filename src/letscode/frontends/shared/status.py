"""The status line, which says where a conversation stands."""

import time

from letscode.core.context import Agent
from letscode.core.messages import AssistantMessage
from letscode.core.records import Compaction
from letscode.frontends.shared.style import cells, clip
from letscode.util.text import dollars, one_line, short_count
from letscode.workspace.git import branch_of

_BRANCH_LASTS_SECONDS = 1
_NARROWEST_NAME = 8


class StatusLine:
    """Words the status line, cheaply enough to be asked at every frame."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._branch = ""
        self._branch_read_at = float("-inf")

    def text(self, width: int) -> str:
        agent, now = self._agent, time.monotonic()
        if now - self._branch_read_at > _BRANCH_LASTS_SECONDS:
            self._branch, self._branch_read_at = branch_of(agent), now
        model = agent.model.id.rpartition("/")[2] if agent.model else ""
        names = [one_line(name, 80) for name in (self._branch, model, *agent.labels.values())]
        figures = [window_share(tokens_in_window(agent), agent.window)] if agent.model else []
        if agent.usage.cost_usd:
            figures.append(dollars(agent.usage.cost_usd))
        return _fitted([name for name in names if name], figures, width)


def _fitted(names: list[str], figures: list[str], width: int) -> str:
    """Fit the line to `width` by cutting the longest names, so that the figures stay in view."""
    line = " · ".join(names + figures)
    room = max(map(cells, names), default=0)
    while cells(line) > width and room > _NARROWEST_NAME:
        room -= 1
        line = " · ".join([clip(name, room) for name in names] + figures)
    return clip(line, width)


def tokens_in_window(agent: Agent) -> int | None:
    """Count the last request's tokens. None after a compaction, or if the server gives none."""
    has_reply = False
    for message in reversed(agent.session.messages):
        if isinstance(message, AssistantMessage):
            if (usage := message.usage) and usage.input_tokens:
                return usage.input_tokens + usage.output_tokens
            has_reply = True
        elif Compaction.of(message):
            return None
    return None if has_reply else 0


def window_share(used: int | None, window: int) -> str:
    if used is None:
        return f"{short_count(window)} window"
    share = max(used / max(window, 1), 0.01) if used else 0
    return f"{share:.0%} of {short_count(window)}"
