"""OpenAI-compatible Chat Completions: the request."""

import re

from msgspec.structs import replace

from letscode.core.messages import AssistantMessage
from letscode.core.model import Emit, Model, Request, ToolSpec
from letscode.llm.addresses import join
from letscode.llm.formats.chat_dialects import DIALECTS, LESSONS, SAMPLING_NAMES, dialect_of
from letscode.llm.formats.chat_messages import chat_messages
from letscode.llm.formats.chat_reply import ChatReply
from letscode.llm.formats.claude import (
    NO_CALLS,
    CacheMarkers,
    Signatures,
    is_claude,
    wants_cache_markers,
    with_note,
)
from letscode.llm.formats.provider import Warn, WireProvider, log_warning, sampling_of
from letscode.llm.formats.reply import Reply
from letscode.llm.formats.thought_signatures import ThoughtSignatures
from letscode.llm.json_fields import Json
from letscode.llm.repair.output_limit import usual_limit


class ChatProvider(WireProvider):
    optional_fields = {
        "stream_options": "stream_options",
        "response_format": "response_format|json_schema",
        "prompt_cache_key": "prompt_cache_key",
        "tool_choice": "tool.choice",
        "chat_template_kwargs": "chat_template_kwargs",
        "reasoning_effort": "reasoning.?effort|support thinking",
        "reasoning": r"\breasoning\b",
        "thinking": r"\bthinking\b",
        "tool_stream": "tool_stream",
        "logprobs": "logprobs",
    }

    def __init__(self, model: Model, warn: Warn = log_warning) -> None:
        super().__init__(model, warn)
        self._dialect = dialect_of(model)
        self._signatures = Signatures()
        self._thoughts = ThoughtSignatures()
        self._markers = CacheMarkers()

    def url(self, model: Model) -> str:
        return join(model.base_url, "/chat/completions")

    def usual_output(self, model: Model) -> int | None:
        """Return the limit to send to a hosted server, and None for a local one.

        A hosted server's own default may be a few thousand tokens. A local one has none.
        """
        if model.facts.server or not self._dialect.limits_output:
            return None
        hosted = model.provider in DIALECTS or model.base_url.startswith("https")
        return usual_limit(model) if hosted or model.facts.max_output or is_claude(model) else None

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        message = await super().stream(request, emit)
        self._markers.note_success()
        self._thoughts.note_success()
        return message

    def prepare(self, request: Request) -> tuple[Json, Reply]:
        dialect = self._dialect
        tools = [function_tool(tool) for tool in request.tools]
        self._signatures.begin(tools)
        self._thoughts.begin()
        messages = chat_messages(request, dialect, self._signatures, self._thoughts)
        messages = self._markers.marked(messages, request.model)
        body: Json = {"model": request.model.id, "messages": messages, "stream": True}
        body[dialect.output_cap] = request.max_tokens
        if dialect.asks_for_usage:
            body["stream_options"] = {"include_usage": True}
        if dialect.takes_cache_key:
            body["prompt_cache_key"] = request.session_id or None
        if request.tools:
            body["tools"] = tools
            if request.tool_choice == "none" and wants_cache_markers(request.model):
                body["messages"] = with_note(messages, NO_CALLS)
            else:
                body["tool_choice"] = None if request.tool_choice == "auto" else request.tool_choice
        if request.answer_schema:
            answer = {"name": "answer", "schema": request.answer_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": answer}
        body["logprobs"] = request.logprobs or None
        body |= dialect.fields | _sampling(request)
        if request.thinking:
            body |= dialect.thinking(request.thinking)
        if request.tools and not dialect.thinks_with_tools:
            body["reasoning_effort"] = "none"
        return body, ChatReply(self._signatures.prefix, claude=is_claude(request.model))

    def adapt(self, complaint: str, body: Json) -> bool:
        lesson = next((new for sign, new in LESSONS.items() if re.search(sign, complaint)), {})
        dialect = replace(self._dialect, **lesson)
        if dialect != self._dialect or self._signatures.learn(complaint):
            self._dialect = dialect
            return True
        return self._thoughts.learn(complaint) or self._markers.learn(complaint)

    def guess(self, complaint: str) -> bool:
        return self._markers.guess(complaint)


def _sampling(request: Request) -> Json:
    model = request.model
    renamed = SAMPLING_NAMES.get(model.facts.server or model.provider, {})
    return {renamed.get(name, name): value for name, value in sampling_of(request).items()}


def function_tool(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}
