"""What the three readers share: lines of JSON, branches, and the messages that they make."""

import codecs
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from letscode import (
    AssistantMessage,
    Compaction,
    Message,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
    cut_middle,
    from_json,
    printable,
)

T = TypeVar("T")
Lines = Callable[[], Iterable[bytes]]
"""Reads a file from its start. A tree takes two readings, so that no file is held whole."""

_MAX_LINE_BYTES = 64 << 20
_RESULT_CHARS = 30_000
_SUMMARISED_RESULT_CHARS = 1_000
_REQUESTS_KEPT = 3
_IMAGE = "[An image was left out.]"
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
# The programs put their own remarks in the user's turn, mostly in tags that HTML does not have.
_NOT_TYPED = re.compile(
    r"<(?:[a-z]+[_-][\w-]+|skill|image|/image)\b.*>|# AGENTS\.md instructions.*"
    r"|\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)


class Block(msgspec.Struct):
    """A piece of a message's content. All three formats call its kind `type`."""

    type: str = ""
    text: str = ""


def lines_of(path: Path, most: int | None = None) -> Iterator[bytes]:
    """Read a line at a time, since a file may have gigabytes. An overlong line comes in pieces."""
    with path.open("rb") as file:
        for line in islice(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), most):
            yield line.removeprefix(codecs.BOM_UTF8)


def records(lines: Iterable[bytes], shape: type[T]) -> Iterator[T]:
    """Decode the fields that `shape` names, and skip each line that is damaged or unknown."""
    decoder = msgspec.json.Decoder(shape)
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError, msgspec.MsgspecError):
            try:
                record = decoder.decode(line)
            except msgspec.ValidationError:
                continue
            except (msgspec.DecodeError, UnicodeError):  # JavaScript can write half a character.
                record = msgspec.convert(from_json(line), shape)
            yield record


def branch(parents: dict[str, str | None], leaf: str) -> set[str]:
    """Collect the ids from `leaf` up. Where a parent is lost, the line before stands for it."""
    before = dict(zip(parents, [None, *parents], strict=False))
    found: set[str] = set()
    place: str | None = leaf
    while place and place not in found:
        found.add(place)
        parent = parents[place]
        place = parent if parent is None or parent in parents else before[place]
    return found


def texts_of(content: str | Iterable[Block]) -> list[str]:
    """List the texts of a content, with a remark in the place of each image."""
    if isinstance(content, str):
        return [content]
    texts = (_IMAGE if "image" in block.type else block.text for block in content)
    return [text for text in texts if text]


class Transcript:
    """Builds a conversation's messages, with each result after the reply that made its call.

    Reasoning is left out, since only the provider that signed it would take it back.
    """

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._time = 0.0
        self._summarised = 0
        self._reply: AssistantMessage | None = None
        self._open_calls: set[str] = set()

    def at(self, timestamp: str) -> None:
        """Set the time of the messages that follow."""
        with contextlib.suppress(ValueError, OverflowError):
            self._time = datetime.fromisoformat(timestamp).timestamp()

    def prompt(self, texts: list[str]) -> None:
        bare = (printable(_REMINDER.sub("", text)).strip() for text in texts)
        if typed := "\n\n".join(text for text in bare if text and not _NOT_TYPED.fullmatch(text)):
            self._add(UserMessage([Text(typed)], timestamp=self._time))

    def reply(self, texts: list[str]) -> None:
        if parts := [Text(printable(text)) for text in texts if text.strip()]:
            self._open_reply().content += parts

    def call(self, call_id: str, name: str, arguments: Any) -> None:
        reply = self._open_reply()
        given = arguments if isinstance(arguments, dict) else {"input": arguments}
        reply.tool_calls.append(ToolCall(call_id, printable(name), given))
        reply.stop_reason = "tool_calls"
        self._open_calls.add(call_id)

    def result(self, call_id: str, texts: list[str], *, is_error: bool = False) -> None:
        """Add a result, unless its call is on another branch."""
        if call_id in self._open_calls:
            self._open_calls.remove(call_id)
            text = cut_middle(_REMINDER.sub("", "\n".join(texts)), _RESULT_CHARS)
            self.messages.append(ToolMessage(call_id, [Text(text)], is_error, timestamp=self._time))
            self._reply = self._reply if self._open_calls else None

    def summary(self, text: str, kept: int = 0) -> None:
        """Have a summary stand for all but the last `kept` messages, and the newest requests."""
        dropped = self.messages[self._summarised : len(self.messages) - kept]
        self._summarised += len(dropped)
        for message in dropped:  # No model sees these again, and they are most of a large file.
            if isinstance(message, ToolMessage):
                message.content = [Text(cut_middle(message.text, _SUMMARISED_RESULT_CHARS))]
        newest = (m.id for m in reversed(self.messages) if isinstance(m, UserMessage))
        requests = list(islice(newest, _REQUESTS_KEPT))[::-1]
        entry = Compaction(summary=printable(text), kept=kept, requests=requests).entry()
        entry.timestamp = self._time
        self._add(entry)

    def take_back(self, prompts: int) -> None:
        """Remove the last prompts, and all that followed them."""
        places = [n for n, message in enumerate(self.messages) if isinstance(message, UserMessage)]
        if places and prompts > 0:
            del self.messages[places[-min(prompts, len(places))] :]
            self._reply, self._open_calls = None, set()

    def finished(self) -> list[Message]:
        """Give the messages. Results are cleaned only now, when summaries have cut most of them."""
        for message in self.messages:
            if isinstance(message, ToolMessage):
                message.content = [Text(printable(message.text))]
        return self.messages

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self._reply, self._open_calls = None, set()

    def _open_reply(self) -> AssistantMessage:
        """Return the reply being built. The programs store one reply as several lines."""
        if self._reply is None:
            self._reply = AssistantMessage(stop_reason="end_turn", timestamp=self._time)
            self.messages.append(self._reply)
        return self._reply
