"""Anthropic Messages: the reply."""

from letscode.core.messages import Usage
from letscode.llm.formats.reply import OpenCall, Reply
from letscode.llm.json_fields import Json, count_at
from letscode.util.text import one_line

THOUGHTS = ("thinking", "redacted_thinking")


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
                self._take_stop(event["delta"])
            case "message_stop":
                self.complete = self.closed = True
            case "message":
                for index, block in enumerate(event["content"]):
                    self._open(index, block)
                self._take_usage(event.get("usage"))
                self._take_stop(event)
                self.complete = True

    def replay(self) -> Json:
        blocks = [
            {key: "".join(v) if isinstance(v, list) else v for key, v in block.items()}
            for block in self._blocks.values()
            if block["type"] != "thinking" or any(block["signature"])
        ]
        if any(block["type"] in THOUGHTS for block in blocks):
            return {"anthropic": {"prefix": self._prefix, "blocks": blocks}}
        return {}

    def _open(self, index: int, block: Json) -> None:
        self.count_kept(len(str(block)))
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
        self.count_kept(len(str(delta.get("signature") or "")))
        self.add_text(delta.get("text"))
        self.add_reasoning(delta.get("thinking"))
        for field, pieces in self._blocks.get(index, {}).items():
            if isinstance(pieces, list):
                pieces.append(str(delta.get(field) or ""))

    def _take_stop(self, ending: Json) -> None:
        if reason := ending.get("stop_reason"):
            self.take_finish_reason(str(reason))
        if reason == "refusal":
            details = ending.get("stop_details") or {}
            why = one_line(str(details.get("explanation") or details.get("category") or ""), 600)
            self.refusal = "The model refused to go on" + (f": {why}" if why else "")

    def _take_usage(self, usage: Json | None) -> None:
        self._counts |= {name: value for name, value in (usage or {}).items() if value}
        written = count_at(self._counts, "cache_creation_input_tokens")
        read = count_at(self._counts, "cache_read_input_tokens")
        if self._counts:
            prompt = count_at(self._counts, "input_tokens") + written + read
            output = count_at(self._counts, "output_tokens")
            thought = count_at(self._counts, "output_tokens_details", "thinking_tokens")
            self.usage = Usage(prompt, output, written, read, thought)
