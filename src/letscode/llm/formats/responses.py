"""OpenAI Responses: the request. The server keeps nothing, and reasoning travels encrypted."""

from msgspec.structs import asdict

from letscode.core.messages import LLMMessage, Part, Text
from letscode.core.model import Model, Request, Thinking
from letscode.llm.addresses import join
from letscode.llm.formats.chat_dialects import effort
from letscode.llm.formats.chat_messages import data_url
from letscode.llm.formats.provider import Warn, WireProvider, log_warning
from letscode.llm.formats.reply import Reply
from letscode.llm.formats.responses_reply import ResponsesReply, message_item
from letscode.llm.json_fields import Json
from letscode.llm.repair.thinking_levels import nearest
from letscode.util.json_text import to_json


class ResponsesProvider(WireProvider):
    optional_fields = {
        "include": "encrypted content is not supported|'include'",
        "text": r"text\.format|json_schema",
        "prompt_cache_key": "prompt_cache_key",
        "reasoning": r"reasoning\.effort|'reasoning'|unsupported value",
    }

    def __init__(self, model: Model, warn: Warn = log_warning) -> None:
        super().__init__(model, warn)
        self._summaries = self._replays = True

    def url(self, model: Model) -> str:
        return join(model.base_url, "/responses")

    def usual_thinking(self, request: Request) -> Thinking | None:
        """Return the middle level, since without one some models do not reason at all.

        Reasoning rules out a temperature of one's own, and would use up a short side request.
        """
        is_sampled = request.sampling.temperature is not None or request.sampling.top_p is not None
        is_short_aside = request.max_tokens and not request.tools
        if is_sampled or is_short_aside or not _may_reason(request.model):
            return None
        return nearest("medium", request.model.facts.thinking_levels)

    def prepare(self, request: Request) -> tuple[Json, Reply]:
        reasoning = {"effort": effort(request.thinking)} if request.thinking else {}
        if self._summaries and request.thinking != "off" and _may_reason(request.model):
            reasoning["summary"] = "auto"
        tools = [{"type": "function", **asdict(tool), "strict": False} for tool in request.tools]
        return {
            "model": request.model.id,
            "instructions": request.system or None,
            "input": [item for message in request.messages for item in self._items(message)],
            "tools": tools or None,
            "tool_choice": request.tool_choice if tools else None,
            "max_output_tokens": request.max_tokens and max(request.max_tokens, 16),
            "text": _answer_format(request.answer_schema) if request.answer_schema else None,
            "temperature": request.sampling.temperature,
            "top_p": request.sampling.top_p,
            "reasoning": reasoning or None,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": request.session_id or None,
            "store": False,
            "stream": True,
        }, ResponsesReply()

    def adapt(self, complaint: str, body: Json) -> bool:
        if self._summaries and "summar" in complaint and "reasoning" in body:
            self._summaries = False  # They need a verified organisation.
        elif self._replays and "encrypted content" in complaint and "could not" in complaint:
            self._replays = False  # It was written under another organisation's key.
        else:
            return False
        return True

    def _items(self, message: LLMMessage) -> list[Json]:
        if message.role == "user":
            return [{"role": "user", "content": _parts(message.content)}]
        if message.role == "assistant":
            kept = message.meta.get("replay", {}).get("responses", []) if self._replays else []
            return _reply_items(message, kept)
        plain = all(isinstance(part, Text) for part in message.content)
        output = message.text if plain else _parts(message.content)
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": output}]


def _may_reason(model: Model) -> bool:
    return model.facts.thinking_levels != [] and not model.id.startswith(("gpt-3", "gpt-4"))


def _answer_format(schema: Json) -> Json:
    return {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}}


def _parts(content: list[Part]) -> list[Json]:
    return [
        {"type": "input_text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
        for part in content
    ]


def _reply_items(message: LLMMessage, kept: list[Json]) -> list[Json]:
    """Write an earlier reply as items, with its reasoning if its text and calls are unchanged.

    `kept` holds the items in the order they came, with only the id of each call.
    """
    calls: list[Json] = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": to_json(call.arguments).decode(),
        }
        for call in message.tool_calls
    ]
    texts = [item["content"][0]["text"] for item in kept if item["type"] == "message"]
    places = sum(item["type"] == "function_call" for item in kept)
    if "\n\n".join(texts).strip() != message.text.strip() or places != len(calls):
        kept = [message_item(message.text)] if message.text else []
        kept += [{"type": "function_call"}] * len(calls)
    return [
        item | calls.pop(0) if item["type"] == "function_call" else _whole(item) for item in kept
    ]


def _whole(item: Json) -> Json:
    """Return a kept item, with the fields that the API's types require."""
    if item["type"] != "message":
        return item
    text = item["content"][0]["text"]
    if "id" not in item:  # Only the short form of a message can do without one.
        return item | {"content": text}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return item | {"content": content, "status": "completed"}
