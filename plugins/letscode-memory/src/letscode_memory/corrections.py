"""Finding the notes that are close to a text, or that may correct others."""

from collections.abc import Iterable

from letscode_memory.likeness import closeness, may_correct, stems
from letscode_memory.notes import Note
from letscode_memory.ranking import best_first, by_words
from letscode_memory.store import Store

_CANDIDATES = 20
_CHANGES_CONSIDERED = 200
_MOST_CORRECTIONS = 2


def close_to(text: str, store: Store) -> list[Note]:
    """The notes that a new one with this text may repeat or correct, the closest first."""
    keys = best_first(by_words(store.catalog, text, with_related=False)) if store.count else []
    notes = filter(None, map(store.get, keys[:_CANDIDATES]))
    ours = stems(text)
    close = [note for note in notes if may_correct(text, note.text)]
    return sorted(close, key=lambda note: -closeness(ours, stems(note.text)))


def corrections(keys: list[str], store: Store, others: Iterable[str] = ()) -> dict[str, list[str]]:
    """For each of these notes that has any, the later ones that may correct it, newest first.

    The `others` are included as far as one of `keys` may correct them.
    """
    notes = {note.key: note for note in filter(None, map(store.get, [*keys, *others]))}
    candidates: dict[str, set[str]] = {key: set() for key in notes}
    for family in store.catalog.families(keys):
        for key in notes.keys() & family:
            candidates[key].update(family)
    for later, change in store.catalog.changes(_CHANGES_CONSIDERED):
        said, given_up = (frozenset(part.split()) for part in change.split("/"))
        for key, note in notes.items():
            if len(said & stems(note.text)) >= 2 or given_up & stems(note.text):
                candidates[key].add(later)
    found = {key: _correcting(notes[key], near, store) for key, near in candidates.items() if near}
    return {key: later for key, later in found.items() if later}


def _correcting(old: Note, candidates: set[str], store: Store) -> list[str]:
    others = filter(None, map(store.get, candidates))
    later = [
        new for new in others if new.saved_at > old.saved_at and may_correct(new.text, old.text)
    ]
    later.sort(key=lambda note: note.saved_at, reverse=True)
    return [note.key for note in later[:_MOST_CORRECTIONS]]
