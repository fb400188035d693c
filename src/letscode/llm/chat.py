"""OpenAI-compatible Chat Completions: the request."""

import re
from collections.abc import Callable
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from letscode.core.jsontext import to_json
from letscode.core.messages import AssistantMessage, Image, LLMMessage, Part, Text, text_of
from letscode.core.model import Emit, Model, Request, ToolSpec
from letscode.llm.addresses import join
from letscode.llm.chat_cache import CacheMarkers
from letscode.llm.chat_reply import ChatReply
from letscode.llm.claude import Signatures, is_claude
from letscode.llm.dialects import DIALECTS, LESSONS, SAMPLING_NAMES, Dialect, dialect_of
from letscode.llm.history import id_like
from letscode.llm.output_limit import usual_limit
from letscode.llm.reply import Json, Reply
from letscode.llm.wire import Warn, WireProvider, log_warning, sampling_of

IMAGES_FOLLOW = "The images from the tool results above:"
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}

_Written = dict[int, tuple[LLMMessage, Json]]
"""The last request's messages as they were sent, by their identity, which holding them keeps."""


class ChatProvider(WireProvider):
    optional_fields = {
        "stream_options": "stream_options",
        "response_format": "response_format|json_schema",
        "prompt_cache_key": "prompt_cache_key",
        "tool_choice": "tool.choice",
        "chat_template_kwargs": "chat_template_kwargs",
        "reasoning_effort": "reasoning.?effort|support thinking",
        "reasoning": r"\breasoning\b",
    }

    def __init__(self, model: Model, warn: Warn = log_warning) -> None:
        super().__init__(model, warn)
        self._dialect = dialect_of(model)
        self._signatures = Signatures()
        self._written: _Written = {}
        self._markers = CacheMarkers()

    def url(self, model: Model) -> str:
        return join(model.base_url, "/chat/completions")

    def usual_output(self, model: Model) -> int | None:
        """A hosted server's own default may be a few thousand tokens. A local one has none."""
        if model.facts.server or not self._dialect.limits_output:
            return None
        hosted = model.provider in DIALECTS or model.base_url.startswith("https")
        return usual_limit(model) if hosted or model.facts.max_output or is_claude(model) else None

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        message = await super().stream(request, emit)
        self._markers.note_success()
        return message

    def prepare(self, request: Request) -> tuple[Json, Reply]:
        dialect = self._dialect
        tools = [function_tool(tool) for tool in request.tools]
        self._signatures.begin(tools)
        messages = _messages(request, dialect, self._signatures, self._written)
        if dialect.merges_users:
            messages = _users_merged(messages)
        messages = self._markers.marked(messages, request.model)
        body: Json = {"model": request.model.id, "messages": messages, "stream": True}
        body[dialect.output_cap] = request.max_tokens
        if dialect.asks_for_usage:
            body["stream_options"] = {"include_usage": True}
        if dialect.takes_cache_key:
            body["prompt_cache_key"] = request.session_id or None
        if request.tools:
            body["tools"] = tools
            body["tool_choice"] = None if request.tool_choice == "auto" else request.tool_choice
        if request.answer_schema:
            answer = {"name": "answer", "schema": request.answer_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": answer}
        body |= _sampling(request)
        if request.thinking:
            body |= dialect.thinking(request.thinking)
        if request.tools and not dialect.thinks_with_tools:
            body["reasoning_effort"] = "none"
        return body, ChatReply(self._signatures.prefix, claude=is_claude(request.model))

    def adapt(self, complaint: str, body: Json) -> bool:
        lesson = next((new for sign, new in LESSONS.items() if re.search(sign, complaint)), {})
        if (learned := replace(self._dialect, **lesson)) != self._dialect:
            self._dialect, self._written = learned, {}
            return True
        return self._signatures.learn(complaint) or self._markers.learn(complaint)

    def guess(self, complaint: str) -> bool:
        return self._markers.guess(complaint)


def _sampling(request: Request) -> Json:
    model = request.model
    renamed = SAMPLING_NAMES.get(model.facts.server or model.provider, {})
    return {renamed.get(name, name): value for name, value in sampling_of(request).items()}


def function_tool(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


def _messages(
    request: Request, dialect: Dialect, signatures: Signatures, written: _Written
) -> list[Json]:
    wire: list[Json] = []
    earlier = written.copy()
    written.clear()

    def add_unchanging(message: LLMMessage, write: Callable[[LLMMessage, Dialect], Json]) -> None:
        known = earlier.get(id(message)) or (message, write(message, dialect))
        written[id(message)] = known
        add(known[1])

    def add(message: Json) -> None:
        wire.append(message)
        signatures.add(message)

    def add_user(content: list[Part]) -> None:
        if dialect.reply_after_results and wire and wire[-1]["role"] == "tool":
            add({"role": "assistant", "content": "I have the results."})
        add({"role": "user", "content": _content(content)})

    if request.system:
        add({"role": "system", "content": request.system})
    for role, group in groupby(request.messages, lambda message: message.role):
        images: list[Part] = []
        for message in group:
            if role == "user":
                add_user(message.content)
            elif role == "assistant" and "replay" in message.meta:
                add(_assistant(message, dialect, _replay(message, request.model, signatures)))
            elif role == "assistant":
                add_unchanging(message, _assistant)
            else:
                add_unchanging(message, _result)
                images += [part for part in message.content if isinstance(part, Image)]
        if images:  # A tool's message may hold only text.
            add_user([Text(IMAGES_FOLLOW), *images])
    return wire


def _content(content: list[Part]) -> str | list[Json]:
    if all(isinstance(part, Text) for part in content):
        return text_of(content)
    return [
        {"type": "text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "image_url", "image_url": {"url": data_url(part)}}
        for part in content
    ]


def _replay(message: LLMMessage, model: Model, signatures: Signatures) -> Json:
    """Claude's thinking holds only while all before it is unchanged. Other models' always does."""
    replay: Json = message.meta.get("replay", {}).get("chat", {})
    bound = "prefix" in replay or ("message" in replay and is_claude(model))
    return {} if bound and not signatures.may_send(replay.get("prefix")) else replay


def _assistant(message: LLMMessage, dialect: Dialect, replay: Json | None = None) -> Json:
    replay = replay or {}
    wire: Json = {"role": "assistant", "content": message.text or None}
    reasoning = message.meta.get("reasoning", "")
    if replay.get("field") == "content":
        thinking = {"type": "thinking", "thinking": _parts(reasoning)}
        if "signature" in replay:
            thinking["signature"] = replay["signature"]
        wire["content"] = [thinking, *_parts(message.text)]
    elif "field" in replay and dialect.takes_reasoning:
        wire[replay["field"]] = reasoning
    wire |= replay.get("message", {})
    if message.tool_calls:
        extras = replay.get("calls") or ({"0": _UNSIGNED} if dialect.needs_signatures else {})
        wire["tool_calls"] = [
            {
                "id": _id(call.id, dialect),
                "type": "function",
                "function": {"name": call.name, "arguments": to_json(call.arguments).decode()},
            }
            | ({"extra_content": extras[str(n)]} if str(n) in extras else {})
            for n, call in enumerate(message.tool_calls)
        ]
        if dialect.needs_reasoning:
            wire.setdefault("reasoning_content", "")
    return wire


def _result(message: LLMMessage, dialect: Dialect) -> Json:
    call_id = _id(message.tool_call_id, dialect)
    return {"role": "tool", "tool_call_id": call_id, "content": message.text or "(image)"}


def _id(call_id: str, dialect: Dialect) -> str:
    return id_like("[A-Za-z0-9]{9}", call_id) if dialect.short_ids else call_id


def _parts(content: Any) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _users_merged(messages: list[Json]) -> list[Json]:
    merged: list[Json] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] == "user":
            first, second = merged[-1]["content"], message["content"]
            plain = isinstance(first, str) and isinstance(second, str)
            both = f"{first}\n\n{second}" if plain else _parts(first) + _parts(second)
            merged[-1] = {"role": "user", "content": both}
        else:
            merged.append(message)
    return merged
