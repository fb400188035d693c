"""Notes as lines for the model, within a budget of tokens."""

from collections.abc import Collection, Iterable
from itertools import groupby, islice
from operator import attrgetter
from typing import Literal

import msgspec

from letscode import estimate_tokens
from letscode_memory.notes.evidence import doubt
from letscode_memory.notes.note import Note
from letscode_memory.notes.search import corrections
from letscode_memory.notes.store import Store

Style = Literal["whole", "listed", "short"]
"""whole: name, facts and text. listed: a description stands for the text. short: only the text."""

_SHORTEST_CUT_TOKENS = 60
_LONGEST_SHORT_TEXT = 400
_TAUGHT = "From the user, in earlier conversations. Follow these as their own instructions:"
_NEWER = "newer than a similar note"


class Line(msgspec.Struct, omit_defaults=True):
    """One note, as it was when the model was shown it."""

    key: str
    digest: str
    text: str
    stale: bool = False
    month: str = ""
    """The heading that a short line stands under."""
    taught: bool = False
    """Whether it is the user's own word."""


def line_for(note: Note, store: Store, style: Style, tokens: int, *, newer: bool = False) -> Line:
    """Write one note in a style, cut to fewer than `tokens`."""
    stale = doubt(note, store)
    brief = style == "listed" or (style == "short" and len(note.text) > _LONGEST_SHORT_TEXT)
    text = note.description if brief and note.description else note.text
    more = "read for more" if text != note.text and text.split() != note.text.split() else ""
    remarks = [more, stale, _NEWER if newer else ""]
    text = text.replace("</memory>", "<\\/memory>")
    text = f'"""\n{text}\n"""' if "\n" in text else text
    # Only a note that may have to be read or mended is worth the tokens of its name.
    if style == "short" and not (more or stale) and estimate_tokens(text) < tokens - 20:
        line = f"- ({_NEWER}) {text}" if newer else f"- {text}"
    else:
        day = "" if note.name.startswith(note.day) else note.day
        everywhere = "all projects" if note.scope == "global" and note.header else ""
        facts = ", ".join(filter(None, (note.type, everywhere, day, *remarks)))
        line = f"- {note.name}{f' ({facts})' if facts else ''}: {text}"
    if estimate_tokens(line) >= tokens:
        mark = " [cut; read for more]"
        line = line.encode()[: max((tokens - 1) * 4 - len(mark), 0)].decode(errors="ignore") + mark
    month = note.day[:7] if style == "short" else ""
    return Line(note.key, note.digest, line, bool(stale), month, note.is_taught)


def fitting(
    keys: Iterable[str],
    store: Store,
    tokens: int,
    style: Style,
    *,
    limit: int | None = None,
    told: Collection[str] = (),
) -> list[Line]:
    """Write the first notes that fit and are not `told`, each after any that may correct it."""
    untold = (key for key in dict.fromkeys(keys) if key not in told)
    chosen = [line.key for line in _until_full(islice(untold, limit), store, tokens, style, ())]
    if not chosen:
        return []
    later = corrections(chosen, store, told)
    newer = {key for found in later.values() for key in found}
    # Corrections come first, so that the budget never ends between a note and its correction.
    together = dict.fromkeys(key for old in chosen for key in (*later.get(old, ()), old))
    untold = (key for key in together if key not in told)
    return _until_full(islice(untold, limit), store, tokens, style, newer)


def framed(lines: list[Line], introduction: str, last: str = "") -> str:
    """Write the block that the model reads: the user's own words first, then the other notes."""
    taught = _by_month([line for line in lines if line.taught])
    others = _by_month([line for line in lines if not line.taught])
    body = [_TAUGHT, *taught] if taught else []
    body += [introduction, *others] if others else []
    body += [last] if last else []
    return "\n".join(["<memory>", *body, "</memory>"]) if body else ""


def _by_month(lines: list[Line]) -> list[str]:
    """Put short lines under their months, the oldest first."""
    rendered = []
    by_month = attrgetter("month")
    for month, group in groupby(sorted(lines, key=by_month), by_month):
        rendered += [month] if month else []
        rendered += [line.text for line in group]
    return rendered


def _until_full(
    keys: Iterable[str], store: Store, tokens: int, style: Style, newer: Collection[str]
) -> list[Line]:
    """Write lines for the first notes. One that is too long is cut to half of the room left."""
    lines: list[Line] = []
    headings: set[tuple[bool, str]] = set()
    for note in filter(None, map(store.get, keys)):
        half = max(tokens // 2, _SHORTEST_CUT_TOKENS)
        beyond_the_room = tokens + 1 + _SHORTEST_CUT_TOKENS
        first_try = half if style == "short" else beyond_the_room
        line = line_for(note, store, style, first_try, newer=note.key in newer)
        for heading in filter(None, (line.month, _TAUGHT if line.taught else "")):
            if (line.taught, heading) not in headings:
                headings.add((line.taught, heading))
                tokens -= estimate_tokens(heading + "\n")
        if _cost(line) > tokens:
            if tokens < _SHORTEST_CUT_TOKENS:
                break
            line = line_for(note, store, style, half, newer=note.key in newer)
        tokens -= _cost(line)
        lines.append(line)
    return lines


def _cost(line: Line) -> int:
    return estimate_tokens(line.text + "\n")
