"""From the code that a model wrote to the change that was asked for, and no more."""

import re
import textwrap
from collections.abc import Iterator
from difflib import get_close_matches

from letscode.builtin.guided import words
from letscode.builtin.guided.places import Place, Source, defined_in, is_comment, margin_of
from letscode.builtin.guided.plan import Step

_BLOCK = re.compile(r"(?ms)^(`{3,})[^`\n]*\n(.*?)^\1[ \t]*$")
_AMOUNT = re.compile(r"-?\w+(?:\.\w+)*")  # With its sign and its unit.
_IMPORTS = ("import ", "from ")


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
    context = [words.tokens_of(source.lines[at]) for at in shown if at != place.focus]
    own = [x for x in _indented(draft.lines, source, shown) if words.tokens_of(x) not in context]
    match step.kind:
        case "comment":
            yield _with_comment(draft, place)
        case "bug" | "delete" if step.kind == "bug" or place.function:
            yield from _with_fix(draft, place, shown)
        case "delete":
            at, kept = place.focus, get_close_matches(place.line, own, 1)
            yield source.text_with(at, at + 1 if kept else source.block_end(at), kept)
        case "change" if own:
            yield from _with_value(own[-1], place, step)
        case "add" | "function" if added := _with_new_definition(draft, place, step):
            yield added
        case "add":
            yield from _with_addition(own, place, step)


def _indented(lines: list[str], source: Source, shown: list[int]) -> list[str]:
    if any(source.lines[at].startswith("\t") for at in shown):
        lines = [margin_of(line).replace("    ", "\t") + line.lstrip() for line in lines]
    margin = min((margin_of(source.lines[at]) for at in shown), key=len)
    return [margin + line for line in lines if line.strip()]


def _with_fix(draft: Source, place: Place, shown: list[int]) -> Iterator[str]:
    source, lines = place.source, draft.lines
    functions = [found for found in draft.places() if found.function]
    if functions and place.function and shown[0] == place.start:
        own = next((found for found in functions if found.function == place.function), functions[0])
        # The model likes to find a new name, and to change the parameters under the callers.
        code = words.whole_word(own.function).sub(place.function, draft.text_of(own.code))
        above = [line for line in lines[: own.start] if line not in source.lines]
        lines = code.split("\n")
        lines[1:1] = [f"    {x}" for x in above if x.startswith(_IMPORTS) and x.split()[-1] in code]
        yield _merged([source.lines[place.start].lstrip(), *lines[1:]], source, shown)
    yield _merged(lines, source, shown)


def _merged(draft: list[str], source: Source, shown: list[int]) -> str:
    """Take over the lines whose code differs. The file keeps its own comments and its style."""
    lines, draft = source.lines.copy(), _indented(draft, source, shown)
    old, new = (words.code_lines(x, source.name) for x in ([lines[at] for at in shown], draft))
    rows, drafted = [*(shown[at] for at in old), shown[-1] + 1], [draft[at] for at in new]
    for a, b, c, d in reversed(words.differences([*old.values()], [*new.values()])):
        if b - a == d - c == 1 and not _ending(drafted[c], source.name):
            drafted[c] += _ending(lines[rows[a]], source.name)
        for at in reversed(rows[a:b]):
            del lines[at]
        lines[rows[a] : rows[a]] = drafted[c:d]
    return source.text_with(0, len(source.lines), lines)


def _with_value(new: str, place: Place, step: Step) -> Iterator[str]:
    """Put the user's own value where the draft points, since a draft often garbles it."""
    old, name = place.line, place.source.name
    new = margin_of(old) + new.strip() + ("" if _ending(new, name) else _ending(old, name))
    gained, values = words.words_of(new) - words.words_of(old), step.values_new_to(old)
    # An amount in another unit is believed only if the draft changed nothing else.
    values = {form for v in values for form in words.forms_of(v) if gained == {form}} or values
    lines = {line for value in values for line in _with_each_slot(value, old, step)}
    is_clear = len(lines) == 1 or any(words.has_value(new, value) for value in values)
    has, had, typed = (set(_AMOUNT.findall(text)) for text in (new, old, step.text))
    is_as_typed = has - had <= typed and len(has) >= len(had) and not words.quotes_in(step.text)
    own = get_close_matches(new, lines, 1, 0) if gained and is_clear and not is_as_typed else []
    return (place.source.text_with(place.focus, place.focus + 1, [line]) for line in (*own, new))


