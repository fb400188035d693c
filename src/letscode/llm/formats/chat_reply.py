"""OpenAI-compatible Chat Completions: the reply, with the quirks of many servers."""

from collections.abc import Callable
from typing import Any

from letscode.core.messages import Usage
from letscode.llm.failures import failure_of
from letscode.llm.formats.finish_reasons import ending_of
from letscode.llm.formats.reply import OpenCall, Reply
from letscode.llm.json_fields import Json, count_at, rows_in
from letscode.llm.tool_calls import parse_arguments
from letscode.util.json_text import to_json

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
_SIGNATURE_FIELDS = ("extra_content", "reasoning_opaque")
_NO_REASON = (None, "", "null")


class ChatReply(Reply):
    """Reads a reply in Chat Completions.

    `prefix` gives the digest of the request, to which Claude's signatures are bound.
    """

    def __init__(self, prefix: Callable[[], str], *, claude: bool) -> None:
        super().__init__()
        self._prefix, self._is_claude = prefix, claude
        self._content_signature = ""
        self._by_index: dict[int, OpenCall] = {}
        self._by_id: dict[str, OpenCall] = {}
        self._given_ids: dict[OpenCall, str] = {}
        self._reasoning_field = ""
        self._signatures: Json = {}
        self._call_signatures: Json = {}

    def take(self, event: Json) -> None:
        groq = event.get("x_groq") or {}
        choice = (event.get("choices") or [{}])[0]
        if error := groq.get("error") or choice.get("error"):
            raise failure_of(error)
        if usage := event.get("usage") or groq.get("usage") or choice.get("usage"):
            self.usage = _usage(usage)
        if choice.get("delta") is not None:
            self._take_delta(choice["delta"], whole=False)
        elif choice.get("message") is not None:
            if not (self.text.parts or self.calls):  # Else it only repeats the stream.
                self._take_delta(choice["message"], whole=True)
            self.complete = True
        if isinstance(choice.get("logprobs"), dict) and self.text.parts:  # Thinking does not count.
            self.add_logprobs(rows_in(choice["logprobs"], "content"))
        if (reason := choice.get("finish_reason")) not in _NO_REASON:
            # OpenRouter may call it "stop" when the vendor's own word tells more.
            native = str(choice.get("native_finish_reason") or "")
            tells_more = ending_of(native) in ("filtered", "out of window")
            self.take_finish_reason(native if tells_more else str(reason))

    def replay(self) -> Json:
        blocks = self._signatures.pop("thinking_blocks", [])
        if signed := [block for block in blocks if block.get("signature") or block.get("data")]:
            self._signatures["thinking_blocks"] = signed
        replay = {
            "field": self._reasoning_field,
            "message": self._signatures,
            "calls": self._call_signatures,
            "signature": self._content_signature,
            "prefix": self._prefix() if self._is_signed_by_claude() else "",
        }
        return {"chat": {k: v for k, v in replay.items() if v}} if any(replay.values()) else {}

    def _is_signed_by_claude(self) -> bool:
        details = self._signatures.get("reasoning_details", [])
        if any(str(detail.get("format")).startswith("anthropic") for detail in details):
            return True
        return "thinking_blocks" in self._signatures or (self._is_claude and bool(self._signatures))

    def _take_delta(self, delta: Json, whole: bool) -> None:
        for field in _REASONING_FIELDS:
            if delta.get(field) and isinstance(delta[field], str):
                self._reasoning_field = field
                self.add_reasoning(delta[field])
                break
        else:
            # DeepSeek wants even an empty one back.
            if delta.get("reasoning_content") == "" and not self._reasoning_field:
                self._reasoning_field = "reasoning_content"
        for detail in delta.get("reasoning_details") or ():
            self._take_detail(detail)
        for block in delta.get("thinking_blocks") or ():
            self._take_block(block)
        self._signatures |= {key: delta[key] for key in _SIGNATURE_FIELDS if delta.get(key)}
        self._take_content(delta.get("content") or delta.get("refusal"))
        for piece in delta.get("tool_calls") or ():
            self._take_call(piece, whole)

    def _take_content(self, content: Any) -> None:
        if not isinstance(content, list):
            self.add_text(content)
            return
        for part in content:
            if part.get("type") == "thinking":
                self._reasoning_field = "content"
                self._content_signature = part.get("signature") or self._content_signature
                inner = part.get("thinking") or ""
                pieces = [inner] if isinstance(inner, str) else [p.get("text") for p in inner]
                for piece in pieces:
                    self.add_reasoning(piece)
            else:
                self.add_text(part.get("text"))

    def _take_block(self, piece: Json) -> None:
        """Read LiteLLM's form of Claude's thinking: pieces of text, and then their signature."""
        self.count_kept(len(str(piece)))
        blocks = self._signatures.setdefault("thinking_blocks", [])
        if piece.get("type") == "redacted_thinking":
            blocks.append({"type": "redacted_thinking", "data": piece.get("data")})
            return
        if not blocks or blocks[-1].get("signature") != "":
            blocks.append({"type": "thinking", "thinking": "", "signature": ""})
        block, text = blocks[-1], piece.get("thinking") or ""
        block["signature"] = piece.get("signature") or ""
        if not (block["signature"] and text == block["thinking"]):  # Else it is only repeated.
            block["thinking"] += text

    def _take_detail(self, detail: Json) -> None:
        self.count_kept(sum(len(str(value)) for value in detail.values()))
        details = self._signatures.setdefault("reasoning_details", [])
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and not self._reasoning_field:
            self.add_reasoning(detail.get(key))
        last = details[-1] if details else {}
        same = all(last.get(field) == detail.get(field) for field in ("type", "index"))
        if key and same and not (last.get("signature") and detail.get(key)):
            text = (last.get(key) or "") + (detail.get(key) or "")
            last |= {name: value for name, value in detail.items() if value} | {key: text}
        else:
            details.append(dict(detail))

    def _take_call(self, piece: Json, whole: bool) -> None:
        function = piece.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        index = piece.get("index")
        call_id = "" if piece.get("id") in (None, "null") else str(piece["id"])
        call = None if whole else self._continued(index, call_id, name)
        if call and call_id and self._given_ids.get(call) == call_id and _repeats(call, arguments):
            arguments = None
        if call is None or (name and _is_another(call, name, arguments)):
            call = self.open_call(call_id)
        if index is not None:
            self._by_index[index] = call
        if call_id:
            self.count_kept(len(call_id))
            self._by_id[call_id], self._given_ids[call] = call, call_id
        self.add_to_call(call, name, arguments)
        if piece.get("extra_content"):
            self.count_kept(len(str(piece["extra_content"])))
            self._call_signatures[str(self.calls.index(call))] = piece["extra_content"]

    def _continued(self, index: int | None, call_id: str, name: str | None) -> OpenCall | None:
        """Find the call that a piece belongs to, or None if it starts one."""
        latest = self.calls[-1] if self.calls else None
        at_index = latest if index is None else self._by_index.get(index)
        if not call_id:
            return at_index or (None if name else latest)
        if known := self._by_id.get(call_id):
            if at_index is None:
                return None if name else known
            # An id that two calls share leaves the index to decide.
            return at_index if self._given_ids.get(at_index) == call_id else known
        # A new id starts a call, except on servers that make one up for every piece.
        return at_index if at_index and not name and not _is_whole(at_index) else None


