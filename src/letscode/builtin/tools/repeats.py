"""Leaving out of a request the lines of a result that an earlier message of that request holds.

This is done to each request, and never to what is stored, so a note cannot point to text that a
compaction has since removed. A result's form depends only on the messages before it, so every
request still extends the last.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from letscode import (
    AssistantMessage,
    CommandDetails,
    FileDetails,
    Message,
    Text,
    ToolCall,
    ToolMessage,
    one_line,
)
from letscode.core.records import CompactionBridge

_MIN_CHARS = 400  # Fewer are not worth a note, or a look back.
_KEY_LINES = 3
_PLACES_TRIED = 4
_NUMBER = re.compile(r" *(\d{1,9})\t")
_WORK = (AssistantMessage, ToolMessage)
_WRITTEN = ("content", "new_string")


class _Source(NamedTuple):
    """A text that the model can see. None stands for each line that was left out of it."""

    name: str
    lines: list[str | None]


class Repeats:
    """The last request's replies and results, as given and as sent, and an index of their lines."""

    def __init__(self) -> None:
        self._start_over([])

    def _start_over(self, bridges: list[CompactionBridge]) -> None:
        """Forget all but the text that a compaction kept, which stands before every result."""
        self._bridges = bridges
        self._given: list[Message] = []
        self._sent: list[Message] = []
        self._places: dict[int, list[tuple[_Source, int]]] = {}
        self._calls: dict[str, ToolCall] = {}
        self._shortened: list[tuple[str, dict[str, Any]]] = []
        self._change_failed = self._wants_a_fresh_look = False
        for bridge in bridges:
            lines = _unnumbered(bridge.text.split("\n"))
            self._index(_Source("the text that follows the summary", [*lines]))

    def left_out(self, messages: list[Message]) -> list[Message]:
        work = [message for message in messages if isinstance(message, _WORK)]
        bridges = list(filter(None, map(CompactionBridge.of, messages)))
        if bridges != self._bridges or work[: len(self._given)] != self._given:
            self._start_over(bridges)
        for message in work[len(self._given) :]:
            self._sent.append(self._take(message))
            self._given.append(message)
        sent = iter(self._sent)
        return [next(sent) if isinstance(message, _WORK) else message for message in messages]

    def _take(self, message: Message) -> Message:
        if isinstance(message, AssistantMessage):
            self._calls = {call.id: call for call in message.tool_calls}
            # After a failed edit, the model reads in order to copy the text with more care.
            self._wants_a_fresh_look, self._change_failed = self._change_failed, False
            for call in message.tool_calls:
                for name, text in _texts_written(call.arguments, ""):
                    self._index(_Source(name, [*text.split("\n")]))
        elif isinstance(message, ToolMessage) and message.tool_call_id in self._calls:
            return self._result(message, self._calls[message.tool_call_id])
        return message

    def _result(self, result: ToolMessage, call: ToolCall) -> ToolMessage:
        command, file = CommandDetails.of(result), FileDetails.of(result)
        if command:
            name = f"the output of `{one_line(command.command, 50)}`"
        elif file and file.version and file.diff is None:
            name = f"your read of {one_line(str(call.arguments.get('path', file.path)), 200)}"
        else:
            self._change_failed |= result.is_error
            return result
        if not (result.content and isinstance(first := result.content[0], Text)):
            return result
        lines = first.text.split("\n")
        source = _Source(name, [*_unnumbered(lines)])
        asked_again = (call.name, call.arguments) in self._shortened
        if asked_again:
            self._shortened.remove((call.name, call.arguments))
        elif not (self._wants_a_fresh_look or (command and command.failed)):
            advice = "" if command else " Read again to have them repeated."
            if (text := self._without_repeats(lines, source, advice)) != first.text:
                self._shortened.append((call.name, call.arguments))
                result = replace(result, content=[Text(text), *result.content[1:]])
        self._index(source)
        return result

    def _without_repeats(self, lines: list[str], source: _Source, advice: str) -> str:
        """Put a note in each long repeat, whose first and last lines stay to mark the place."""
        kept, row = [], 0
        while row < len(lines):
            length, name = self._longest_repeat(source.lines, row)
            run = lines[row : row + max(length, 1)]
            inside = run[1:-1]
            if sum(map(len, inside)) >= _MIN_CHARS:
                note = f"[{len(inside)} lines not repeated: they are as in {name} above.{advice}]"
                kept += [run[0], note, run[-1]]
                source.lines[row + 1 : row + length - 1] = [None] * len(inside)
            else:
                kept += run
            row += len(run)
        return "\n".join(kept)

    def _longest_repeat(self, lines: list[str | None], row: int) -> tuple[int, str]:
        longest = 0, ""
        for source, start in self._places.get(_key(lines, row), ()):
            most = min(len(lines) - row, len(source.lines) - start)
            differing = (n for n in range(most) if lines[row + n] != source.lines[start + n])
            if (length := next(differing, most)) >= longest[0]:
                longest = length, source.name
        return longest

    def _index(self, source: _Source) -> None:
        for row, line in enumerate(source.lines):
            if line is not None:
                places = self._places.setdefault(_key(source.lines, row), [])
                places[_PLACES_TRIED - 1 :] = [(source, row)]


def _key(lines: list[str | None], row: int) -> int:
    return hash(tuple(lines[row : row + _KEY_LINES]))


def _unnumbered(lines: list[str]) -> list[str]:
    """Drop the numbers of lines, which an edit shifts. A number that does not count on is data."""
    labels = [_NUMBER.match(line) for line in lines]
    numbers = [None, *(label and int(label[1]) for label in labels), None]
    bare = []
    for row, (line, label) in enumerate(zip(lines, labels, strict=True)):
        before, after = numbers[row], numbers[row + 2]
        if label and (before == int(label[1]) - 1 or after == int(label[1]) + 1):
            line = line[label.end() :]
        bare.append(line)
    return bare


def _texts_written(arguments: dict[str, Any], outer_path: object) -> Iterator[tuple[str, str]]:
    """Each text that a call gives for a file, with words for where it stands."""
    if path := arguments.get("path") or outer_path:
        name = f"the text that you gave for {one_line(str(path), 200)}"
        texts = (arguments.get(key) for key in _WRITTEN)
        yield from ((name, text) for text in texts if isinstance(text, str))
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else ():
        if isinstance(edit, dict):
            yield from _texts_written(edit, path)
