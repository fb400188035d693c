"""The texts of `/status` and `/cost`."""

from letscode.core.context import Agent
from letscode.core.destination import last_destination
from letscode.core.messages import AssistantMessage, Usage
from letscode.frontends.shared.status import tokens_in_window
from letscode.util.text import dollars, plural
from letscode.workspace.git import branch_of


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
