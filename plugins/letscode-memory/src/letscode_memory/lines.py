"""Notes as the model reads them, and as many as fit."""

from collections.abc import Collection, Iterable
from itertools import groupby, islice
from typing import Literal

import msgspec

from letscode import estimate_tokens
from letscode_memory.corrections import corrections
from letscode_memory.evidence import doubt
from letscode_memory.notes import Note
from letscode_memory.store import Store

Style = Literal["whole", "listed", "short"]
"""whole: name, facts and text. listed: a description stands for the text. short: only the text."""

_SHORTEST_CUT_TOKENS = 60
_LONGEST_SHORT_TEXT = 400
_NEWER = "newer than a similar note"


class Line(msgspec.Struct, omit_defaults=True):
    """One note, as it was when the model was shown it."""

    key: str
    digest: str
    text: str
    stale: bool = False
    month: str = ""
    """The heading that a short line stands under."""


def line_for(note: Note, store: Store, style: Style, tokens: int, *, newer: bool = False) -> Line:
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
    return Line(note.key, note.digest, line, bool(stale), note.day[:7] if style == "short" else "")


def fitting(
    keys: Iterable[str],
    store: Store,
    tokens: int,
    style: Style,
    *,
    limit: int | None = None,
    told: Collection[str] = (),
) -> list[Line]:
    """The first notes that fit and are not `told`, each after any that may correct it."""
    untold = (key for key in dict.fromkeys(keys) if key not in told)
    chosen = [line.key for line in _first(islice(untold, limit), store, tokens, style, ())]
    if not chosen:
        return []
    later = corrections(chosen, store, told)
    newer = {key for found in later.values() for key in found}
    together = dict.fromkeys(key for old in chosen for key in _with_corrections(old, later))
    untold = (key for key in together if key not in told)
    return _first(islice(untold, limit), store, tokens, style, newer)


def render(lines: list[Line]) -> list[str]:
    """Short lines stand under their months, the oldest first."""
    rendered = []
    for month, group in groupby(sorted(lines, key=_month), _month):
        rendered += [month] if month else []
        rendered += [line.text for line in group]
    return rendered


def _month(line: Line) -> str:
    return line.month


def _with_corrections(key: str, later: dict[str, list[str]]) -> list[str]:
    """Corrections come first, so that the budget never ends between a note and its correction."""
    return [*later.get(key, ()), key]


def _first(
    keys: Iterable[str], store: Store, tokens: int, style: Style, newer: Collection[str]
) -> list[Line]:
    """A note that is too long is cut, and leaves room for others."""
    lines: list[Line] = []
    months = {""}
    for note in filter(None, map(store.get, keys)):
        most = max(tokens // 2, _SHORTEST_CUT_TOKENS)
        whole = most if style == "short" else tokens + 1 + _SHORTEST_CUT_TOKENS
        line = line_for(note, store, style, whole, newer=note.key in newer)
        if line.month not in months:
            months.add(line.month)
            tokens -= estimate_tokens(line.month + "\n")
        if _cost(line) > tokens:
            if tokens < _SHORTEST_CUT_TOKENS:
                break
            line = line_for(note, store, style, most, newer=note.key in newer)
        tokens -= _cost(line)
        lines.append(line)
    return lines


def _cost(line: Line) -> int:
    return estimate_tokens(line.text + "\n")
