"""Proposals to retire notes: those that are superseded, and those that are never recalled."""

import time

from letscode_memory.inbox.proposals import propose_retirement
from letscode_memory.inbox.use import use_of
from letscode_memory.notes.search import close_to
from letscode_memory.state import Memory
from letscode_memory.text.likeness import supersedes

_NEWEST_COMPARED = 20
_IDLE_CONVERSATIONS = 30
_IDLE_DAYS = 60
_IDLE_AT_A_TIME = 3


def propose_upkeep(memory: Memory) -> None:
    """Look for notes to retire."""
    memory.store.refresh()
    if memory.store.count:
        _propose_superseded(memory)
        _propose_idle(memory)


def _propose_superseded(memory: Memory) -> None:
    store = memory.store
    for new in filter(None, map(store.get, store.catalog.newest(_NEWEST_COMPARED))):
        for old in close_to(new.text, store):
            # A project's exception does not end a rule that holds in the other projects.
            covers = new.scope in (old.scope, "global") and new.saved_at > old.saved_at
            if covers and not old.is_lesson and supersedes(new.text, old.text):
                propose_retirement(old, "A newer note supersedes it.", memory, newer=new)


def _propose_idle(memory: Memory) -> None:
    """Propose the oldest few, so that a large store does not flood the inbox."""
    store, long_ago = memory.store, time.time() - _IDLE_DAYS * 86_400
    uses = {scope: use_of(scope, memory) for scope in store.folders}
    room = _IDLE_AT_A_TIME - len(memory.inbox.read())
    for key in store.catalog.unpinned_before(long_ago):
        if room <= 0:
            return
        use = uses[key.partition("/")[0]]
        idle = use.conversations >= _IDLE_CONVERSATIONS and key not in use.recalled
        if idle and (note := store.get(key)):
            why = f"It has never been recalled, in {use.conversations} conversations."
            room -= propose_retirement(note, why, memory)
