"""OpenAI Responses: the reply."""

from letscode.core.messages import Usage
from letscode.llm.failures import failure_of
from letscode.llm.formats.reply import OpenCall, Reply, StreamedText
from letscode.llm.json_fields import Json, count_at, value_at


def message_item(text: str) -> Json:
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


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
                self._kept += [message_item(text) | own] if text else []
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
