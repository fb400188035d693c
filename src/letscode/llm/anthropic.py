"""Anthropic Messages."""

import hashlib
import re
from itertools import groupby

from letscode.core.errors import ProviderError
from letscode.core.jsontext import to_json
from letscode.core.messages import LLMMessage, Part, Text, Usage
from letscode.core.model import Model, Request
from letscode.llm.addresses import join, root_of
from letscode.llm.history import id_like
from letscode.llm.reply import Json, OpenCall, Reply, count
from letscode.llm.wire import WireProvider

_OUTPUT_TOKENS = 32_000
_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576}
_TAKES_A_BUDGET = re.compile(r"^(?!.*claude)|claude-3|claude-[a-z]+-4(?![-.][6-9]\b)")
_ID = "[A-Za-z0-9_-]{1,64}"
_THOUGHTS = ("thinking", "redacted_thinking")


class AnthropicProvider(WireProvider):
    optional_fields = {
        "output_config": "effort|output_config",
        "thinking": r"thinking\.(type|disabled|adaptive)|support (\w+ )?thinking|adaptive thinking",
    }

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._void_prefixes: set[str] = set()
        self._sent_prefixes: set[str] = set()
        self._output_limit = _OUTPUT_TOKENS

    def url(self, model: Model) -> str:
        return join(root_of(model.base_url), "/v1/messages")

    def prepare(self, request: Request) -> tuple[Json, Reply]:
        model = request.model
        system = _blocks([Text(request.system)]) if request.system.strip() else []
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        messages, prefix = self._messages(request.messages, to_json([system, tools]))
        # The turn before the last is marked too: a marker finds a cache only 20 blocks back.
        for blocks in [system, *(message["content"] for message in messages[-1:-4:-2])]:
            if blocks:
                blocks[-1]["cache_control"] = {"type": "ephemeral"}
        usual = min(model.facts.max_output or _OUTPUT_TOKENS, model.context_window // 4)
        max_tokens = min(request.max_tokens or usual, self._output_limit)
        choice = {"none": "none", "required": "any"}.get(request.tool_choice)
        body: Json = {
            "model": model.id,
            "max_tokens": max_tokens,
            "system": system or None,
            "messages": messages,
            "tools": tools or None,
            "tool_choice": {"type": choice} if tools and choice else None,
            "stream": True,
            "stop_sequences": request.sampling.stop,
            "temperature": request.sampling.temperature,
            "top_p": request.sampling.top_p,
            "top_k": request.sampling.top_k,
            **_thinking(request, max_tokens, messages),
        }
        if request.answer_schema:
            answer = {"type": "json_schema", "schema": request.answer_schema}
            body.setdefault("output_config", {})["format"] = answer
        return body, AnthropicReply(prefix)

    def adapt(self, complaint: str, body: Json) -> bool:
        if re.search("signature|bound to a different", complaint) and self._sent_prefixes:
            self._void_prefixes |= self._sent_prefixes
            return True
        if limit := re.search(r"max_tokens: \d+ > (\d{1,9})", complaint):
            self._output_limit = int(limit[1])
            return bool(self._output_limit < body["max_tokens"])
        return super().adapt(complaint, body)

    def _messages(self, history: list[LLMMessage], preamble: bytes) -> tuple[list[Json], str]:
        """A signature covers all that preceded it, so thinking is sent only where that stands."""
        messages: list[Json] = []
        digest = hashlib.sha256(preamble)
        self._sent_prefixes = set()
        for is_reply, group in groupby(history, lambda message: message.role == "assistant"):
            blocks: list[Json] = []
            for message in group:
                replay = message.meta.get("replay", {}).get("anthropic", {})
                prefix = replay.get("prefix")
                if prefix == digest.hexdigest()[:16] and prefix not in self._void_prefixes:
                    self._sent_prefixes.add(prefix)
                    blocks += _reply_blocks(message, replay.get("blocks", []))
                else:
                    blocks += _reply_blocks(message, []) if is_reply else _user_blocks(message)
            messages.append({"role": "assistant" if is_reply else "user", "content": blocks})
            digest.update(to_json(blocks))
        return messages, digest.hexdigest()[:16]


def _thinking(request: Request, max_tokens: int, messages: list[Json]) -> Json:
    level = request.thinking
    if level is None or request.tool_choice == "required":
        return {}
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    if not _TAKES_A_BUDGET.search(request.model.id):
        top = "max" if re.search("4[-.]6", request.model.id) else "xhigh"
        return {
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": {"effort": {"minimal": "low", "xhigh": top}.get(level, level)},
        }
    budget = min(_BUDGETS[level], max_tokens - 1024)
    if budget < 1024 or _began_without_thinking(messages):
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _began_without_thinking(messages: list[Json]) -> bool:
    """Models with a budget refuse to start thinking in the middle of a run of tool calls."""
    at = len(messages) - 1
    while at > 1 and messages[at]["content"][0]["type"] == "tool_result":
        at -= 2
    return at + 1 < len(messages) and messages[at + 1]["content"][0]["type"] not in _THOUGHTS


def _blocks(content: list[Part]) -> list[Json]:
    return [
        {"type": "text", "text": part.text}
        if isinstance(part, Text)
        else {
            "type": "image",
            "source": {"type": "base64", "media_type": part.mime_type, "data": part.data},
        }
        for part in content
    ]


def _user_blocks(message: LLMMessage) -> list[Json]:
    if message.role == "user":
        return _blocks(message.content)
    result = {"type": "tool_result", "tool_use_id": id_like(_ID, message.tool_call_id)}
    return [result | {"content": _blocks(message.content), "is_error": message.is_error}]


def _reply_blocks(message: LLMMessage, kept: list[Json]) -> list[Json]:
    """`kept` holds the blocks in the order they came, with a placeholder for each call."""
    calls: list[Json] = [
        {
            "type": "tool_use",
            "id": id_like(_ID, call.id),
            "name": call.name,
            "input": call.arguments,
        }
        for call in message.tool_calls
    ]
    if "".join(block.get("text", "") for block in kept).strip() != message.text.strip():
        return _blocks(message.content) + calls
    blocks = []
    for block in kept:
        if block["type"] == "tool_use":
            blocks += calls[:1]
            del calls[:1]
        elif block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    return blocks + calls


class AnthropicReply(Reply):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix
        self._blocks: dict[int, Json] = {}
        self._calls: dict[int, OpenCall] = {}
        self._counts: Json = {}

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._take_usage(event["message"].get("usage"))
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "message_delta":
                self._take_usage(event.get("usage"))
                self._take_stop(event["delta"].get("stop_reason"))
            case "message_stop":
                self.complete = self.closed = True
            case "message":
                for index, block in enumerate(event["content"]):
                    self._open(index, block)
                self._take_usage(event.get("usage"))
                self._take_stop(event.get("stop_reason") or "end_turn")

    def replay(self) -> Json:
        blocks = [
            {key: "".join(v) if isinstance(v, list) else v for key, v in block.items()}
            for block in self._blocks.values()
            if block["type"] != "thinking" or any(block["signature"])
        ]
        if any(block["type"] in _THOUGHTS for block in blocks):
            return {"anthropic": {"prefix": self._prefix, "blocks": blocks}}
        return {}

    def _open(self, index: int, block: Json) -> None:
        match kind := block["type"]:
            case "tool_use":
                self._blocks[index] = {"type": kind}
                self._calls[index] = self.open_call(block.get("id"))
                self.add_to_call(self._calls[index], block.get("name"), block.get("input"))
            case "redacted_thinking":
                self._blocks[index] = {"type": kind, "data": block["data"]}
            case "thinking" | "text":
                fields = ("thinking", "signature") if kind == "thinking" else ("text",)
                self._blocks[index] = {"type": kind} | {field: [] for field in fields}
                self._extend(index, block)

    def _extend(self, index: int, delta: Json) -> None:
        if index in self._calls:
            self.add_to_call(self._calls[index], None, delta.get("partial_json"))
            return
        self.add_text(delta.get("text"))
        self.add_reasoning(delta.get("thinking"))
        for field, pieces in self._blocks.get(index, {}).items():
            if isinstance(pieces, list):
                pieces.append(str(delta.get(field) or ""))

    def _take_stop(self, reason: str | None) -> None:
        if reason == "refusal":
            raise ProviderError("The model refused to go on. Reword the request, or try /model.")
        self.complete = self.complete or bool(reason)
        self.cut_off = reason in ("max_tokens", "model_context_window_exceeded")

    def _take_usage(self, usage: Json | None) -> None:
        self._counts |= {name: value for name, value in (usage or {}).items() if value}
        written = count(self._counts, "cache_creation_input_tokens")
        read = count(self._counts, "cache_read_input_tokens")
        if self._counts:
            prompt = count(self._counts, "input_tokens") + written + read
            self.usage = Usage(prompt, count(self._counts, "output_tokens"), written, read)
