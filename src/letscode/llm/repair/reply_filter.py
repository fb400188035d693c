"""Takes reasoning and tool calls out of an answer, as it streams and once it is whole."""

from typing import TYPE_CHECKING

from letscode.core.events import (
    Stop,
    StreamEvent,
    TextDelta,
    ThinkingDelta,
    ToolCallArgsDelta,
    ToolCallEnd,
    ToolCallStart,
)
from letscode.core.messages import AssistantMessage, Text, ToolCall
from letscode.core.model import Emit, Request
from letscode.llm.repair.call_openers import MAX_OPENERS, OPENER, OPENERS
from letscode.llm.repair.reasoning_tags import TAGS, opening_tag, split_thinking
from letscode.llm.repair.repetition import CountingWatch, RepetitionWatch
from letscode.llm.tool_calls import CUT_OFF, new_call_id
from letscode.util.json_text import to_json

if TYPE_CHECKING:
    from letscode.llm.repair.call_forms import TextCall

_LONGEST_TAG = max(map(len, [*OPENERS, *TAGS.values()]))
_BARE_STARTS = tuple(
    f'{fence}{bracket}{{"{key}"'
    for fence in ("", "```", "```json", "<|python_tag|>")
    for bracket in ("", "[")
    for key in ("name", "type", "arguments", "parameters")
)
_UNREADABLE = "The call was not run, because its arguments could not be read. Make it again."


class ReplyFilter:
    """Stands between one attempt and its listener. Text that may be a call waits for the end.

    `_step` is the method that handles the held text at the present place in the reply.
    `emit` raises `RunawayError` to cut a reply that only repeats itself.
    """

    def __init__(self, request: Request, emit: Emit, patience: int = 1) -> None:
        offered = request.tools if request.tool_choice != "none" else []
        self._tools = {tool.name: tool for tool in offered}
        self._sections = request.sections
        self._emit = emit
        self._step = self._at_start
        self._text, self._thinking = RepetitionWatch(patience), RepetitionWatch(patience)
        self._counting = CountingWatch(patience)
        self._closing_tag = ""
        self._held = ""
        self._withheld: list[str] = []
        self._shown: list[str] = []
        self._openers_seen = 0
        self._stopped = False

    async def emit(self, event: StreamEvent) -> None:
        if isinstance(event, TextDelta):
            self._text.add(event.delta)
            self._held += event.delta
            await self._step()
        elif isinstance(event, Stop):
            self._stopped = True
            if event.reason == "max_tokens":
                self._text.note_output_limit()
                self._thinking.note_output_limit()
        else:
            if isinstance(event, ToolCallStart):
                await self._release()
            elif isinstance(event, ThinkingDelta):
                self._thinking.add(event.delta)
                self._counting.add(event.delta)
            await self._emit(event)

    async def finish(self, message: AssistantMessage) -> None:
        """Amend `message`, and emit what was held back."""
        reasoning, answer = split_thinking(message.text, "reasoning" in message.meta)
        if reasoning:
            message.meta["reasoning"] = message.meta.get("reasoning", "") + reasoning
        if answer != message.text:
            message.content = [Text(answer)] if answer else []
        cut_off = message.stop_reason == "max_tokens"
        may_call = self._tools and not message.tool_calls
        calls = self._take_calls_out(message, cut_off) if may_call else []
        if not calls:
            await self._release()
        for name, arguments in calls:
            call = ToolCall(new_call_id(), name, arguments or {})
            message.tool_calls.append(call)
            message.stop_reason = "max_tokens" if cut_off else "tool_calls"
            if arguments is None:
                faults = message.meta.setdefault("invalid_calls", {})
                faults[call.id] = CUT_OFF if cut_off else _UNREADABLE
            await self._emit(ToolCallStart(call.id, name))
            await self._emit(ToolCallArgsDelta(call.id, to_json(call.arguments).decode()))
            await self._emit(ToolCallEnd(call.id))
        if self._stopped:
            await self._emit(Stop(message.stop_reason or "end_turn"))

    def _take_calls_out(self, message: AssistantMessage, cut_off: bool) -> "list[TextCall]":
        """Remove the calls that `message` has as text, or note that it ends in a broken one."""
        from letscode.llm.repair.text_calls import find_calls
        from letscode.llm.repair.unrun_calls import ends_in_call, is_requested_answer

        # JSON that the system prompt asks for is the answer, however like a call it looks.
        schemas = (section.answer_schema for section in self._sections)
        if any(is_requested_answer(message.text, schema) for schema in schemas if schema):
            return []
        last_words, calls = find_calls(message.text, self._tools, cut_off)
        if calls:
            message.content = [Text(last_words)] if last_words else []
        elif not (last_words.strip() or cut_off) and "reasoning" in message.meta:
            # Qwen makes its call before it has closed its reasoning, and then stops.
            last_words, calls = find_calls(message.meta["reasoning"], self._tools)
            message.meta["reasoning"] = last_words
        if not (calls or cut_off) and ends_in_call(last_words, self._tools):
            message.meta["unrun_call"] = True
        return calls

    async def _at_start(self) -> None:
        start = self._held.lstrip()
        if tag := opening_tag(start):
            self._held, self._step = start.removeprefix(tag), self._in_thinking
            self._closing_tag = TAGS[tag]
        elif any(tag.startswith(start) for tag in TAGS):
            return
        else:
            self._step = self._before_answer
        await self._step()

    async def _in_thinking(self) -> None:
        thought, closed, rest = self._held.partition(self._closing_tag)
        if not closed:
            keep = len(thought) - _partial_tag(thought, (self._closing_tag,))
            thought, rest = thought[:keep], thought[keep:]
        self._held = rest
        if thought:
            self._counting.add(thought)
            await self._emit(ThinkingDelta(thought))
        if closed:
            self._step = self._after_thinking
            await self._step()

    async def _after_thinking(self) -> None:
        self._held = self._held.lstrip()
        if self._held:
            self._step = self._at_start
            await self._step()

    async def _before_answer(self) -> None:
        start = "".join(self._held.split())
        if self._tools and start.startswith(_BARE_STARTS):
            self._step = self._in_call
        elif self._tools and any(bare.startswith(start) for bare in _BARE_STARTS):
            return
        else:
            self._step = self._in_answer
        await self._step()

    async def _in_answer(self) -> None:
        end = len(self._held) - (_partial_tag(self._held, OPENERS) if self._tools else 0)
        for opener in OPENER.finditer(self._held) if self._tools else ():
            from letscode.llm.repair.text_calls import may_start_call

            self._openers_seen += 1
            if self._openers_seen <= MAX_OPENERS and may_start_call(
                "".join(self._shown) + self._held[: opener.start()]
            ):
                end, self._step = opener.start(), self._in_call
                break
        text, self._held = self._held[:end], self._held[end:]
        if text:
            self._shown.append(text)
            await self._emit(TextDelta(text))

    async def _in_call(self) -> None:
        self._withheld.append(self._held)
        self._held = ""

    async def _release(self) -> None:
        text, self._withheld, self._held = "".join([*self._withheld, self._held]), [], ""
        if text:
            thinking = self._step == self._in_thinking
            await self._emit(ThinkingDelta(text) if thinking else TextDelta(text))


def _partial_tag(text: str, tags: tuple[str, ...]) -> int:
    """Count the characters at the end of `text` that may be the beginning of a tag."""
    start = max(text.rfind("<", -_LONGEST_TAG), text.rfind("[", -_LONGEST_TAG))
    tail = text[start:] if start >= 0 else ""
    return len(tail) if any(tag.startswith(tail) and tag != tail for tag in tags) else 0
