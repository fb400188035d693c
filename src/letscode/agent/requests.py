"""From the transcript to the request that a model is sent."""

from msgspec.structs import replace

from letscode.agent.host import Host
from letscode.core.context import Agent
from letscode.core.messages import (
    AssistantMessage,
    CustomMessage,
    LLMMessage,
    Message,
    ToolMessage,
    UserMessage,
)
from letscode.core.model import Model, Request, Section

_RENDERED = LLMMessage | UserMessage
Conversions = dict[str, tuple[Message, LLMMessage]]
"""The last request's messages, by id. Using them again lets each later step skip them too."""


async def build_request(agent: Agent, host: Host, made: Conversions) -> Request:
    base = agent.settings.flags.get("system")
    if base is None:
        base = await host.first("system_prompt", str) or ""
    additions = await host.all("prompt_sections", [Section])
    seen = await host.chain("transform_context", messages=list(agent.session.messages))
    messages = await host.first("convert_to_llm", [LLMMessage], messages=seen)
    return Request(
        model=agent.model or Model(id="", context_window=agent.window),
        sections=[Section("base prompt", base), *(s for sections in additions for s in sections)],
        messages=await _convert(host, seen, made) if messages is None else messages,
        tools=[tool.spec_for(agent.window) for tool in agent.active_tools().values()],
        thinking=agent.thinking,
        timeout=agent.settings.timeout,
        session_id=agent.session.id,
    )


async def _convert(host: Host, messages: list[Message], made: Conversions) -> list[LLMMessage]:
    converted = []
    earlier = made.copy()
    made.clear()
    for message in messages:
        if not isinstance(message, CustomMessage):
            known = earlier.get(message.id)
            if not known or known[0] is not message or known[1].content is not message.content:
                known = message, _as_sent(message)
            made[message.id] = known
            converted.append(known[1])
        elif own := await host.first("render_custom_message", _RENDERED, message=message):
            sent = _as_sent(own) if isinstance(own, UserMessage) else own
            converted.append(replace(sent, kind=message.kind))
    return converted


def _as_sent(message: UserMessage | AssistantMessage | ToolMessage) -> LLMMessage:
    match message:
        case UserMessage():
            return LLMMessage("user", message.content)
        case AssistantMessage():
            return LLMMessage("assistant", message.content, message.tool_calls, meta=message.meta)
        case ToolMessage():
            return LLMMessage("tool", message.content, [], message.tool_call_id, message.is_error)
