"""From the code that a model wrote to the change that was asked for, and no more."""

import difflib
import functools
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import can_check_syntax
from letscode.builtin.guided import words
from letscode.builtin.guided.places import (
    Place,
    Source,
    defined_in,
    function_in,
    is_comment,
    margin_of,
)
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.search import Clues

_BLOCK = re.compile(r"(?ms)^(`{3,})[^`\n]*\n(.*?)^\1[ \t]*$")
_TWINS = 0.5  # How alike two lines must be to pass for versions of one another.
_IMPORTS = ("import ", "from ")


class Hunk(NamedTuple):
    """The lines `new` take the place of `old`, which are the file's lines from `start` to `end`."""

    start: int
    end: int
    old: str
    new: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.new)

    @property
    def gained(self) -> set[str]:
        return words.terms_of(self.text) - words.terms_of(self.old)


def code_blocks(reply: str, name: str) -> list[str]:
    """Give the text of each, less a first line that only names the file."""
    outermost = re.fullmatch(r"(?s)(`{3,})(?:md|markdown)?\n(.*\n)\1", reply.strip())
    if outermost and name.lower().endswith(".md"):  # It may hold fences itself.
        return [outermost[2].strip("\n")]
    heading = rf"\A(?:#|//|<!--)? ?{re.escape(name)}:?(?: -->)?\n+"
    blocks = [block for _, block in _BLOCK.findall(reply)] or [reply] * bool(defined_in(reply))
    return [re.sub(heading, "", block).strip("\n") for block in blocks]


def readings(code: str, place: Place, step: Step) -> Iterator[str]:
    """Give the whole file as the draft may mean it, the most cautious reading first."""
    draft = Source("", textwrap.dedent(code))
    if added := _with_new_definition(draft, place, step):
        yield added
    if added or step.kind == "function":
        return
    filled = [at for at in place.shown if place.source.lines[at].strip()]
    hunks = list(_hunks(filled, _own_lines(draft, place, step), place.source.lines, place.end))
    if any(hunk.start < at < hunk.end for hunk in hunks for at in place.hidden[:1]):
        return  # The docstring would be lost.
    for chosen in _selections(hunks, code, place, step):
        lines = place.lines
        for hunk in reversed(chosen):
            lines[hunk.start - place.start : hunk.end - place.start] = hunk.new
        yield place.source.text_with(place.start, place.end, lines)


def _selections(hunks: list[Hunk], code: str, place: Place, step: Step) -> Iterator[list[Hunk]]:
    name = place.source.name
    in_code = [hunk for hunk in hunks if _code_in(hunk.old, name) != _code_in(hunk.text, name)]
    if step.kind == "bug" and place.function:
        if words.without_frames(step.text) != step.text:  # The traceback has shown the line.
            yield [hunk for hunk in in_code if hunk.start <= place.focus <= hunk.end]
        yield [hunk for hunk in in_code if not function_in(hunk.old)]  # Callers need it as it is.
        yield in_code
        return
    if step.kind == "delete":
        found_in = Clues(step).found_in
        yield [hunk for hunk in hunks if found_in(hunk.old) - found_in(hunk.text)]
    if step.kind == "comment" and can_check_syntax(Path(name)):
        hunks = [hunk for hunk in hunks if hunk not in in_code]
    hunks = [_with_old_ending(hunk, name) for hunk in hunks if hunk.new] or hunks[: len(hunks) == 1]
    asked = words.terms_of(step.text)
    new = step.values_new_to(place.text)
    plain = {value for value in new if not any(words.has_value(value, v) for v in new - {value})}
    values = {words.as_written(value, code) for value in plain} - {""} or plain
    if step.kind == "change" and len(values) == 1:
        [value] = values
        swaps = (h for h in hunks if h.end - h.start == 1 and value not in h.text and h in in_code)
        others = [h for h in swaps if set() < h.gained <= asked - words.terms_of(value)]
        by_line = {h.start: h for h in (*others, *_that_set(value, hunks, code, place, step))}
        yield sorted(by_line.values())
        return
    asked_for = [h for h in hunks if asked & h.gained]
    yield asked_for
    yield hunks
    if step.kind == "add" and not place.function:  # The model may have written only what is new.
        yield [Hunk(hunk.end, hunk.end, "", hunk.new) for hunk in asked_for]


def _with_new_definition(draft: Source, place: Place, step: Step) -> str | None:
    """Add a function or class that the request names, and that the file does not have."""
    source = place.source
    named = words.names_in(step.text) if step.kind == "add" else words.symbols_in(step.text)
    new = set(named) - set(map(defined_in, source.lines))
    heads = (at for at, line in enumerate(draft.lines) if defined_in(line) in new)
    if (head := next((at for at in heads if draft.block_end(at) > at + 1), None)) is None:
        return None
    body = textwrap.dedent("\n".join(draft.lines[head : draft.block_end(head)]))
    outer = [*source.parents(place.start), place.start][0]
    owner = defined_in(source.lines[outer]) if "class " in source.lines[outer] else ""
    is_a_method = owner and (owner in named or "(self" in body)
    margin = (place.margin or "    ") if is_a_method else ""
    imports = [x for x in draft.lines[:head] if x.startswith(_IMPORTS) and x not in source.lines]
    gap = [""] * (2 if source.name.endswith(".py") and not is_a_method else 1)
    end = source.block_end(outer) if is_a_method or place.function else len(source.lines)
    return source.text_with(end, end, [*gap, *imports, textwrap.indent(body, margin)])


