"""OpenAI Responses, stateless: the server keeps nothing, and reasoning travels encrypted."""

from letscode.core.messages import LLMMessage, Part, Text, Usage
from letscode.core.model import Model, Request, Thinking
from letscode.llm.addresses import join
from letscode.llm.failures import failure_of
from letscode.llm.formats.chat import function_tool
from letscode.llm.formats.chat_dialects import effort
from letscode.llm.formats.chat_messages import data_url
from letscode.llm.formats.provider import Warn, WireProvider, log_warning
from letscode.llm.formats.reply import OpenCall, Reply, StreamedText
from letscode.llm.json_fields import Json, count_at, value_at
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
        tools = [
            {"type": "function", **function_tool(tool)["function"], "strict": False}
            for tool in request.tools
        ]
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


def _said(text: str) -> Json:
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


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
        kept = [_said(message.text)] if message.text else []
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


class ResponsesReply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._kept: list[Json] = []
        self._calls: dict[str, OpenCall] = {}
        self._streamed: set[str] = set()  # The kinds of the items now open that had deltas.
        self._items_done = 0
        self._lost_reasoning = False

    def take(self, event: Json) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._add("message", event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._add("reasoning", event["delta"])
            case "reasoning_summary_part.added":
                self._streamed.discard("reasoning")
            case "output_item.added" if event["item"]["type"] == "function_call":
                self._call_of(event["item"])
            case "function_call_arguments.delta":
                call = self._calls.get(event.get("item_id", "")) or self.calls[-1]
                self.add_to_call(call, None, event["delta"])
            case "output_item.done":
                self._take_item(event["item"])
            case "completed" | "incomplete" | "failed" | "cancelled" as status:
                self._take_end({"status": status} | event["response"])
            case "error":
                raise failure_of(event)
            case "" if "output" in event:
                self._take_end(event)

    def replay(self) -> Json:
        kept = list(self._kept)
        while kept and kept[-1]["type"] == "reasoning":
            kept.pop()
        if self._lost_reasoning or not any(item["type"] == "reasoning" for item in kept):
            # An id makes the server look for the reasoning that came before it.
            kept = [{k: v for k, v in i.items() if k != "id"} for i in kept if "summary" not in i]
            return {"responses": kept} if any("phase" in item for item in kept) else {}
        return {"responses": kept}

    def _add(self, kind: str, piece: str) -> None:
        answer = kind == "message"
        add = self.add_text if answer else self.add_reasoning
        if piece:
            follows = kind not in self._streamed and (self.text if answer else self.reasoning).parts
            add("\n\n" + piece if follows else piece)
            self._streamed.add(kind)

    def _call_of(self, item: Json) -> OpenCall:
        keys = [key for key in (item.get("id"), item.get("call_id")) if key]
        call = next((self._calls[key] for key in keys if key in self._calls), None)
        call = call or self.open_call(item.get("call_id"))
        self._calls |= dict.fromkeys(keys, call)
        self.add_to_call(call, item.get("name"), None)
        return call

    def _take_item(self, item: Json) -> None:
        self.count_kept(len(str(item)))
        self._items_done += 1
        kind = item["type"]
        own = {key: item[key] for key in ("type", "id", "phase") if item.get(key)}
        if kind == "function_call":
            call = self._call_of(item)
            if item.get("arguments") and item["arguments"] != str(call.arguments):
                call.arguments = StreamedText()
                self.add_to_call(call, None, item["arguments"])
            self._kept.append(own)
        elif kind in ("message", "reasoning"):
            parts = item.get("summary") or item.get("content") or []
            text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
            if kind not in self._streamed:
                self._add(kind, text)
            self._streamed.discard(kind)
            if kind == "message":
                self._kept += [_said(text) | own] if text else []
            elif secret := item.get("encrypted_content"):
                summary = item.get("summary") or []
                self._kept.append(own | {"summary": summary, "encrypted_content": secret})
            else:
                self._lost_reasoning = True

    def _take_end(self, response: Json) -> None:
        self._take_usage(response.get("usage"))
        if response.get("error") or response.get("status") == "failed":
            failure = failure_of(response.get("error") or "The response failed.")
            failure.usage = self.usage
            raise failure
        for item in (response.get("output") or [])[self._items_done :]:
            self._take_item(item)
        phases = [item.get("phase") for item in self._kept if item["type"] == "message"]
        self.paused = phases[-1:] == ["commentary"]
        why_incomplete = value_at(response, "incomplete_details", "reason")
        self.take_finish_reason(str(why_incomplete or response.get("status") or "completed"))
        self.closed = True

    def _take_usage(self, usage: Json | None) -> None:
        if usage:
            self.usage = Usage(
                input_tokens=count_at(usage, "input_tokens"),
                output_tokens=count_at(usage, "output_tokens"),
                cache_creation_tokens=count_at(usage, "input_tokens_details", "cache_write_tokens"),
                cache_read_tokens=count_at(usage, "input_tokens_details", "cached_tokens"),
                reasoning_tokens=count_at(usage, "output_tokens_details", "reasoning_tokens"),
            )
