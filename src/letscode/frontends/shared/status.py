"""Where a conversation stands: the status line, `/status` and `/cost`."""

import time

from letscode.core.context import Agent
from letscode.core.destination import last_destination
from letscode.core.messages import AssistantMessage, Usage
from letscode.core.records import Compaction
from letscode.frontends.shared.style import cells, clip
from letscode.util.text import one_line, plural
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


def short_count(tokens: int) -> str:
    if tokens < 1_000:
        return str(tokens)
    # From 999,950 on, the thousands would be rounded to "1000k".
    amount, unit = (tokens / 1e3, "k") if tokens < 999_950 else (tokens / 1e6, "M")
    return f"{amount:.1f}".removesuffix(".0") + unit


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _model_name(agent: Agent) -> str:
    """Name the model, even before the first prompt has had it looked up."""
    if agent.model:
        return agent.model.name
    if last := last_destination(agent.session):
        return f"{last.model} (last used)"
    return agent.settings.model or "not chosen yet"


def status_report(agent: Agent) -> str:
    session, used = agent.session, tokens_in_window(agent)
    in_use = "use not counted" if used is None else f"{used:,} in use"
    rows = {
        "Folder": str(agent.env.cwd),
        "Branch": branch_of(agent),
        "Model": _model_name(agent),
        "Thinking": agent.thinking or "",
        "Window": f"{agent.window:,} tokens, {in_use} (/context)",
        **{name.capitalize(): label for name, label in agent.labels.items()},
        "Tools": ", ".join(agent.active_tools()),
        "Jobs": f"{len(jobs)} (/jobs)" if (jobs := agent.env.jobs()) else "",
        "Session": f"{session.name} ({session.id})" if session.name else session.id,
        "Saved in": str(session.path or "nowhere"),
        "Cost": f"{_price(agent.usage)} since launch (/cost)",
    }
    width = max(map(len, rows)) + 2
    return "\n".join(name.ljust(width) + value for name, value in rows.items() if value)


def cost_report(agent: Agent) -> str:
    messages = (entry.message for entry in agent.session.entries.values())
    usages = [m.usage or Usage() for m in messages if isinstance(m, AssistantMessage)]
    return "\n".join(
        [
            "Since launch, with side requests and child agents",
            *_usage_lines(agent.usage),
            f"In this session's {plural(len(usages), 'request')}, on every branch",
            *_usage_lines(sum(usages, Usage())),
        ]
    )


def _usage_lines(usage: Usage) -> list[str]:
    cached = f", {usage.cache_read_tokens:,} from the cache" if usage.cache_read_tokens else ""
    return [
        f"  Input   {plural(usage.input_tokens, 'token')}{cached}",
        f"  Output  {plural(usage.output_tokens, 'token')}",
        f"  Cost    {_price(usage)}",
    ]


def _price(usage: Usage) -> str:
    if usage.cost_usd is None and usage.input_tokens:
        return "no known price"
    return dollars(usage.cost_usd) if usage.cost_usd else "$0"
