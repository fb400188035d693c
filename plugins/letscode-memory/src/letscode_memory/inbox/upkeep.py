"""Proposals to retire notes: those that are superseded, and those that are never recalled."""

import contextlib
import time
from pathlib import Path

import msgspec

from letscode import Message, ToolMessage, to_json
from letscode_memory.history.other_agents import propose_search
from letscode_memory.inbox.proposals import propose_retirement
from letscode_memory.notes.search import close_to
from letscode_memory.recall.ledger import entry_in
from letscode_memory.state import KIND, Memory
from letscode_memory.text.likeness import supersedes

_NEWEST_COMPARED = 20
_IDLE_CONVERSATIONS = 30
_IDLE_DAYS = 60
_IDLE_AT_A_TIME = 3


class Use(msgspec.Struct):
    """How many conversations one folder of notes has served, and which notes they were shown."""

    conversations: int = 0
    recalled: set[str] = set()


def record_use(messages: list[Message], memory: Memory) -> None:
    """Record the notes that a run showed to the model."""
    shown = {line.key for e in filter(None, map(entry_in, messages)) for line in e.notes}
    shown.update(k for m in messages if isinstance(m, ToolMessage) for k in m.details.get(KIND, ()))
    is_new = memory.counted_session != memory.ctx.session.id
    memory.counted_session = memory.ctx.session.id
    for scope in memory.store.folders if is_new or shown else ():
        use = _use(scope, memory)
        fresh = {key for key in shown if key.startswith(scope)} - use.recalled
        if is_new or fresh:
            updated = Use(use.conversations + is_new, use.recalled | fresh)
            memory.inbox.write(_use_file(scope, memory), to_json(updated))


async def propose_upkeep(memory: Memory) -> None:
    """Look for notes to retire, and for other agents' conversations to offer."""
    memory.store.refresh()
    if memory.store.count:
        _propose_superseded(memory)
        _propose_idle(memory)
    await propose_search(memory)


def _propose_superseded(memory: Memory) -> None:
    store = memory.store
    for new in filter(None, map(store.get, store.catalog.newest(_NEWEST_COMPARED))):
        for old in close_to(new.text, store):
            # A project's exception does not end a rule that holds in the other projects.
            covers = new.scope in (old.scope, "global") and new.saved_at > old.saved_at
            if covers and not old.is_lesson and supersedes(new.text, old.text):
                propose_retirement(old, f"The newer note {new.name} says: {new.text}", memory)


def _propose_idle(memory: Memory) -> None:
    """Propose the oldest few, so that a large store does not flood the inbox."""
    store, long_ago = memory.store, time.time() - _IDLE_DAYS * 86_400
    uses = {scope: _use(scope, memory) for scope in store.folders}
    room = _IDLE_AT_A_TIME - len(memory.inbox.read())
    for key in store.catalog.unpinned_before(long_ago):
        if room <= 0:
            return
        use = uses[key.partition("/")[0]]
        idle = use.conversations >= _IDLE_CONVERSATIONS and key not in use.recalled
        if idle and (note := store.get(key)):
            why = f"It has never been recalled, in {use.conversations} conversations."
            room -= propose_retirement(note, why, memory)


def _use_file(scope: str, memory: Memory) -> Path:
    return memory.inbox.folder(scope) / "use.json"


def _use(scope: str, memory: Memory) -> Use:
    """Read the record. A damaged one starts again, which only puts proposals off."""
    with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError):
        return msgspec.json.decode(_use_file(scope, memory).read_bytes(), type=Use)
    return Use()
