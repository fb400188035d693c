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

_BLOCK = re.compile(r"(?ms)^(`{3,})[^`\n]*\n(.*?)^\1[ \t]*$")
_TOKEN = re.compile(r"""(?<!\w)\w?(?:"[^"]*"|'[^']*')|\w+(?:\.\d+)*|\s+|.""")
_TWINS = 0.5  # How alike two lines must be to pass for versions of one another.
_IMPORTS = ("import ", "from ")


class Hunk(NamedTuple):
    """The lines `new` go before the file's line `at`, and its lines `old` go."""

    at: int
    old: list[int]
    new: list[str]


def code_blocks(reply: str, name: str) -> list[str]:
    """Give the text of each, less a first line that only names the file."""
    outermost = re.fullmatch(r"(?s)(`{3,})(?:md|markdown)?\n(.*\n)\1", reply.strip())
    if outermost and name.lower().endswith(".md"):  # It may hold fences itself.
        return [outermost[2].strip("\n")]
    heading = rf"\A(?:#|//|<!--)? ?{re.escape(name)}:?(?: -->)?\n+"
    blocks = [block for _, block in _BLOCK.findall(reply)] or [reply] * bool(defined_in(reply))
    return [re.sub(heading, "", block).strip("\n") for block in blocks]


def readings(code: str, place: Place, shown: list[int], step: Step) -> Iterator[str]:
    """Give the whole file as a draft of the shown lines may mean it, the most cautious first."""
    draft, source = Source("", textwrap.dedent(code)), place.source
    if step.kind in ("add", "function") and (added := _with_new_definition(draft, place, step)):
        yield added
    elif step.kind == "comment":
        yield _with_comment(draft, place)
    elif step.kind != "function":
        new = _own_lines(draft, place, shown, step)
        for chosen in _selections([*_hunks(shown, new, source, shown[-1] + 1)], place, step):
            slots = [*([line] for line in source.lines), []]
            for hunk in reversed(chosen):
                for at in hunk.old:
                    slots[at].pop()
                slots[hunk.at][:0] = hunk.new
            yield source.text_with(0, len(source.lines), [*itertools.chain(*slots)])


def _selections(hunks: list[Hunk], place: Place, step: Step) -> Iterator[list[Hunk]]:
    source, asked = place.source, step.vocabulary
    if step.kind == "bug":
        hunks = [hunk for hunk in hunks if not place.function or _changes_code(hunk, source)]
        yield [hunk for hunk in hunks if not function_in(source.text_of(hunk.old))]  # For callers.
        yield hunks
    elif step.kind == "delete":
        yield [hunk for hunk in hunks if place.focus in hunk.old]
    else:
        own = [hunk for hunk in hunks if hunk.old == [place.focus] and len(hunk.new) == 1]
        if step.kind == "add":
            own = [hunk for hunk in own if _is_kept(place.line, hunk.new[0])]
            lines = (line for hunk in hunks if hunk not in own for line in hunk.new)
            if new := [line for line in lines if asked & words.words_of(line)]:
                yield [*own, Hunk(source.block_end(place.focus), [], new)]
        for hunk in own:
            [line] = hunk.new
            if not _ending(line, source):
                line += _ending(place.line, source)
            yield [hunk._replace(new=[_with_asked_tokens(place.line, line, step)])]
            yield [hunk._replace(new=[line])]


def _changes_code(hunk: Hunk, source: Source) -> bool:
    texts = (source.text_of(hunk.old), textwrap.dedent("\n".join(hunk.new)))
    old, new = (words.blanked(text, source.name).split() for text in texts)
    return old != new or (bool(old) and source.depth(hunk.old[0]) != len(margin_of(hunk.new[0])))


def _ending(line: str, source: Source) -> str:
    """Give a line's last comma and its comment, which a draft tends to lose."""
    return line[len(words.blanked(line, source.name).rstrip().removesuffix(",")) :]


def _is_kept(old: str, new: str) -> bool:
    """Say whether the new line only adds to the old one, or gives its names another value."""
    names = words.words_of(words.NUMBER.sub(" ", words.QUOTED.sub(" ", old)))
    return (names or words.words_of(old)) <= words.words_of(new)


def _with_asked_tokens(old: str, new: str, step: Step) -> str:
    """Take from a new line only what the request has. A value that it garbles is the user's."""
    was, now, values = _TOKEN.findall(old), _TOKEN.findall(new), step.values_new_to(old)
    values = {value for value in values if words.is_written(value, new)} or values
    if len(words.NUMBER.findall(old)) > 1 and not any(words.has_value(new, v) for v in values):
        values = set()  # The draft does not show which of the numbers is meant.
    is_recast = len(words.words_of(new) - words.words_of(old)) > 1  # Its unit may be another.
    for _, a, b, c, d in reversed(difflib.SequenceMatcher(None, was, now, False).get_opcodes()):
        before, after = "".join(was[a:b]), "".join(now[c:d])
        gained = words.words_of(after) - words.words_of(before)
        is_sound = not is_recast and any(after in words.forms_of(value) for value in values)
        is_sound |= any(words.has_value("".join(now[:c] + now[d:]), value) for value in values)
        if gained and not is_sound and (part := _part_for(values, before, after, step)):
            was[a:b] = [before.replace(part, min(values))]
        elif gained and gained <= step.vocabulary:
            was[a:b] = [after]
    return "".join(was)


