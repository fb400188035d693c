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
from letscode.core.records import Wake

_RENDERED = LLMMessage | UserMessage


async def build_request(agent: Agent, host: Host) -> Request:
    """Put together the next request from the session, the tools and what plugins add.

    Nothing is kept from the last request, here or on the way to the server: doing it all again
    takes a tiny share of the time that a model needs to answer.
    """
    base = agent.settings.flags.get("system")
    if base is None:
        base = await host.first("system_prompt", str) or ""
    additions = await host.all("prompt_sections", [Section])
    seen = await host.chain("transform_context", messages=list(agent.session.messages))
    messages = await host.first("convert_to_llm", [LLMMessage], messages=seen)
    return Request(
        model=agent.model or Model(id="", context_window=agent.window),
        sections=[Section("base prompt", base), *(s for sections in additions for s in sections)],
        messages=await _convert(host, seen) if messages is None else messages,
        tools=[tool.spec_for(agent.window) for tool in agent.active_tools().values()],
        thinking=agent.thinking,
        timeout=agent.settings.timeout,
        session_id=agent.session.id,
    )


async def _convert(host: Host, messages: list[Message]) -> list[LLMMessage]:
    converted = []
    for message in messages:
        if not isinstance(message, CustomMessage):
            converted.append(_as_sent(message))
        elif wake := Wake.of(message):
            converted.append(replace(LLMMessage.user(wake.text), kind=message.kind))
        elif own := await host.first("render_custom_message", _RENDERED, message=message):
            sent = _as_sent(own) if isinstance(own, UserMessage) else own
            converted.append(replace(sent, kind=message.kind))
    return converted


def _as_sent(message: UserMessage | AssistantMessage | ToolMessage) -> LLMMessage:
    content = list(message.content)
    if isinstance(message, ToolMessage):
        return LLMMessage("tool", content, [], message.tool_call_id, message.is_error)
    if isinstance(message, AssistantMessage):
        return LLMMessage("assistant", content, message.tool_calls, meta=message.meta)
    return LLMMessage("user", content)
