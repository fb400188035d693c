"""Lines that sum things up: the footer after a turn, and where a conversation stands."""

from letscode.core.context import Agent
from letscode.core.messages import AssistantMessage, Message, Usage, UserMessage
from letscode.core.text import one_line
from letscode.frontends.basic.style import duration, plural


def footer(agent: Agent, messages: list[Message], seconds: float, cost_before: float) -> str:
    """Model, tokens, cache hits, cost, share of the window and time, as far as they are known."""
    usages = [m.usage for m in messages if isinstance(m, AssistantMessage) and m.usage]
    usages = [usage for usage in usages if usage.input_tokens or usage.output_tokens]
    parts = [one_line(agent.model.id, 60)] if agent.model else []
    if usages:
        turn = sum(usages, Usage())
        parts.append(f"{_short(turn.input_tokens)} in, {_short(turn.output_tokens)} out")
        if turn.cache_read_tokens:
            parts.append(f"{turn.cache_read_tokens / max(turn.input_tokens, 1):.0%} cached")
        # The agent's own total also counts side requests and child agents.
        if total := agent.usage.cost_usd:
            so_far = f" ({_dollars(total)} in all)" if cost_before else ""
            parts.append(_dollars(total - cost_before) + so_far)
        share = (usages[-1].input_tokens + usages[-1].output_tokens) / max(agent.window, 1)
        parts.append(f"{max(share, 0.01):.0%} of {_short(agent.window)}")
    if seconds >= 1:
        parts.append(duration(seconds))
    return " · ".join(parts)


def recap(agent: Agent, width: int) -> list[str]:
    """The size of the current branch and its last exchange. Nothing if it is empty."""
    messages = agent.session.messages
    prompts = [m for m in messages if isinstance(m, UserMessage)]
    if not prompts:
        return []
    name = f" “{agent.session.name}”" if agent.session.name else ""
    rows = [f"Continuing{name} after {plural(len(prompts), 'prompt')}", f"you: {prompts[-1].typed}"]
    for message in reversed(messages):
        if message is prompts[-1]:
            break
        if isinstance(message, AssistantMessage) and message.text.strip():
            rows.append(f"model: {message.text}")
            break
    return [one_line(rows[0], width), *(f"  {one_line(row, width - 2)}" for row in rows[1:])]


def _short(tokens: int) -> str:
    for size, unit in ((999_950, "M"), (1_000, "k")):
        if tokens >= size:
            return f"{tokens / round(size, -3):.1f}".removesuffix(".0") + unit
    return str(tokens)


def _dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 else f"${amount:.4f}"