def _part_for(values: set[str], before: str, after: str, step: Step) -> str:
    """Give the number or text that the one value is for, if the draft put another there."""
    if len(values) != 1:
        return ""
    if words.NUMBER.fullmatch(value := min(values)):
        return before if words.NUMBER.fullmatch(before) and words.NUMBER.fullmatch(after) else ""
    if not (texts := words.quotes_in(before)) or before[-1] in value or after[-1] not in "'\"":
        return ""
    # Of a text with a placeholder, only the piece that the user quoted is meant.
    pieces = [quote for quote in words.quotes_in(step.text) if quote in texts[0]]
    return next(iter(pieces), "") if words.PLACEHOLDER.search(before) else texts[0]


def _with_comment(draft: Source, place: Place) -> str:
    """Put the draft's remarks above the line that is meant, or a docstring below its function's."""
    source, at = place.source, place.focus
    known = {line.strip() for line in source.lines if not line.strip().startswith('"""')}
    new = [n for n, x in enumerate(draft.lines) if draft.is_prose(n) and x.strip() not in known]
    if new and place.function and not is_comment(draft.lines[new[0]]):
        at = min(place.docstring.start, place.end - 1)
    remark = textwrap.indent(draft.text_of(new), margin_of(source.lines[at]))
    return source.text_with(at, at, remark.splitlines())


def _with_new_definition(draft: Source, place: Place, step: Step) -> str | None:
    """Add a function or class that the request names, and that the file does not have."""
    source, named = place.source, words.names_in(step.text)
    new = set(named) - set(map(defined_in, source.lines))
    heads = (at for at, line in enumerate(draft.lines) if defined_in(line) in new)
    if (head := next((at for at in heads if draft.block_end(at) > at + 1), None)) is None:
        return None
    body = draft.text_of(range(head, draft.block_end(head)))
    outer = [*source.parents(place.start), place.start][0]
    owner = defined_in(source.lines[outer]) if "class " in source.lines[outer] else ""
    is_a_method = owner and (owner in named or "(self" in body)
    margin = (margin_of(source.lines[place.start]) or "    ") if is_a_method else ""
    imports = [x for x in draft.lines[:head] if x.startswith(_IMPORTS) and x not in source.lines]
    gap = [""] * (2 if source.name.endswith(".py") and not is_a_method else 1)
    end = source.block_end(outer) if is_a_method or place.function else len(source.lines)
    return source.text_with(end, end, [*gap, *imports, textwrap.indent(body, margin)])


def _own_lines(draft: Source, place: Place, shown: list[int], step: Step) -> list[str]:
    """Give the draft's version of the shown lines, indented as the file is."""
    source, lines = place.source, draft.lines
    functions = [found for found in draft.places() if found.function]
    if step.kind == "bug" and functions and function_in(source.lines[shown[0]]):
        own = next((found for found in functions if found.function == place.function), functions[0])
        # The model likes to find a new name.
        body = words.whole_word(own.function).sub(place.function, draft.text_of(own.code))
        above = [line for line in lines[: own.start] if line not in source.lines]
        imports = [x for x in above if x.startswith(_IMPORTS) and x.split()[-1] in body]
        lines = [*imports, *body.split("\n")]
    if any(source.lines[at].startswith("\t") for at in shown):
        lines = [margin_of(line).replace("    ", "\t") + line.lstrip() for line in lines]
    margin = min((margin_of(source.lines[at]) for at in shown), key=len)
    return [margin + line for line in lines if line.strip()]


def _hunks(old: list[int], new: list[str], source: Source, end: int) -> Iterator[Hunk]:
    """Pair the two lines that are most alike, then those before them, and those after."""
    pairs, lines = itertools.product(range(len(old)), range(len(new))), source.lines
    i, j = max(pairs, key=lambda p: _likeness(lines[old[p[0]]], new[p[1]]), default=(-1, -1))
    if i >= 0 and _likeness(lines[at := old[i]], new[j]) >= _TWINS:
        yield from _hunks(old[:i], new[:j], source, at)
        if lines[at].rstrip().replace('"', "'") != new[j].rstrip().replace('"', "'"):
            yield Hunk(at, [at], [new[j]])
        yield from _hunks(old[i + 1 :], new[j + 1 :], source, end)
    elif old or new:
        yield Hunk(old[0] if old else end, old, new)


@functools.lru_cache(10_000)
def _likeness(one: str, other: str) -> float:
    bare = (re.split(" # | // ", line[:300])[0].replace('"', "'") for line in (one, other))
    old, new = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|\S", line) for line in bare)
    return difflib.SequenceMatcher(None, old, new).ratio()


def without_definition(place: Place) -> str:
    """Give the file without a definition, its decorators and the blank lines above them."""
    source, start = place.source, place.focus
    while start and source.lines[start - 1].lstrip()[:1] in ("@", ""):
        start -= 1
    text = source.text_with(start, source.block_end(place.focus), [])
    return text if start else text.lstrip("\n")
