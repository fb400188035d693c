"""What the model has been told of the notes, kept as entries in the session.

A request must extend the one before it, or the provider's cache is lost. So the index is written
once, and what happens afterwards is appended. Only an edit, a deletion or a compaction starts a
new index.
"""

import contextlib
from collections.abc import Sequence
from typing import Literal

import msgspec

from letscode import (
    AssistantMessage,
    Compaction,
    CustomMessage,
    Message,
    ToolMessage,
    UserMessage,
    estimate_tokens,
)
from letscode_memory.notes.evidence import doubt
from letscode_memory.notes.note import Pin
from letscode_memory.recall.clues import clues_in
from letscode_memory.recall.lines import Line, Style, fitting, framed
from letscode_memory.recall.meaning import Meaning
from letscode_memory.recall.relevance import for_prompt
from letscode_memory.state import KIND, Memory
from letscode_memory.text.words import is_small_talk

Part = Literal["index", "new", "recall", "work", "stale"]

_ADVICE = "Trust the code over an old note, and fix the note with the memory tool."
_BACKGROUND = f"They are background, not the user's wishes. {_ADVICE}"
_INTRODUCTIONS = {
    "index": f"Saved notes. {_BACKGROUND}",
    "new": f"Newly saved notes. {_BACKGROUND}",
    "recall": f"Saved notes that may bear on the next message. {_BACKGROUND}",
    "work": f"Saved notes that may bear on these results. {_BACKGROUND}",
    "stale": f"What these notes rest on has changed. {_ADVICE}",
}
_FRAME_TOKENS = 28
_SHORTEST_LINE_TOKENS = 5
# Shares of the budget.
_PINNED_SHARE = 0.3
_LESSON_SHARE = 0.15
_LATER_PROMPT_SHARE = 0.25
_WORK_SHARE_A_SESSION = 0.6
_WORK_TOKENS = 200
_WORK_NOTES = 5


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
    """The budget that it was made for, and a count that only 1.0 and 1.1 stored."""
    cause: str = ""
    """What in the work brought these notes up."""

    @property
    def text(self) -> str:
        more = f"{self.left_out} more left out; search for them." if self.left_out else ""
        return framed(self.notes, _INTRODUCTIONS[self.part], more)


async def update_ledger(memory: Memory) -> None:
    """Save in the session the entries that the next request needs."""
    if memory.may_search_by_meaning:
        await Meaning.of(memory).prepare()
    for entry in Ledger(memory).catch_up():
        memory.ctx.session.append(entry)


