"""A model that follows a script."""

import inspect
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from letscode.core import events
from letscode.core.hookspecs import hookimpl
from letscode.core.messages import AssistantMessage, Text, ToolCall, Usage, new_id
from letscode.core.model import DEFAULT_WINDOW, Emit, Model, ProviderFactory, Request
from letscode.core.records import ReplyMeta
from letscode.core.registry import Registry
from letscode.core.replay import stream_of
from letscode.core.tokens import estimate_tokens

Reply = str | ToolCall | list[ToolCall] | AssistantMessage | Exception | Callable[[Request], Any]
_PIECE = 16


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Make a tool call for a script."""
    return ToolCall("", tool, arguments)


class ScriptedModel:
    """A plugin that answers each turn with the next reply, and "done" once they are used up.

    A reply is text, a `call(...)`, a list of calls, a whole message, an exception to raise, or a
    function, which may be async, from the request to any of these.
    """

    def __init__(self, *replies: Reply, window: int = DEFAULT_WINDOW) -> None:
        self.replies = list(replies)
        self.side_replies: list[Reply] = []
        self.requests: list[Request] = []
        self.side_requests: list[Request] = []
        self.window = window

    def add(self, *replies: Reply) -> None:
        """Put more replies at the end of the script."""
        self.replies += replies

    def sent(self, turn: int = -1) -> str:
        """Return all the text of one request."""
        request = self.requests[turn]
        return "\n".join([request.system, *(message.text for message in request.messages)])

    def result(self) -> str:
        """Return the newest tool result that the model was shown."""
        return [m.text for m in self.requests[-1].messages if m.role == "tool"][-1]

    @hookimpl
    def letscode_register_providers(self, registry: Registry[ProviderFactory]) -> None:
        """Register this script as a provider."""
        registry.add("scripted", lambda _: self)

    @hookimpl(tryfirst=True)
    def letscode_resolve_model(self, name: str | None) -> Model:
        """Make this script the agent's model."""
        return Model(id=name or "scripted", api="scripted", context_window=self.window)

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        """Keep the request and give the next reply, as a `Provider` does."""
        aside = request.tool_choice == "none"
        (self.side_requests if aside else self.requests).append(request)
        script = self.side_replies if aside else self.replies
        reply: Any = script.pop(0) if script else "done"
        if callable(reply):
            reply = reply(request)
            reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        message = _as_message(reply)
        message.usage = message.usage or Usage(estimate_tokens(request), estimate_tokens(message))
        message.stop_reason = message.stop_reason or (
            "tool_calls" if message.tool_calls else "end_turn"
        )
        if reasoning := ReplyMeta.of(message).reasoning:
            await emit(events.ThinkingDelta(reasoning))
        for event in stream_of(message, _PIECE):
            await emit(event)
        return message

    async def aclose(self) -> None:
        """Do nothing, since there is nothing to release."""


def _as_message(reply: str | ToolCall | list[ToolCall] | AssistantMessage) -> AssistantMessage:
    if isinstance(reply, str):
        return AssistantMessage([Text(reply)] if reply else [])
    if not isinstance(reply, AssistantMessage):
        reply = AssistantMessage(tool_calls=reply if isinstance(reply, list) else [reply])
    calls = [replace(made, id=made.id or new_id()[:9]) for made in reply.tool_calls]
    return replace(reply, tool_calls=calls, meta=dict(reply.meta))
