"""The one ranking of the notes, for a prompt, an error or a search."""

from collections import defaultdict

from letscode import PromptMeta, UserMessage
from letscode_memory.notes.search import best_first, by_words
from letscode_memory.recall.meaning import Meaning
from letscode_memory.state import Memory
from letscode_memory.text.paths import names_for, paths_in
from letscode_memory.text.words import both_ends

_NOTES_A_PATH = 5
_NEWEST = 500
_NEIGHBOUR_SHARE = 0.25
_NEIGHBOUR_FALL = 0.7
_NEIGHBOUR_PLACES = 4
_NEIGHBOUR_SECONDS = 600
_NOTES_WITH_NEIGHBOURS = 40
# As shares of the best score.
_FAIR_MATCH = 0.25
GOOD_MATCH = 0.4


def ranked(text: str, memory: Memory, weakest: float = 0) -> list[str]:
    """List the notes that match, the best first, down to the share `weakest` of the best score.

    Each note lends a part of its score to those that were saved beside it, since they are mostly
    on its subject in other words.
    """
    catalog = memory.store.catalog
    own = Meaning.of(memory).mixed_with(by_words(catalog, text), text)
    scores = defaultdict(float, own)
    for key in best_first(own)[:_NOTES_WITH_NEIGHBOURS]:
        for side in catalog.saved_beside(key, _NEIGHBOUR_PLACES, _NEIGHBOUR_SECONDS):
            for distance, other in enumerate(side):
                scores[other] += max(own[key], 0) * _NEIGHBOUR_SHARE * _NEIGHBOUR_FALL**distance
    return best_first(scores, weakest)


def for_prompt(prompt: UserMessage, memory: Memory, *, fill: bool) -> list[str]:
    """Rank the notes for a prompt. To `fill` a budget, weak matches and then the newest follow."""
    paths = [*PromptMeta.of(prompt).files, *paths_in(both_ends(prompt.typed))]
    named = [key for path in paths for key in for_path(path, memory)]
    if fill:
        return named + ranked(prompt.typed, memory) + memory.store.catalog.newest(_NEWEST)
    return named + ranked(prompt.typed, memory, _FAIR_MATCH)


def for_path(path: str, memory: Memory) -> list[str]:
    """List the notes that rest on a file, or name it or a folder that it lies in."""
    inside = path.removeprefix(f"{memory.store.root}/")
    catalog = memory.store.catalog
    keys = [key for name in names_for(inside) for key in catalog.naming(name, _NOTES_A_PATH)]
    return keys[:_NOTES_A_PATH]


async def for_search(text: str, memory: Memory) -> list[str]:
    """Rank the notes that match a search well."""
    if not memory.store.count:
        return []
    if memory.may_search_by_meaning:
        await Meaning.of(memory).prepare(even_for_a_few=True)
    return ranked(text, memory, GOOD_MATCH)
