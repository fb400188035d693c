"""From the code that a model wrote to the change that was asked for, and no more."""

import difflib
import functools
import itertools
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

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
_COMMA_AND_COMMENT = re.compile(r",?(?: +(?:#|//) [^\"']*)?$")
_TWINS = 0.5  # How alike two lines must be to pass for versions of one another.
_IMPORTS = ("import ", "from ")


class Hunk(NamedTuple):
    """The lines `new` take the place of `old`, which are the file's lines from `start` to `end`."""

    start: int
    end: int
    old: str
    new: list[str]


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
    # The model likes to reword a message or a comment that it should copy.
    quotes = words.quotes_in(step.text) if step.kind != "bug" else []
    for quote in step.values_new_to(f"{code}\n{place.text}").intersection(quotes):
        written = [*words.quotes_in(code), *re.findall(r"(?:#|//) (.+)", code)]
        own = [text for text in written if text not in place.text]
        for reworded in difflib.get_close_matches(quote, own, 1, 0.5):
            code = code.replace(reworded, quote)
    gone = [x for x in words.quotes_in(place.text) if x not in code and step.kind == "change"]
    given = [quote for quote in step.values_new_to(place.text) if quote in quotes and quote in code]
    if len(gone) == len(given) == 1 == "".join(place.lines).count(gone[0]):  # One text for another.
        lines = [line.replace(gone[0], given[0]) for line in place.lines]
        yield place.source.text_with(place.start, place.end, lines)
    draft = Source("", textwrap.dedent(code))
    if added := _with_new_definition(draft, place, step):
        yield added
        return
    filled = [at for at in place.shown if place.source.lines[at].strip()]
    hunks = list(_hunks(filled, _own_lines(draft, place, step), place.source.lines, place.end))
    if any(hunk.start < at < hunk.end for hunk in hunks for at in place.hidden[:1]):
        return  # The docstring would be lost.
    if step.kind == "bug" and place.function:
        in_code = [h for h in hunks if not all(map(is_comment, h.new or h.old.split("\n")))]
        yield _applied([h for h in in_code if not function_in(h.old)], place)  # Callers need it.
        yield _applied(in_code, place)
        return
    if step.kind == "delete":
        found_in = Clues(step).found_in
        yield _applied([h for h in hunks if found_in(h.old) - found_in(" ".join(h.new))], place)
    hunks = [_with_old_ending(hunk) for hunk in hunks if hunk.new] or hunks[: len(hunks) == 1]
    asked, terms_of = words.terms_of(step.text), words.terms_of
    asked_for = [h for h in hunks if asked & (terms_of(" ".join(h.new)) - terms_of(h.old))]
    if step.kind != "add" and len(values := step.values_new_to(place.text)) == 1:
        hunks = asked_for = list(_that_set(values.pop(), hunks, place, step))
    yield _applied(asked_for, place)
    yield _applied(hunks, place)
    if step.kind == "add" and not place.function:  # The model may have written only what is new.
        yield _applied([Hunk(hunk.end, hunk.end, "", hunk.new) for hunk in asked_for], place)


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


def _with_old_ending(hunk: Hunk) -> Hunk:
    """Give a changed line its last comma and its comment back."""
    had, has = (_COMMA_AND_COMMENT.findall(x[-200:])[0] for x in (hunk.old, hunk.new[0]))
    is_one_line = len(hunk.new) == hunk.end - hunk.start == 1
    return hunk._replace(new=[hunk.new[0] + had]) if is_one_line and not has else hunk


def _that_set(value: str, hunks: list[Hunk], place: Place, step: Step) -> Iterator[Hunk]:
    """Keep the hunks that put the value in, unless a line much like theirs matches better."""
    source, score = place.source, Clues(step).line_score
    hunks = [_with_only_the_number(value, hunk, place) for hunk in hunks]
    for hunk in (hunk for hunk in hunks if words.has_value("\n".join(hunk.new), value)):
        twins = [at for at in place.shown if _likeness(source.lines[at], hunk.old) >= _TWINS]
        if all(score(source, at) <= score(source, hunk.start) for at in twins):
            margin = margin_of(hunk.old if len(hunk.new) == 1 and hunk.old else hunk.new[0])
            yield hunk._replace(new=[margin + hunk.new[0].lstrip(), *hunk.new[1:]])


def _with_only_the_number(value: str, hunk: Hunk, place: Place) -> Hunk:
    """Where the draft changed the line with the place's only number, change just that number."""
    had, has = (words.NUMBER.findall(text) for text in (hunk.old, "\n".join(hunk.new)))
    is_the_only = len(had) == 1 and had == words.NUMBER.findall(place.text)
    if is_the_only and words.NUMBER.fullmatch(value) and set(has) in ({value}, set(had)):
        return hunk._replace(new=words.NUMBER.sub(value, hunk.old).split("\n"))
    return hunk


def _applied(hunks: list[Hunk], place: Place) -> str:
    lines = place.lines
    for hunk in reversed(hunks):
        lines[hunk.start - place.start : hunk.end - place.start] = hunk.new
    return place.source.text_with(place.start, place.end, lines)


def without_definition(place: Place) -> str:
    """Give the file without a definition, its decorators and the blank lines above them."""
    source, start = place.source, place.start
    while start and source.lines[start - 1].lstrip()[:1] in ("@", ""):
        start -= 1
    text = source.text_with(start, source.block_end(place.start), [])
    return text if start else text.lstrip("\n")
