"""What a helper has done so far, for when it cannot report that itself."""

from letscode import Agent, AssistantMessage, ToolCall, ToolMessage, command_line, cut_middle

_LAST_STEPS = 30
_MAX_SAID_CHARS = 2_000


def account_of(helper: Agent) -> str:
    """List the files that the helper's tools changed, its last calls, and its last words."""
    calls: dict[str, ToolCall] = {}
    written: dict[str, None] = {}
    steps, said = [], ""
    for message in helper.session.messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.tool_calls}
            said = message.text.strip() or said
        elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
            effects = helper.effects_of(call)
            step = command_line(f"{call.name} {effects.subject}", 200)
            steps.append(f"{step} (failed)" if message.is_error else step)
            if not message.is_error:
                written |= dict.fromkeys(effects.writes)
    parts = {
        "Files that it changed, apart from any that its commands did": "\n".join(written),
        "Its last calls": "\n".join(steps[-_LAST_STEPS:]),
        "What it last said": cut_middle(said, _MAX_SAID_CHARS),
    }
    found = [f"{heading}:\n{text}" for heading, text in parts.items() if text]
    return "\n\n".join(found) or "It had done nothing."
