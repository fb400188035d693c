"""The one repair that makes any history a valid request.

A repair depends only on the messages up to it, so a longer history gives a longer request with
the same beginning, and the server's cache stays warm.
"""

import re

from msgspec.structs import replace

from letscode.core.messages import Image, LLMMessage, Part, Text, ToolCall
from letscode.core.schema import valid_tool_name
from letscode.llm.repair.images import UNSEEN
from letscode.llm.tool_calls import short_id

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NO_RESULT = Text("The call was interrupted before it gave a result. It may or may not have run.")
_CONTINUE = LLMMessage.user("Continue.")


def repair_history(messages: list[LLMMessage], model: str) -> list[LLMMessage]:
    """Give every call one result right after it, and drop what `model` would refuse."""
    repaired: list[LLMMessage] = []
    used_ids: set[str] = set()
    reply: LLMMessage | None = None
    following: list[LLMMessage] = []
    for message in map(_cleaned, messages):
        if message.role == "assistant" and (message.content or message.tool_calls):
            repaired += _exchange(reply, following, model, used_ids)
            reply, following = message, []
        elif message.content or message.role == "tool":
            following.append(message)
    return repaired + _exchange(reply, following, model, used_ids)


def _cleaned(message: LLMMessage) -> LLMMessage:
    content: list[Part] = []
    for part in message.content:
        if isinstance(part, Image):
            content.append(UNSEEN if message.role == "assistant" else part)
        elif part.text and not part.text.isspace():
            content.append(part)
    return message if content == message.content else replace(message, content=content)


def _exchange(
    reply: LLMMessage | None, following: list[LLMMessage], model: str, used_ids: set[str]
) -> list[LLMMessage]:
    """Order one exchange: the reply, its results in call order, then what the user said.

    A reply never stands alone.
    """
    said: list[LLMMessage] = []
    given: dict[str, list[LLMMessage]] = {}
    for message in following:
        if message.role == "user":
            said.append(message)
        elif message.role == "tool":
            given.setdefault(message.tool_call_id, []).append(message)
    if reply is None:
        return said or [_CONTINUE]
    foreign = reply.meta.get("model") != model
    if "replay" in reply.meta and (foreign or not isinstance(reply.meta["replay"], dict)):
        reply = replace(reply, meta={k: v for k, v in reply.meta.items() if k != "replay"})
    if not reply.tool_calls:
        return [reply, *(said or [_CONTINUE])]

    calls, results = [], []
    for call in reply.tool_calls:
        waiting = given.get(call.id)
        result = waiting.pop(0) if waiting else LLMMessage("tool", [_NO_RESULT], is_error=True)
        call = _valid_call(call, foreign, used_ids)
        if result.tool_call_id != call.id or not result.content:
            content = result.content or [Text("(no output)")]
            result = replace(result, tool_call_id=call.id, content=content)
        calls.append(call)
        results.append(result)
    if calls != reply.tool_calls:
        reply = replace(reply, tool_calls=calls)
    return [reply, *results, *said]


def _valid_call(call: ToolCall, foreign: bool, used_ids: set[str]) -> ToolCall:
    # A model's own ids stay as they are, however odd: some servers read meaning into them.
    call_id = call.id
    while not call_id or call_id in used_ids or (foreign and not _PORTABLE_ID.fullmatch(call_id)):
        call_id = short_id(f"{len(used_ids)}:{call_id}")
    used_ids.add(call_id)
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    if call_id == call.id and arguments is call.arguments and valid_tool_name(call.name):
        return call
    return ToolCall(call_id, re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed", arguments)
