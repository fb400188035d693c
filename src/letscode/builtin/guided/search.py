"""Ranks the places of a project by how well they match a request, without the model."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from letscode import cut_middle
from letscode.builtin.guided import words
from letscode.builtin.guided.places import Place, Source, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.project import is_test

_CERTAIN = 12  # What a symbol, a quotation or a traceback's line is worth. A rare word is worth 1.
_PROSE = 0.4  # The weight of comments, which have many words that say nothing.
_MAX_FILES = 30
_FILE_AND_LINE = re.compile(r'(?<![\w./-])([\w./-]+)(?:", line |:)(\d{1,9})')


class Clues:
    """What a step offers to search by."""

    def __init__(self, step: Step) -> None:
        text = cut_middle(f"{step.text}\n{step.hints}", 3_000)
        self._frames = [(name, int(line) - 1) for name, line in _FILE_AND_LINE.findall(text)]
        self._quotes = [
            quote for quote in words.quotes_in(words.without_frames(text)) if len(quote) > 3
        ]
        self.symbols = words.symbols_in(text)
        self.terms = {term for term in words.terms_of(text) if len(term) > 2 or term[0].isdigit()}
        self._like = lru_cache(None)(lambda term: {t for t in self.terms if _are_alike(t, term)})
        # A new number takes the place of a number, and a new quotation that of a string.
        kinds = (words.QUOTED, words.NUMBER) if step.kind == "change" else ()
        self.old_value = next((kind for kind in kinds if kind.search(step.text)), None)
        numbers = words.NUMBER.findall(step.text) if step.kind == "change" else []
        self._numbers = set(numbers) if len(numbers) > 1 else set()  # One of them is the old one.

    def found_in(self, text: str) -> set[str]:
        """Give those of its terms that are like one of the text's."""
        return {own for term in words.terms_of(text) for own in self._like(term)}

    def certainty(self, source: Source, at: int) -> float:
        """Score a line that has a quotation or the old value, or that a traceback names."""
        line = source.lines[at]
        is_quoted = any(quote in line for quote in self._quotes)
        has_old_value = not self._numbers.isdisjoint(words.NUMBER.findall(line))
        frames = (
            number / len(self._frames)
            for number, (name, row) in enumerate(self._frames, 1)
            if row == at and f"/{name}".endswith(f"/{source.name}")
        )
        weight = _PROSE / 2 if source.is_prose(at) else 1
        return _CERTAIN * ((is_quoted + has_old_value / 4) * weight + max(frames, default=0) ** 2)

    def line_score(self, source: Source, at: int) -> float:
        """Count the terms in a line, and for a little less those in the lines it stands under."""
        line = source.lines[at]
        own = self.found_in(line)
        above = self.found_in(" ".join(source.lines[n] for n in source.parents(at))) - own
        score = len(own) + 0.8 * len(above) + len(self.symbols.intersection(words.names_in(line)))
        score += 1.5 * bool(self.old_value and self.old_value.search(line))
        return score * (_PROSE if source.is_prose(at) else 1) + self.certainty(source, at)


def _are_alike(word: str, term: str) -> bool:
    """Say whether the code's term is the word, an abbreviation of it or another form of it."""
    if word == term or not word.isalpha():
        return word == term
    stem = word[: max(4, len(word) - 3)] if len(word) > 3 else f"{word}s"
    return stem in term or (len(term) > 2 and word.startswith(term))


def ranked(texts: Mapping[str, str], step: Step, count: int) -> list[Place]:
    """Give the best places, the best first. Those that match nothing come last."""
    clues = Clues(step)
    places = [p for name in _likely_files(texts, clues) for p in Source(name, texts[name]).places()]
    found = [_weighted_terms(place, clues) for place in places]
    counts, most = Counter(term for terms in found for term in terms), math.log(1 + len(places))
    matches = []
    for place, terms in zip(places, found, strict=True):
        score = sum(weight * math.log(1 + len(places) / counts[t]) for t, weight in terms.items())
        score = score / most + _pointed_at(place, clues)
        if clues.old_value:
            has_one = clues.old_value.search(place.without_docstring().text)
            score = score + 0.1 if has_one else score / 2
        is_aside = is_test(place.source.name) or place.source.name.endswith((".md", ".rst", ".txt"))
        matches.append(replace(place, score=score / 2 if is_aside else score))
    matches.sort(key=lambda place: (-place.score, not place.function))
    return [_focused(place, clues) for place in matches[:count]]


def _likely_files(texts: Mapping[str, str], clues: Clues) -> list[str]:
    """Pick by a plain search for letters, since taking a file apart is slow."""
    wanted = {term[:5] for term in clues.terms} | {symbol.lower() for symbol in clues.symbols}
    lower = ((name, f"{name}\n{text}".lower()) for name, text in texts.items())
    found = {name: [term for term in wanted if term in text] for name, text in lower}
    counts = Counter(term for terms in found.values() for term in terms)
    return sorted(texts, key=lambda name: -sum(1 / counts[t] for t in found[name]))[:_MAX_FILES]


def _weighted_terms(place: Place, clues: Clues) -> dict[str, float]:
    """Weigh each term by where it stands. In a long place, a match may well be chance."""
    source, whole = place.source, "\n".join(place.lines)
    code = "\n".join(source.lines[at] for at in place.shown if not source.is_prose(at))
    heads = (source.lines[at] for at in source.parents(place.start))
    return (
        dict.fromkeys(clues.found_in(whole), 2 * _PROSE / (1 + len(whole) / 1_000))
        | dict.fromkeys(clues.found_in(code), 1 / (1 + len(code) / 2_000))
        | dict.fromkeys(clues.found_in(" ".join([source.name, *map(defined_in, heads)])), 1)
    )


def _pointed_at(place: Place, clues: Clues) -> float:
    """Score the names that the place defines, and the line that is most surely meant."""
    scores = [0.0]
    for at in [place.start] if place.function else place.shown:
        line = "" if place.source.is_prose(at) else place.source.lines[at]
        if terms := words.terms_of(name := defined_in(line)):
            found = [term for term in terms if clues.found_in(term)]
            scores.append(len(found) / len(terms) + len(found) / 2)
            # With a class, what is meant is mostly one of its methods.
            scores.append((name in clues.symbols) * (3 if "class " in line else _CERTAIN))
    return max(scores) + max(clues.certainty(place.source, at) for at in place.shown)


def _focused(place: Place, clues: Clues) -> Place:
    """Where no line matches, the last is the focus, since new text mostly goes at the end."""
    scores = {at: clues.line_score(place.source, at) for at in place.shown}
    best = max(scores, key=lambda at: scores[at])
    return replace(place, focus=best if scores[best] or place.function else place.end - 1)