def _repeats(call: OpenCall, arguments: Any) -> bool:
    """Whether the server is sending a whole call again. It must not run twice."""
    text = to_json(arguments).decode() if isinstance(arguments, dict) else arguments
    return str(text).startswith("{") and _is_whole(call) and text == str(call.arguments)


def _is_another(call: OpenCall, name: str, arguments: Any) -> bool:
    """Whether a named piece is the next call, where neither index nor id tells."""
    if call.name and name != call.name:
        return not call.arguments.parts or _is_whole(call)
    opens = isinstance(arguments, dict) or str(arguments).lstrip().startswith("{")
    return opens and call.arguments.parts != ["{}"] and _is_whole(call)


def _is_whole(call: OpenCall) -> bool:
    if not call.arguments.parts or not call.arguments.parts[-1].rstrip().endswith("}"):
        return False
    try:
        parse_arguments(str(call.arguments))
    except ValueError:
        return False
    return True


def _usage(usage: Json) -> Usage:
    prompt, output = count_at(usage, "prompt_tokens"), count_at(usage, "completion_tokens")
    # Gemini and xAI bill thinking as output, but count it only in the total.
    uncounted = max(count_at(usage, "total_tokens") - prompt - output, 0) if prompt else 0
    return Usage(
        input_tokens=prompt,
        output_tokens=output + uncounted,
        cache_creation_tokens=count_at(usage, "prompt_tokens_details", "cache_write_tokens")
        or count_at(usage, "cache_creation_input_tokens"),
        cache_read_tokens=count_at(usage, "prompt_tokens_details", "cached_tokens")
        or count_at(usage, "prompt_cache_hit_tokens")
        or count_at(usage, "cached_tokens"),
        reasoning_tokens=count_at(usage, "completion_tokens_details", "reasoning_tokens")
        or uncounted,
        cost_usd=_cost(usage),
    )


def _cost(usage: Json) -> float | None:
    """Read what the server charged. With a user's own vendor key, `cost` is only a fee."""
    cost = usage.get("cost")
    if not isinstance(cost, int | float):
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost")
    if not isinstance(upstream, int | float):
        return float(cost)
    # Otherwise `upstream_inference_cost` restates what `cost` already holds.
    own_key = usage.get("is_byok", upstream > cost)
    return float(cost + upstream if own_key else cost)
