"""Anthropic Messages: the request."""

import re
from itertools import groupby
from urllib.parse import quote

from msgspec.structs import replace

from letscode.core.messages import LLMMessage, Part, Text
from letscode.core.model import Model, Request, ToolSpec
from letscode.llm.addresses import is_vertex, join, root_of
from letscode.llm.formats.anthropic_reply import THOUGHTS, AnthropicReply
from letscode.llm.formats.claude import NO_CALLS, Signatures, cache_marker
from letscode.llm.formats.provider import Warn, WireProvider, log_warning
from letscode.llm.formats.reply import Reply
from letscode.llm.json_fields import Json
from letscode.llm.repair.output_limit import usual_limit
from letscode.llm.tool_calls import id_like

_BUDGETS = {
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 49_152,
}
# Names decide only until the server has said which types of thinking the model takes.
_TAKES_A_BUDGET = re.compile(r"^(?!.*claude)|claude-3|claude-[a-z]+-4(?![-.][6-9]\b)")
_STOPS_BETWEEN_TOOLS = re.compile(r"claude-sonnet-5[-.]5")
_THINKS_UNASKED = re.compile(r"claude-[a-z]+-[5-9]\b|claude-mythos")
_ID = "[A-Za-z0-9_-]{1,64}"
_MIN_BUDGET = 1024
_ANSWER_ROOM = 1024


