"""Notes that gave way to others. Each stays in its folder, as `NAME.md.replaced`."""

from letscode import LetscodeError, write_atomically
from letscode_memory.notes.folder import free_name
from letscode_memory.notes.note import Note, read_note
from letscode_memory.notes.store import Store

_SUFFIX = ".md.replaced"


def retire(note: Note, store: Store) -> str:
    """Stop sending a note. Returns what to tell the user."""
    with store.changing(note.scope):
        file = free_name(note.path.stem, _SUFFIX, store.folders.values())
        note.path.rename(note.path.with_name(file))
    name = file.removesuffix(_SUFFIX)
    return f"The old note is no longer sent. To bring it back: /memory restore {name}"


def keep_copy(note: Note, store: Store) -> None:
    """Keep among the replaced notes a copy of one that is about to be written over."""
    with store.changing(note.scope):
        file = free_name(note.path.stem, _SUFFIX, store.folders.values())
        write_atomically(note.path.with_name(file), note.path.read_bytes())


def replaced_notes(store: Store) -> dict[str, Note]:
    """List the replaced notes by name, the oldest first."""
    folders = store.folders.items()
    notes = [read_note(scope, path) for scope, f in folders for path in f.glob(f"*{_SUFFIX}")]
    notes.sort(key=lambda note: note.saved_at)
    return {note.path.name.removesuffix(_SUFFIX): note for note in notes}


def restore(name: str, store: Store) -> Note:
    """Bring a replaced note back. The note that took its place stays."""
    note = _find(name, store)
    with store.changing(note.scope):
        file = free_name(note.path.name.removesuffix(_SUFFIX), ".md", store.folders.values())
        note.path.rename(note.path.with_name(file))
    return store.note(f"{note.scope}/{file}")


def discard(name: str, store: Store) -> Note:
    """Delete a replaced note for good."""
    note = _find(name, store)
    store.delete(note)
    return note


def _find(name: str, store: Store) -> Note:
    if note := replaced_notes(store).get(name.rpartition("/")[2]):
        return note
    raise LetscodeError(f"No replaced note is called {name!r}. /memory replaced lists them.")
