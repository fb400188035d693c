"""Lines that sum things up: the footer after a turn, and where a conversation stands."""

from collections.abc import Sequence

from letscode.core.context import Agent
from letscode.core.messages import AssistantMessage, Message, Usage, UserMessage
from letscode.frontends.shared.status import window_share
from letscode.frontends.shared.style import duration
from letscode.util.text import dollars, one_line, plural, short_count

RECENT_PROMPTS = 5
RECENT_MESSAGES = 40
RECENT_CHARS = 20_000


def footer(
    agent: Agent, messages: list[Message], seconds: float, cost_before: float, *, brief: bool
) -> str:
    """Sum up the model, tokens, cache hits, cost, share of the window and time, where known.

    A `brief` one leaves out what the status line shows.
    """
    usages = [m.usage for m in messages if isinstance(m, AssistantMessage) and m.usage]
    usages = [usage for usage in usages if usage.input_tokens or usage.output_tokens]
    parts = [one_line(agent.model.id, 60)] if agent.model and not brief else []
    if usages:
        turn = sum(usages, Usage())
        parts.append(f"{short_count(turn.input_tokens)} in, {short_count(turn.output_tokens)} out")
        if turn.cache_read_tokens:
            parts.append(f"{turn.cache_read_tokens / max(turn.input_tokens, 1):.0%} cached")
        # The agent's own total also counts side requests and child agents.
        if (total := agent.usage.cost_usd or 0.0) > cost_before:
            so_far = f" ({dollars(total)} in all)" if cost_before and not brief else ""
            parts.append(dollars(total - cost_before) + so_far)
        if not brief:
            used = usages[-1].input_tokens + usages[-1].output_tokens
            parts.append(window_share(used, agent.window))
    if seconds >= 1:
        parts.append(duration(seconds))
    return " · ".join(parts)


def recent(messages: Sequence[Message]) -> list[Message]:
    """Choose the last few exchanges. Of a long one, that is its prompt and its end."""
    chosen: list[Message] = []
    prompts = chars = 0
    for message in reversed(messages):
        is_prompt = isinstance(message, UserMessage)
        is_full = len(chosen) >= RECENT_MESSAGES or chars >= RECENT_CHARS
        if is_prompt or not is_full:
            chosen.append(message)
            chars += len(message.text) if isinstance(message, AssistantMessage) else 0
            prompts += is_prompt
        if is_prompt and (is_full or prompts == RECENT_PROMPTS):
            break
    return chosen[::-1] if prompts else []


def continuing(agent: Agent) -> str:
    prompts = sum(isinstance(message, UserMessage) for message in agent.session.messages)
    name = f" “{agent.session.name}”" if agent.session.name else ""
    return f"Continuing{name} after {plural(prompts, 'prompt')}"


def recap(agent: Agent, width: int) -> list[str]:
    """Tell the size of the current branch and its last exchange, or nothing if it is empty."""
    messages = agent.session.messages
    prompts = [m for m in messages if isinstance(m, UserMessage)]
    if not prompts:
        return []
    rows = [continuing(agent), f"you: {prompts[-1].typed}"]
    for message in reversed(messages):
        if message is prompts[-1]:
            break
        if isinstance(message, AssistantMessage) and message.text.strip():
            rows.append(f"model: {message.text}")
            break
    return [one_line(rows[0], width), *(f"  {one_line(row, width - 2)}" for row in rows[1:])]
