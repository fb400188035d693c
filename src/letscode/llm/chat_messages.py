"""OpenAI-compatible Chat Completions: the messages of a request."""

from itertools import groupby
from typing import Any

from msgspec import Raw

from letscode.core.messages import Image, LLMMessage, Part, Text, text_of
from letscode.core.model import Model, Request
from letscode.llm.claude import Signatures, is_claude
from letscode.llm.dialects import Dialect
from letscode.llm.history import id_like
from letscode.llm.reply import Json
from letscode.util.json_text import to_json

_IMAGES_FOLLOW = "The images from the tool results above:"
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class MessageWriter:
    """Writes one conversation's messages. What the last request held is not written again."""

    def __init__(self, dialect: Dialect, signatures: Signatures) -> None:
        self._dialect, self._signatures = dialect, signatures
        self._preamble: object = None
        self._given: list[LLMMessage] = []
        self._written: list[Json] = []
        self._encoded: dict[int, Raw] = {}

    def write(self, request: Request, tools: list[Json]) -> list[Json]:
        preamble = (request.system, tools, is_claude(request.model))
        if preamble != self._preamble or not self._is_extended_by(request.messages):
            self._preamble, self._given, self._written, self._encoded = preamble, [], [], {}
            self._signatures.begin(tools)
            if request.system:
                self._add({"role": "system", "content": request.system})
        new = request.messages[len(self._given) :]
        self._add_all(new, request.model)
        self._given += new
        return _users_merged(self._written) if self._dialect.merges_users else list(self._written)

    def encoded(self, messages: list[Json]) -> list[Json | Raw]:
        """Each that is still as it was written gives way to its JSON, which is made only once."""
        return [self._encoded.get(id(message), message) for message in messages]

    def _is_extended_by(self, messages: list[LLMMessage]) -> bool:
        """More results do not count, since they belong before the images of the last ones."""
        count = len(self._given)
        more_results = len(messages) > count and messages[count].role == "tool"
        return not more_results and messages[:count] == self._given

    def _add_all(self, messages: list[LLMMessage], model: Model) -> None:
        for role, group in groupby(messages, lambda message: message.role):
            images: list[Part] = []
            for message in group:
                if role == "user":
                    self._add_user(message.content)
                elif role == "assistant":
                    replay = _replay(message, model, self._signatures)
                    self._add(_assistant(message, self._dialect, replay))
                else:
                    self._add(_result(message, self._dialect))
                    images += [part for part in message.content if isinstance(part, Image)]
            if images:  # A tool's message may hold only text.
                self._add_user([Text(_IMAGES_FOLLOW), *images])

    def _add_user(self, content: list[Part]) -> None:
        follows_results = bool(self._written) and self._written[-1]["role"] == "tool"
        if follows_results and self._dialect.reply_after_results:
            self._add({"role": "assistant", "content": "I have the results."})
        self._add({"role": "user", "content": _content(content)})

    def _add(self, message: Json) -> None:
        self._written.append(message)
        self._encoded[id(message)] = Raw(to_json(message))
        self._signatures.add(message)


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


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


def _assistant(message: LLMMessage, dialect: Dialect, replay: Json) -> Json:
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