class AnthropicProvider(WireProvider):
    needs_output_limit = True
    optional_fields = {
        "tool_choice": "tool_choice",
        "thinking": r"thinking\.(type|disabled|adaptive)|support (\w+ )?thinking|adaptive thinking",
        "output_config": "effort|output_config",
    }

    def __init__(self, model: Model, warn: Warn = log_warning) -> None:
        super().__init__(model, warn)
        self._signatures = Signatures()
        self._marks_cache = self._streams_arguments = True
        self._off_type = ""

    def url(self, model: Model) -> str:
        if is_vertex(model.base_url):
            return join(model.base_url, f"/models/{quote(model.id, safe='@')}:streamRawPredict")
        return join(root_of(model.base_url), "/v1/messages")

    def usual_output(self, model: Model) -> int:
        return usual_limit(model)

    def prepare(self, request: Request) -> tuple[Json, Reply]:
        model = request.model
        request = _with_room_for_the_budget(request)
        system = _blocks([Text(request.system)]) if request.system.strip() else []
        tools = [self._tool(tool) for tool in request.tools]
        self._signatures.begin([system, tools])
        messages = self._messages(request.messages)
        reply = AnthropicReply(self._signatures.prefix())
        if self._marks_cache and model.defaults.cache != "off":
            # The last request's end is marked too: a marker finds a cache only 20 blocks back.
            ends = [*messages[-3:-2], *messages[-1:]]
            for blocks in [system, *(message["content"] for message in ends)]:
                if blocks:
                    blocks[-1]["cache_control"] = cache_marker(model)
        if tools and request.tool_choice == "none":
            messages[-1]["content"].append({"type": "text", "text": NO_CALLS})
        body: Json = {
            "model": model.id,
            "max_tokens": request.max_tokens,
            "system": system or None,
            "messages": messages,
            "tools": tools or None,
            "tool_choice": {"type": "any"} if tools and request.tool_choice == "required" else None,
            "stream": True,
            "stop_sequences": request.sampling.stop,
            "temperature": request.sampling.temperature,
            "top_p": request.sampling.top_p,
            "top_k": request.sampling.top_k,
            **self._thinking(request, messages),
        }
        if request.answer_schema:
            answer = {"type": "json_schema", "schema": request.answer_schema}
            body.setdefault("output_config", {})["format"] = answer
        if is_vertex(model.base_url):
            body |= {"model": None, "anthropic_version": "vertex-2023-10-16"}
        return body, reply

    def adapt(self, complaint: str, body: Json) -> bool:
        sent_type = body.get("thinking", {}).get("type")
        other_off = {"disabled": "between_tools", "between_tools": "disabled"}.get(sent_type)
        if other_off and not self._off_type and "between_tools" in complaint:
            self._off_type = other_off
        elif self._marks_cache and "cache_control" in complaint:
            self._marks_cache = False
        elif self._streams_arguments and "eager_input_streaming" in complaint:
            self._streams_arguments = False
        else:
            return self._signatures.learn(complaint)
        return True

    def _tool(self, tool: ToolSpec) -> Json:
        named = {"name": tool.name, "description": tool.description}
        # Without this, a long file arrives in one piece, after minutes of silence.
        eager = {"eager_input_streaming": True} if self._streams_arguments else {}
        return named | {"input_schema": tool.parameters} | eager

    def _messages(self, history: list[LLMMessage]) -> list[Json]:
        messages: list[Json] = []
        for is_reply, group in groupby(history, lambda message: message.role == "assistant"):
            blocks: list[Json] = []
            for message in group:
                replay = message.meta.get("replay", {}).get("anthropic", {})
                if self._signatures.may_send(replay.get("prefix")):
                    blocks += _reply_blocks(message, replay.get("blocks", []))
                else:
                    blocks += _reply_blocks(message, []) if is_reply else _user_blocks(message)
            messages.append({"role": "assistant" if is_reply else "user", "content": blocks})
            self._signatures.written.append(blocks)
        return messages

    def _thinking(self, request: Request, messages: list[Json]) -> Json:
        level, model = request.thinking, request.model
        # Unless `display` is set, thinking and the notes between calls arrive empty.
        adaptive = {"thinking": {"type": "adaptive", "display": "summarized"}}
        if request.tool_choice == "required":
            return {}
        if level is None:
            return adaptive if _THINKS_UNASKED.search(model.id) else {}
        if level == "off":
            return {"thinking": {"type": self._off_type or _usual_off_type(model)}}
        if not takes_a_budget(model):
            xhigh = "max" if re.search("4[-.]6", model.id) else "xhigh"  # Claude 4.6 lacks xhigh.
            effort = {"minimal": "low", "xhigh": xhigh}.get(level, level)
            return adaptive | {"output_config": {"effort": effort}}
        budget = min(_BUDGETS[level], (request.max_tokens or 0) - _ANSWER_ROOM)
        if budget < _MIN_BUDGET or _began_without_thinking(messages):
            return {}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _with_room_for_the_budget(request: Request) -> Request:
    """Raise a side request's output limit so that the turn's thinking budget fits.

    A short side request keeps the turn's budget, since another would void the cache too.
    """
    budget = _BUDGETS.get(request.thinking or "")
    if not (budget and request.tool_choice == "none" and takes_a_budget(request.model)):
        return request
    turn_limit = request.model.defaults.max_output or usual_limit(request.model)
    answer = max(request.max_tokens or 0, _ANSWER_ROOM)
    return replace(request, max_tokens=min(budget + answer, turn_limit))


def takes_a_budget(model: Model) -> bool:
    if types := model.facts.thinking_types:
        return "adaptive" not in types
    return bool(_TAKES_A_BUDGET.search(model.id))


def _usual_off_type(model: Model) -> str:
    if types := model.facts.thinking_types:
        return "disabled" if "disabled" in types else "between_tools"
    return "between_tools" if _STOPS_BETWEEN_TOOLS.search(model.id) else "disabled"


def _began_without_thinking(messages: list[Json]) -> bool:
    """Whether the present run of tool calls began with a reply that had no thinking.

    Models with a budget refuse to start thinking in the middle of a run of tool calls.
    """
    at = len(messages) - 1
    while at > 1 and messages[at]["content"][0]["type"] == "tool_result":
        at -= 2
    return at + 1 < len(messages) and messages[at + 1]["content"][0]["type"] not in THOUGHTS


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
    """Write an earlier reply as blocks, with its thinking if its text is unchanged.

    `kept` holds the blocks in the order they came, with a placeholder for each call.
    """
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
