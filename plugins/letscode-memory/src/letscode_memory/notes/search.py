"""Search of the notes by words: those that match a text, come close to it or correct others."""

from collections import defaultdict
from collections.abc import Iterable

from letscode_memory.notes.catalog import Catalog
from letscode_memory.notes.note import Note
from letscode_memory.notes.store import Store
from letscode_memory.text.likeness import closeness, may_correct, stems
from letscode_memory.text.related_words import related
from letscode_memory.text.words import both_ends, pieces, query_words

Scores = dict[str, float]

_CANDIDATES = 200
_PIECES_WEIGHT = 0.2
_RELATED_WEIGHT = 0.6
_COMMON_WORDS = 2
_COMMON_WORD_SCORE = 1
_CLOSE_CANDIDATES = 20
_CHANGES_CONSIDERED = 200
_MOST_CORRECTIONS = 2


def by_words(catalog: Catalog, text: str) -> Scores:
    """Score notes by BM25 over whole words, and with less weight over parts and related words."""
    found = query_words(text)
    scores = defaultdict(float, catalog.matches("words", found, _CANDIDATES))
    parts = pieces(found, both_ends(text))[:_CANDIDATES]
    for key, score in catalog.matches("pieces", parts, _CANDIDATES).items():
        scores[key] += _PIECES_WEIGHT * score
    for key, score in catalog.matches("words", related(found), _CANDIDATES).items():
        scores[key] += _RELATED_WEIGHT * score
    # FTS5 gives next to nothing for a word that half the notes hold, though it rules out the rest.
    for word in catalog.common(found)[:_COMMON_WORDS]:
        for key in catalog.matches("words", [word], _CANDIDATES):
            scores[key] += _COMMON_WORD_SCORE
    return scores


def best_first(scores: Scores, share_of_best: float = 0) -> list[str]:
    """Sort the keys by score, without those that score under a share of the best."""
    least = share_of_best * max(scores.values(), default=0)
    return sorted((key for key in scores if scores[key] >= least), key=lambda key: -scores[key])


def close_to(text: str, store: Store) -> list[Note]:
    """Find the notes that a new one with this text may repeat or correct, the closest first."""
    terms = query_words(text) if store.count else []
    notes = filter(None, map(store.get, store.catalog.matches("words", terms, _CLOSE_CANDIDATES)))
    ours = stems(text)
    close = [note for note in notes if may_correct(text, note.text)]
    return sorted(close, key=lambda note: -closeness(ours, stems(note.text)))


def closest_to(text: str, store: Store) -> Note | None:
    """Find the note that a new one with this text is most likely to correct."""
    return next(iter(close_to(text, store)), None)


def corrections(keys: list[str], store: Store, others: Iterable[str] = ()) -> dict[str, list[str]]:
    """Map each of these notes to the later ones that may correct it, if any, newest first.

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
