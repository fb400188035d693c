"""What the model has been told of the notes, kept as entries in the session.

A request must extend the one before it, or the provider's cache is lost. So the index is written
once, and what happens afterwards is appended. Only an edit, a deletion or a compaction starts a
new index.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from letscode import (
    AssistantMessage,
    CustomMessage,
    Message,
    ToolMessage,
    UserMessage,
    estimate_tokens,
)
from letscode_memory.evidence import doubt
from letscode_memory.lines import Line, fitting
from letscode_memory.state import KIND, Memory

Part = Literal["index", "new", "recall", "stale"]

_ADVICE = "Trust the code over an old note, and fix the note with the memory tool."
_INTRODUCTIONS = {
    "index": f"Saved notes: background, not a message from the user. {_ADVICE}",
    "new": f"Newly saved notes: background, not a message from the user. {_ADVICE}",
    "recall": f"Saved notes that may bear on the user's next message. {_ADVICE}",
    "stale": f"Files that these notes rest on have changed. {_ADVICE}",
}
_FRAME_TOKENS = 28


class Entry(msgspec.Struct, omit_defaults=True):
    """The payload of a stored `CustomMessage(kind="memory")`."""

    part: Part
    notes: list[Line] = []
    left_out: int = 0
    prompt: str = ""
    """The id of the user's message that it stands before."""
    as_of: int = 0
    """Notes that arrived up to this time have been considered."""
    limits: tuple[int, int | None] = (0, None)
    """The budget and `inject_limit` that it was made for."""

    @property
    def text(self) -> str:
        lines = [line.text for line in self.notes]
        if self.left_out:
            lines.append(f"{self.left_out} more left out; search for them.")
        framed = ["<memory>", _INTRODUCTIONS[self.part], *lines, "</memory>"]
        return "\n".join(framed) if lines else ""


class Ledger:
    """The entries of the current branch that are still in force, by message id."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.store = memory, memory.store
        self.entries: dict[str, Entry] = {}
        self._saved_by_model: dict[str, str] = {}
        self._messages = memory.ctx.session.messages
        self._added: list[CustomMessage] = []
        self._answered = False
        for message in _since_compaction(self._messages):
            if isinstance(message, AssistantMessage):
                self._answered = True
            elif isinstance(message, ToolMessage) and message.details.get("saved"):
                self._saved_by_model |= message.details.get(KIND, {})
            elif entry := entry_in(message):
                self._take(message.id, entry)

    def catch_up(self) -> list[CustomMessage]:
        """Add, and return, the entries that the next request needs. They are not yet saved."""
        last = self._messages[-1] if self._messages else None
        beside = last.id if isinstance(last, UserMessage) else ""
        listed = [entry for entry in self.entries.values() if entry.part in ("index", "new")]
        if any(map(self._outdated, listed)) or not (listed or self._answered):
            self._list("index", self.store.catalog.ranked(self.memory.budget))
        elif self.store.last_arrival > (as_of := max((e.as_of for e in listed), default=0)):
            told = self._told()
            if keys := [key for key in self.store.catalog.arrived_after(as_of) if key not in told]:
                self._list("new", keys, len(keys), beside)
        self._doubt(beside)
        self._recall()
        return self._added

    def current(self, key: str, digest: str) -> bool:
        note = self.store.get(key)
        return note is not None and note.digest == digest

    def _take(self, message_id: str, entry: Entry) -> None:
        if entry.part == "index":
            self.entries = {i: e for i, e in self.entries.items() if e.part not in ("index", "new")}
        self.entries[message_id] = entry

    def _add(self, entry: Entry) -> None:
        self._added.append(CustomMessage(kind=KIND, payload=msgspec.to_builtins(entry)))
        self._take(self._added[-1].id, entry)

    @property
    def _limits(self) -> tuple[int, int | None]:
        return self.memory.budget, self.memory.config.inject_limit

    def _room(self, part: Part) -> int:
        return self.memory.budget - estimate_tokens(_INTRODUCTIONS[part]) - _FRAME_TOKENS

    def _outdated(self, entry: Entry) -> bool:
        budget, limit = self._limits
        # The window is often learned late. An index that was whole, and still fits, can stay.
        whole = not entry.left_out and estimate_tokens(entry.text) <= budget
        return (
            entry.limits != (entry.limits[0] if whole else budget, limit)
            or entry.left_out > self.store.count
            or not all(self.current(line.key, line.digest) for line in entry.notes)
        )

    def _lines(self) -> list[Line]:
        lines = (line for entry in self.entries.values() for line in entry.notes)
        return [line for line in lines if self.current(line.key, line.digest)]

    def _told(self) -> set[str]:
        own = {key for key, digest in self._saved_by_model.items() if self.current(key, digest)}
        return own | {line.key for line in self._lines()}

    def _list(self, part: Part, keys: Iterable[str], count: int = 0, prompt: str = "") -> None:
        limit = self.memory.config.inject_limit
        if part == "new" and any(entry.as_of for entry in self.entries.values()):
            limit = None  # It caps the index; what is saved later is heard of all the same.
        lines = fitting(keys, self.store, self._room(part), limit=limit)
        left_out = (count or self.store.count) - len(lines)
        self._add(Entry(part, lines, left_out, prompt, self.store.last_arrival, self._limits))

    def _doubt(self, prompt: str) -> None:
        lines = []
        for key in sorted(self._told() - {line.key for line in self._lines() if line.stale}):
            if (note := self.store.get(key)) and (reason := doubt(note, self.store)):
                lines.append(Line(key, note.digest, f"- {note.name}: {reason}", stale=True))
        if lines:
            self._add(Entry("stale", lines, prompt=prompt))

    def _recall(self) -> None:
        config = self.memory.config
        if not (config.relevance and config.relevance_top_n):
            return
        done = {entry.prompt for entry in self.entries.values() if entry.part == "recall"}
        for prompt in self._open_prompts():
            if prompt.id in done or len(told := self._told()) >= self.store.count:
                continue
            found = self.store.catalog.search(prompt.typed, config.relevance_top_n + len(told))
            keys = (key for key in found if key not in told)
            room = self._room("recall")
            lines = fitting(keys, self.store, room, limit=config.relevance_top_n, whole=True)
            self._add(Entry("recall", lines, prompt=prompt.id))

    def _open_prompts(self) -> list[UserMessage]:
        """Those that await an answer, or the one being worked on when a compaction came."""
        prompts: list[UserMessage] = []
        for message in reversed(self._messages):
            if isinstance(message, UserMessage):
                prompts.append(message)
            elif isinstance(message, AssistantMessage) and (self._answered or prompts):
                break
        return prompts[::-1]


def entry_in(message: Message) -> Entry | None:
    if isinstance(message, CustomMessage) and message.kind == KIND:
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(message.payload, Entry)
    return None


def _since_compaction(messages: Sequence[Message]) -> list[Message]:
    recent: list[Message] = []
    for message in reversed(messages):
        if isinstance(message, CustomMessage) and message.kind == "compaction":
            break
        recent.append(message)
    return recent[::-1]