def _own_lines(draft: Source, place: Place, step: Step) -> list[str]:
    """Give the draft's version of the place, indented as the file is."""
    lines, functions = draft.lines, [found for found in draft.places() if found.function]
    if place.function and functions:
        own = next((found for found in functions if found.function == place.function), functions[0])
        body = (own.without_docstring() if place.hidden else own).text
        if own.function not in words.symbols_in(step.text):  # The model likes to find a new name.
            body = words.whole_word(own.function).sub(place.function, body)
        above = [line for line in lines[: own.start] if line not in place.source.lines]
        imports = [x for x in above if x.startswith(_IMPORTS) and x.split()[-1] in body]
        remarks = [x for x in above if step.kind != "bug" and (is_comment(x) or x.startswith("@"))]
        lines = [*imports, *remarks, *body.split("\n")]
    if any(line.startswith("\t") for line in place.lines):
        lines = [margin_of(line).replace("    ", "\t") + line.lstrip() for line in lines]
    return [place.margin + line for line in lines if line.strip()]


def _hunks(old: list[int], new: list[str], lines: list[str], end: int) -> Iterator[Hunk]:
    """Pair the two lines that are most alike, then those before them, and those after."""
    pairs = itertools.product(range(len(old)), range(len(new)))
    i, j = max(pairs, key=lambda p: _likeness(lines[old[p[0]]], new[p[1]]), default=(-1, -1))
    if i >= 0 and _likeness(lines[at := old[i]], new[j]) >= _TWINS:
        yield from _hunks(old[:i], new[:j], lines, at)
        if lines[at].rstrip().replace('"', "'") != new[j].rstrip().replace('"', "'"):
            yield Hunk(at, at + 1, lines[at], [new[j]])
        yield from _hunks(old[i + 1 :], new[j + 1 :], lines, end)
    elif old or new:
        start, end = (old[0], old[-1] + 1) if old else (end, end)
        yield Hunk(start, end, "\n".join(lines[start:end]), new)


@functools.lru_cache(10_000)
def _likeness(one: str, other: str) -> float:
    bare = (re.split(" # | // ", line[:300])[0].replace('"', "'") for line in (one, other))
    old, new = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|\S", line) for line in bare)
    return difflib.SequenceMatcher(None, old, new).ratio()


def _code_in(text: str, name: str) -> str:
    return re.sub(r"\s*\n", "\n", words.blanked(text, name)).strip("\n").rstrip()


def _with_old_ending(hunk: Hunk, name: str) -> Hunk:
    """Give a changed line its last comma and its comment back."""
    had, has = (x[len(_code_in(x, name).removesuffix(",")) :] for x in (hunk.old, hunk.text))
    is_one_line = len(hunk.new) == hunk.end - hunk.start == 1
    return hunk._replace(new=[hunk.text + had]) if is_one_line and not has else hunk


def _that_set(value: str, hunks: list[Hunk], code: str, place: Place, step: Step) -> Iterator[Hunk]:
    """Put the value where the draft aims it, unless a line much like that one matches better."""
    source, score = place.source, Clues(step._replace(hints="")).line_score
    if value in step.text and (old := _replaced(value, place.text, code, step)):
        at = next(at for at in place.shown if old in source.lines[at])
        hunks = [Hunk(at, at + 1, source.lines[at], [source.lines[at].replace(old, value)])]
    for hunk in (hunk for hunk in hunks if words.has_value(hunk.text, value)):
        twins = [at for at in place.shown if _likeness(source.lines[at], hunk.old) >= _TWINS]
        if all(score(source, at) <= score(source, hunk.start) for at in twins):
            margin = margin_of(hunk.old if len(hunk.new) == 1 and hunk.old else hunk.new[0])
            yield hunk._replace(new=[margin + hunk.new[0].lstrip(), *hunk.new[1:]])


def _replaced(value: str, text: str, draft: str, step: Step) -> str:
    """Give the one number or quotation that `value` is for. The model may garble all the rest."""
    is_a_number = words.NUMBER.fullmatch(value)
    values_in = words.NUMBER.findall if is_a_number else words.quotes_in
    olds = [old for old in values_in(step.text) if words.has_value(text, old)] or values_in(text)
    # A number other than the user's says nothing of where that belongs.
    if set(values_in(draft)) - set(values_in(text)) and (value in draft or not is_a_number):
        olds = [old for old in olds if draft.count(old) < text.count(old)]
    return olds[0] if len(olds) == 1 == text.count(olds[0]) else ""


def without_definition(place: Place) -> str:
    """Give the file without a definition, its decorators and the blank lines above them."""
    source, start = place.source, place.start
    while start and source.lines[start - 1].lstrip()[:1] in ("@", ""):
        start -= 1
    text = source.text_with(start, source.block_end(place.start), [])
    return text if start else text.lstrip("\n")