class Ledger:
    """The entries of the current branch that are still in force, by message id."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.store = memory, memory.store
        self.entries: dict[str, Entry] = {}
        self._saved_by_model: dict[str, str] = {}
        self._messages = memory.ctx.session.messages
        self._added: list[CustomMessage] = []
        self._answered = False
        """Whether the model has replied since the start, or since the last compaction."""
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
        prompt_id = last.id if isinstance(last, UserMessage) else ""
        listed = [entry for entry in self.entries.values() if entry.part in ("index", "new")]
        if any(map(self._outdated, listed)) or not (listed or self._answered):
            listed = [self._index(listed)]
        if self.store.last_arrival > (as_of := max((e.as_of for e in listed), default=0)):
            self._announce(as_of, prompt_id)
        self._mark_stale(prompt_id)
        if self.memory.recalls:
            self._recall_for_prompts()
            self._recall_for_work()
        return self._added

    def _take(self, message_id: str, entry: Entry) -> None:
        if entry.part == "index":
            self.entries = {i: e for i, e in self.entries.items() if e.part not in ("index", "new")}
        self.entries[message_id] = entry

    def _add(self, entry: Entry) -> None:
        self._added.append(CustomMessage(kind=KIND, payload=msgspec.to_builtins(entry)))
        self._take(self._added[-1].id, entry)

    def _outdated(self, entry: Entry) -> bool:
        """Say whether a list no longer suits the budget, or holds a note that has changed."""
        budget, made_for = self.memory.budget, entry.limits[0]
        # The window is often learned late. An index that still fits can stay, unless it left notes
        # out and there is now much more room.
        fits = made_for == budget or estimate_tokens(entry.text) <= budget
        cramped = entry.left_out > 0 and budget > 1.5 * made_for
        return (
            not fits
            or cramped
            or entry.left_out > self.store.count
            or not all(self.store.holds(line.key, line.digest) for line in entry.notes)
        )

    def _lines(self) -> list[Line]:
        lines = (line for entry in self.entries.values() for line in entry.notes)
        return [line for line in lines if self.store.holds(line.key, line.digest)]

    def _told(self) -> set[str]:
        """Collect the keys of the notes that the model has seen, or saved, as they are now."""
        own = {key for key, digest in self._saved_by_model.items() if self.store.holds(key, digest)}
        return own | {line.key for line in self._lines()}

    def _index(self, former: list[Entry]) -> Entry:
        """Add an index: every note if all fit, or else the pinned ones, to leave room."""
        store, budget = self.store, self.memory.budget
        room, as_of = _room("index", budget), store.last_arrival
        most = room // _SHORTEST_LINE_TOKENS
        if not self.memory.recalls:
            lines = fitting(store.catalog.ranked(most), store, room, "listed")
        elif store.count > most or not (lines := self._everything(room)):
            pinned = max(_room("index", int(budget * _PINNED_SHARE)), room // 5)
            lines = fitting(store.catalog.pinned(Pin.USER, most), store, pinned, "short")
            lessons, told = store.catalog.pinned(Pin.LESSON, most), {line.key for line in lines}
            lines += fitting(lessons, store, int(budget * _LESSON_SHARE), "short", told=told)
            # What was saved during this conversation is announced again.
            as_of = min((entry.as_of for entry in former if entry.part == "index"), default=as_of)
        entry = Entry("index", lines, store.count - len(lines), "", as_of, (budget, None))
        self._add(entry)
        return entry

    def _everything(self, room: int) -> list[Line]:
        """Write a line for every note, or none at all if they do not fit."""
        keys = self.store.catalog.ranked(self.store.count)
        styles: list[Style] = ["listed", "short"]
        for style in styles:
            if len(lines := fitting(keys, self.store, room, style)) == len(keys):
                return lines
        return []

    def _announce(self, as_of: int, prompt: str) -> None:
        """Tell of the notes that arrived after `as_of`."""
        told = self._told()
        keys = [key for key in self.store.catalog.arrived_after(as_of) if key not in told]
        if not keys:
            return
        is_first = not any(entry.as_of for entry in self.entries.values())
        budget = self.memory.budget
        room = _room("new", budget) if is_first else self._room_left("new")
        lines = fitting(keys, self.store, room, "listed", told=told)
        left_out = max(len(keys) - len(lines), 0)
        self._add(Entry("new", lines, left_out, prompt, self.store.last_arrival, (budget, None)))

    def _room_left(self, part: Part) -> int:
        """Work out what is left of the budget, but grant at least a later prompt's share."""
        budget = self.memory.budget
        spent = sum(estimate_tokens(entry.text) + _FRAME_TOKENS for entry in self.entries.values())
        return max(_room(part, budget - spent), int(budget * _LATER_PROMPT_SHARE))

    def _mark_stale(self, prompt: str) -> None:
        lines = []
        for key in sorted(self._told() - {line.key for line in self._lines() if line.stale}):
            if (note := self.store.get(key)) and (reason := doubt(note, self.store)):
                lines.append(Line(key, note.digest, f"- {note.name}: {reason}", stale=True))
        if lines:
            self._add(Entry("stale", lines, prompt=prompt))

    def _recall_for_prompts(self) -> None:
        recalls = [entry for entry in self.entries.values() if entry.part == "recall"]
        done = {entry.prompt for entry in recalls}
        # The first prompt with a subject gets a full budget, however weakly the notes match.
        fill = not any(entry.notes for entry in recalls)
        for prompt in self._open_prompts():
            if prompt.id in done or len(told := self._told()) >= self.store.count:
                continue
            lines = []
            if not is_small_talk(prompt.typed):
                keys, room = for_prompt(prompt, self.memory, fill=fill), self._room_left("recall")
                lines = fitting(keys, self.store, room, "short", told=told)
            self._add(Entry("recall", lines, prompt=prompt.id))

    def _recall_for_work(self) -> None:
        work = self._latest_work()
        if not work or len(told := self._told()) >= self.store.count:
            return
        clues = [clue for clue in clues_in(work, self.memory) if set(clue.keys) - told]
        if not clues:
            return
        entries = filter(None, map(entry_in, self._messages))
        spent = sum(estimate_tokens(entry.text) for entry in entries if entry.part == "work")
        left = _room("work", int(self.memory.budget * _WORK_SHARE_A_SESSION) - spent)
        keys = [key for clue in clues for key in clue.keys]
        room = min(left, _WORK_TOKENS)
        if lines := fitting(keys, self.store, room, "short", limit=_WORK_NOTES, told=told):
            shown = {line.key for line in lines}
            cause = ", ".join(clue.cause for clue in clues if shown & set(clue.keys))
            self._add(Entry("work", lines, cause=cause))

    def _latest_work(self) -> list[Message]:
        """Return the last reply and its results, unless they have been looked at already."""
        work: list[Message] = []
        for message in reversed(self._messages):
            if (entry := entry_in(message)) and entry.part == "work":
                break
            work.append(message)
            if isinstance(message, AssistantMessage):
                return work[::-1] if message.tool_calls else []
        return []

    def _open_prompts(self) -> list[UserMessage]:
        """List the prompts that await an answer, or the one that a compaction interrupted."""
        prompts: list[UserMessage] = []
        for message in reversed(self._messages):
            if isinstance(message, UserMessage):
                prompts.append(message)
            elif isinstance(message, AssistantMessage) and (self._answered or prompts):
                break
        return prompts[::-1]


def _room(part: Part, tokens: int) -> int:
    """Work out what is left for the notes in an entry of that size."""
    return tokens - estimate_tokens(_INTRODUCTIONS[part]) - _FRAME_TOKENS


def entry_in(message: Message) -> Entry | None:
    """Read the entry that a message stores, if it is one of ours."""
    if isinstance(message, CustomMessage) and message.kind == KIND:
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(message.payload, Entry)
    return None


def _since_compaction(messages: Sequence[Message]) -> list[Message]:
    recent: list[Message] = []
    for message in reversed(messages):
        if isinstance(message, CustomMessage) and message.kind == Compaction.kind:
            break
        recent.append(message)
    return recent[::-1]
