"""Ranks the lines of a project by how well they match a request, without the model."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from letscode import cut_middle
from letscode.builtin.guided import words
from letscode.builtin.guided.places import Place, Source, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.project import is_test

# What a clue is worth. A rare word in the line itself is worth 1.
_FRAME, _QUOTATION, _SYMBOL, _WHOLE_NAME, _OLD_NUMBER = 12, 6, 3, 1.5, 1.5
_IN_A_PARENT, _IN_THE_PATH, _NEARBY, _SAID_ONCE = 0.7, 0.5, 0.35, 0.7
_MAX_FILES = 30
_FILE_AND_LINE = re.compile(r'(?<![\w.-])([\w.-]+)(?:", line |:)(\d{1,9})')
_SETTING = re.compile(r"""\w["']?(?:: [\w |.\[\]]{1,40})? ?[=:] *[-\d"'\[{(]""")


class Clues:
    """What a step offers to search by."""

    def __init__(self, step: Step) -> None:
        text = cut_middle(step.text, 3_000)
        said = words.without_frames(text)
        frames = [(name, int(line) - 1) for name, line in _FILE_AND_LINE.findall(text)]
        self._frames = {frame: number / len(frames) for number, frame in enumerate(frames, 1)}
        self._quotes = [quote for quote in words.quotes_in(said) if len(quote) > 3]
        self.symbols = words.symbols_in(text)
        self._names = words.names_in(said) if step.kind in ("comment", "delete") else []
        sets = step.kind in ("change", "add") and bool(step.values)
        numbers = words.NUMBER.findall(words.QUOTED.sub(" ", said)) if sets else []
        self._numbers = set(numbers) if len(numbers) > 1 else set()  # One of them is the old one.
        if sets:  # A clause after the last value mostly says what is to stay as it is.
            end = max(text.rfind(value) + len(value) for value in step.values)
            text = text[:end] + re.split(r"[.,;!?] ", text[end:])[0]
        # The model's wording drops the reasons and asides, so what both say counts most.
        typed, worded = words.terms_of(text) - set(numbers), words.terms_of(step.hints)
        either = (term for term in typed | worded - set(numbers) if term[2:] or term.isdigit())
        self.terms = {term: 1 if term in typed & worded else _SAID_ONCE for term in either}
        self._like = cache(lambda term: {t for t in self.terms if words.are_alike(t, term)})

    def found_in(self, text: str) -> set[str]:
        """Give those of its terms that are like one of the text's."""
        return {own for term in words.terms_of(text) for own in self._like(term)}

    def certainty(self, source: Source, at: int) -> float:
        """Score a line that has a quotation or the old value, or that a traceback names."""
        line = source.lines[at]
        depth = self._frames.get((source.name.rpartition("/")[2], at), 0)
        is_quoted = any(quote in line for quote in self._quotes)
        has_old = not self._numbers.isdisjoint(words.NUMBER.findall(line))
        return _FRAME * depth**2 + _QUOTATION * is_quoted + _OLD_NUMBER * has_old

    def name_score(self, name: str) -> float:
        """Score a name by how much of it the request has."""
        found = [bool(self.found_in(term)) for term in words.terms_of(name)]
        exact = _SYMBOL if name in self.symbols else _WHOLE_NAME * (name in self._names)
        return sum(found) / len(found) + max(sum(found) - 1, 0) / 2 + exact if found else 0


def ranked(texts: Mapping[str, str], step: Step) -> list[Place]:
    """Give a place for each line, the best first. New text mostly belongs at the end."""
    clues = Clues(step)
    places = [p for name in _likely_files(texts, clues) for p in Source(name, texts[name]).places()]
    found = [clues.found_in(p.source.text_of(range(p.start, p.end))) for p in places]
    counts, most = Counter(term for terms in found for term in terms), math.log(1 + len(places))
    rarity = {term: math.log(1 + len(places) / (counts[term] or 1)) for term in clues.terms}
    worth = {term: weight * rarity[term] / (most or 1) for term, weight in clues.terms.items()}
    lines = [
        replace(line, score=(line.score + 0.1) * _likelihood(line, step))
        for place, terms in zip(places, found, strict=True)
        for line in _scored_lines(place, terms, worth, clues)
    ]
    is_new_text = step.kind in ("add", "function")
    return sorted(lines, key=lambda line: (-line.score, -line.focus * is_new_text))


def _likely_files(texts: Mapping[str, str], clues: Clues) -> list[str]:
    """Pick by a plain search for letters, since taking a file apart is slow."""
    wanted = {term[:5] for term in clues.terms} | {symbol.lower() for symbol in clues.symbols}
    lower = ((name, f"{name}\n{text}".lower()) for name, text in texts.items())
    found = {name: [term for term in wanted if term in text] for name, text in lower}
    counts = Counter(term for terms in found.values() for term in terms)
    return sorted(texts, key=lambda name: -sum(1 / counts[t] for t in found[name]))[:_MAX_FILES]


def _scored_lines(
    place: Place, found: set[str], worth: dict[str, float], clues: Clues
) -> Iterator[Place]:
    """Weigh each term by how near to the line it stands."""
    source = place.source
    nearby = dict.fromkeys(found, _NEARBY)
    nearby |= dict.fromkeys(clues.found_in(source.name), _IN_THE_PATH)
    for at in range(place.start, place.end):
        line, certainty = source.lines[at], clues.certainty(source, at)
        if source.is_prose(at) and not certainty and at + 1 < len(source.lines):
            continue
        if line.strip() or not source.text.strip():
            above = source.text_of(source.parents[at])
            weights = nearby | dict.fromkeys(clues.found_in(above), _IN_A_PARENT)
            weights |= dict.fromkeys(clues.found_in(line), 1)
            score = sum(worth[term] * weight for term, weight in weights.items())
            score += certainty + clues.name_score(defined_in(line) or place.function)
            yield replace(place, focus=at, score=score)


def _likelihood(place: Place, step: Step) -> float:
    """Judge by its form alone whether a line is what such a step changes."""
    name = place.source.name
    is_aside = is_test(name) or name.endswith((".md", ".rst", ".txt"))
    factor = 0.4 if is_aside or place.source.is_prose(place.focus) else 1
    if step.kind in ("change", "add") and (step.values or not place.function):
        factor *= 1.5 if step.values and _SETTING.search(place.line) else 1
        return factor if step.could_go_in(place.line) else factor * 0.4
    return factor * 0.6 if step.kind == "bug" and not place.function else factor
