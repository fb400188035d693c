"""The `compaction` entry, and what the model sees of a branch that holds one."""

import functools
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from letscode import (
    AssistantMessage,
    Compaction,
    CustomMessage,
    Entry,
    Message,
    Part,
    Text,
    ToolMessage,
    UserMessage,
    cut_middle,
)
from letscode.core.records import CompactionBridge
from letscode.util.json_text import map_strings

_KEPT_WHEN_UNSTATED = 4
_IMAGE_CHARS = 4_000


def summary_text(compaction: Compaction) -> str:
    files = "\n\nFiles changed so far:\n" + "\n".join(compaction.files) if compaction.files else ""
    return f"Summary of the conversation so far:\n\n{compaction.summary}{files}"


def _shortened(compaction: Compaction, message: Message) -> Message:
    limit = compaction.cuts.get(message.id)
    return message if limit is None else cut(message, limit, message.id in compaction.requests)


class Remainder(msgspec.Struct):
    """What the last compaction left in view: older `requests`, and the branch from `start` on."""

    entry: Message
    compaction: Compaction
    requests: list[Message]
    start: int

    @property
    def states_its_pins(self) -> bool:
        """Whether the entry holds its pinned texts. Releases before 2.0 stored none."""
        return isinstance(self.entry, CustomMessage) and "pinned" in self.entry.payload


def is_compaction(message: Message) -> bool:
    return isinstance(message, CustomMessage) and message.kind == Compaction.kind


def remainder_of(branch: Sequence[Message], entries: Mapping[str, Entry]) -> Remainder | None:
    for index in reversed(range(len(branch))):
        if compaction := Compaction.of(branch[index]):
            kept = compaction.kept
            start = _unstated_start(branch, index) if kept is None else index - max(kept, 0)
            start = max(start, 0)
            recent = {message.id for message in branch[start:index]}
            older = (i for i in compaction.requests if i in entries and i not in recent)
            return Remainder(branch[index], compaction, [entries[i].message for i in older], start)
    return None


def _unstated_start(branch: Sequence[Message], end: int) -> int:
    """Find where the kept messages start, for an entry that does not say.

    letscode 0.x kept the last four messages, less any tool results at their head.
    """
    start, seen = end, 0
    for index in reversed(range(end)):
        if not isinstance(branch[index], CustomMessage):
            if not isinstance(branch[index], ToolMessage):
                start = index
            seen += 1
            if seen == _KEPT_WHEN_UNSTATED:
                break
    return start


def view_of(branch: Sequence[Message], remainder: Remainder) -> list[Message]:
    """The requests, the summary, then the recent messages."""
    shortened = functools.partial(_shortened, remainder.compaction)
    requests = [m for m in map(shortened, remainder.requests) if isinstance(m, UserMessage)]
    recent = [shortened(m) for m in branch[remainder.start :] if not is_compaction(m)]
    if not remainder.compaction.summary and remainder.start == 0:
        return recent
    opening: Message = CompactionBridge("Summarise our conversation so far.").entry()
    if requests:
        opening = replace(requests[0], content=[part for m in requests for part in m.content])
    view = [opening, remainder.entry]
    following = next((m for m in recent if not isinstance(m, CustomMessage)), None)
    closing = list(remainder.compaction.pinned)
    if not isinstance(following, UserMessage):
        closing.append("Continue from where you were.")
    if closing:
        view.append(CompactionBridge("\n\n".join(closing)).entry())
    return view + recent


def cut(message: Message, limit: int, is_request: bool = False) -> Message:
    """A copy in which no text is much longer than `limit`. What a request says stays whole."""
    shorten = functools.partial(cut_middle, limit=limit)
    if isinstance(message, CustomMessage):
        return replace(message, payload=map_strings(message.payload, shorten))
    typed = message.content[:1] if is_request else []
    content = typed + [_cut_part(part, limit) for part in message.content[len(typed) :]]
    if isinstance(message, AssistantMessage):
        calls = [
            replace(c, arguments=map_strings(c.arguments, shorten)) for c in message.tool_calls
        ]
        return replace(message, content=content, tool_calls=calls)
    return replace(message, content=content)


def _cut_part(part: Part, limit: int) -> Part:
    if isinstance(part, Text):
        return Text(cut_middle(part.text, limit))
    return part if limit >= _IMAGE_CHARS else Text("[An image was left out to fit the window.]")
