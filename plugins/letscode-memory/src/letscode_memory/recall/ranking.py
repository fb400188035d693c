"""The notes for a prompt, a file or a search, the most useful first."""

import re
from collections import defaultdict

from letscode import PromptMeta, UserMessage
from letscode_memory.notes.catalog import Catalog
from letscode_memory.notes.search import Scores, best_first, by_words
from letscode_memory.recall.meaning import Meaning
from letscode_memory.state import Memory
from letscode_memory.text.paths import names_for, paths_in
from letscode_memory.text.words import both_ends, query_words

_NOTES_A_PATH = 5
_NEWEST = 500
_NEIGHBOUR_SHARE = 0.5
_NEIGHBOUR_FALL = 0.7
_NEIGHBOUR_PLACES = 4
_NEIGHBOUR_SECONDS = 600
_NOTES_WITH_NEIGHBOURS = 20
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+")
_MOST_NAMES = 2
_NOTES_A_NAME = 200
_NAME_FACTOR = 1.3
_NAME_BONUS = 0.5
# As shares of the best score.
_WEAKEST_MATCH = 0.25
_WEAKEST_SEARCH_RESULT = 0.4


def for_prompt(prompt: UserMessage, memory: Memory, *, fill: bool) -> list[str]:
    """Rank the notes for a prompt. To `fill` a budget, weak matches and then the newest follow."""
    catalog, text = memory.store.catalog, prompt.typed
    paths = [*PromptMeta.of(prompt).files, *paths_in(both_ends(text))]
    named = [key for path in paths for key in for_path(path, memory)]
    scores = Meaning.of(memory).mixed_with(by_words(catalog, text), text)
    scores = _with_neighbours(catalog, scores)
    if fill:
        return named + best_first(_with_names(catalog, scores, text)) + catalog.newest(_NEWEST)
    return named + best_first(scores, _WEAKEST_MATCH)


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
    meaning = Meaning.of(memory)
    if memory.may_search_by_meaning:
        await meaning.prepare(even_for_a_few=True)
    scores = meaning.mixed_with(by_words(memory.store.catalog, text), text)
    return best_first(scores, _WEAKEST_SEARCH_RESULT)


def _with_neighbours(catalog: Catalog, scores: Scores) -> Scores:
    """Favour notes saved beside a match, since they are mostly on its subject in other words."""
    gains: Scores = defaultdict(float)
    for key in best_first(scores)[:_NOTES_WITH_NEIGHBOURS]:
        for side in catalog.saved_beside(key, _NEIGHBOUR_PLACES, _NEIGHBOUR_SECONDS):
            for distance, other in enumerate(side):
                gain = scores[key] * _NEIGHBOUR_SHARE * _NEIGHBOUR_FALL**distance
                gains[other] = max(gains[other], gain)
    return scores | {key: scores.get(key, 0) + gain for key, gain in gains.items()}


def _with_names(catalog: Catalog, scores: Scores, text: str) -> Scores:
    """Favour notes with a name from the text. BM25 ignores a name that half the notes hold."""
    scores = defaultdict(float, scores)
    for name in query_words(" ".join(_NAME.findall(both_ends(text))))[:_MOST_NAMES]:
        for key in catalog.matches("words", [name], _NOTES_A_NAME):
            scores[key] = scores[key] * _NAME_FACTOR + _NAME_BONUS
    return scores
