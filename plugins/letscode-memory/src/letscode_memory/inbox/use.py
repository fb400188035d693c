"""The record of which notes have ever been recalled, in `inbox/use.json`."""

import contextlib
from pathlib import Path

import msgspec

from letscode import Message, ToolMessage, to_json, write_atomically
from letscode_memory.recall.ledger import entry_in
from letscode_memory.state import KIND, Memory


class Use(msgspec.Struct):
    """How many conversations one folder of notes has served, and which notes they were shown."""

    conversations: int = 0
    recalled: set[str] = set()


def record_use(messages: list[Message], memory: Memory) -> None:
    """Record the notes that a run showed to the model."""
    shown = {line.key for entry in filter(None, map(entry_in, messages)) for line in entry.notes}
    shown.update(k for m in messages if isinstance(m, ToolMessage) for k in m.details.get(KIND, ()))
    is_new = memory.counted_session != memory.ctx.session.id
    memory.counted_session = memory.ctx.session.id
    for scope in memory.store.folders if is_new or shown else ():
        use = use_of(scope, memory)
        fresh = {key for key in shown if key.startswith(scope)} - use.recalled
        if is_new or fresh:
            updated = Use(use.conversations + is_new, use.recalled | fresh)
            with contextlib.suppress(OSError):
                write_atomically(_use_file(scope, memory), to_json(updated), durable=False)


def _use_file(scope: str, memory: Memory) -> Path:
    return memory.inbox.folder(scope) / "use.json"


def use_of(scope: str, memory: Memory) -> Use:
    """Read the record. A damaged one starts again, which only puts proposals off."""
    with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError):
        return msgspec.json.decode(_use_file(scope, memory).read_bytes(), type=Use)
    return Use()