def _with_each_slot(value: str, line: str, step: Step) -> list[str]:
    """Put it in place of each number or text, or only of those that have the user's old value."""
    slots = words.slots_for(value, line)
    named = [(a, b, v) for a, b in slots for v in step.values if words.has_value(line[a:b], v)]
    pieces = [line[:a] + line[a:b].replace(old, value) + line[b:] for a, b, old in named]
    texts = [(a, b) for a, b, *_ in named or slots if not words.PLACEHOLDER.search(line[a:b])]
    return pieces + [line[:a] + value + line[b:] for a, b in texts]


def _ending(line: str, name: str) -> str:
    """Give a line's last comma and its comment, which a draft tends to lose."""
    return line[len(words.blanked(line, name).rstrip().removesuffix(",")) :]


def _with_addition(lines: list[str], place: Place, step: Step) -> Iterator[str]:
    """Add to the line or below it. A draft that only gives its key another value is a change."""
    source, at, had = place.source, place.focus, words.words_of(place.line)
    key = re.sub(r"(?<=[=:(]).*" if place.function else r"(?<=[=:]).*", "", place.line.strip())
    twins = (x for x in lines if x.strip().startswith(key) or had <= words.words_of(x))
    own = next(twins, place.line) if re.search("[=:(,]", place.line) else place.line
    added = [line for line in lines if line != own and step.vocabulary & words.words_of(line)]
    if had <= words.words_of(own):
        end = at + 1 if added and margin_of(added[0]) > margin_of(own) else source.block_end(at)
        yield source.text_with(at, end, [own, *source.lines[at + 1 : end], *added])
    else:
        yield from _with_value(own, place, step)


def _with_comment(draft: Source, place: Place) -> str:
    """Put the draft's remarks above the line that is meant, or a docstring below its head."""
    source, at = place.source, place.focus
    known = {line.strip() for line in source.lines if not line.strip().startswith('"""')}
    new = [n for n, x in enumerate(draft.lines) if draft.is_prose(n) and x.strip() not in known]
    if new and place.docstring.start < place.end and not is_comment(draft.lines[new[0]]):
        at = place.docstring.start
    remark = textwrap.indent(draft.text_of(new), margin_of(source.lines[at]))
    return source.text_with(at, at, remark.splitlines())


def _with_new_definition(draft: Source, place: Place, step: Step) -> str | None:
    """Add a function or class that the file does not have, the one that is named if any is."""
    source, named = place.source, words.names_in(step.text)
    offered = {*map(defined_in, draft.lines)} - {"", *map(defined_in, source.lines)}
    new = offered.intersection(named) or (offered if step.kind == "function" else set())
    heads = (at for at, line in enumerate(draft.lines) if defined_in(line) in new)
    if (head := next((at for at in heads if draft.block_end(at) > at + 1), None)) is None:
        return None
    body = draft.text_of(range(head, draft.block_end(head)))
    outer = [*source.parents[place.start], place.start][0]
    owner = defined_in(source.lines[outer]) if "class " in source.lines[outer] else ""
    is_a_method = owner and (owner in named or "(self" in body)
    margin = (margin_of(source.lines[place.start]) or "    ") if is_a_method else ""
    imports = [x for x in draft.lines[:head] if x.startswith(_IMPORTS) and x not in source.lines]
    gap = [""] * (2 if source.name.endswith(".py") and not is_a_method else 1)
    end = source.block_end(outer) if is_a_method or place.function else len(source.lines)
    return source.text_with(end, end, [*gap, *imports, textwrap.indent(body, margin)])


def without_definition(place: Place) -> str:
    """Give the file without a definition, its decorators and the blank lines above them."""
    source, start = place.source, place.focus
    while start and source.lines[start - 1].lstrip()[:1] in ("@", ""):
        start -= 1
    text = source.text_with(start, source.block_end(place.focus), [])
    return text if start else text.lstrip("\n")
