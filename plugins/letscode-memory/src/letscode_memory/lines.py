"""Notes as the model reads them, and as many as fit."""

from collections.abc import Iterable
from itertools import islice

import msgspec

from letscode import estimate_tokens
from letscode_memory.evidence import doubt
from letscode_memory.notes import Note
from letscode_memory.store import Store

_SHORTEST_CUT_TOKENS = 60


class Line(msgspec.Struct, omit_defaults=True):
    """One note, as it was when the model was shown it."""

    key: str
    digest: str
    text: str
    stale: bool = False


def line_for(note: Note, store: Store, *, whole: bool, tokens: int) -> Line:
    """A note that has a description is listed by that, unless it is wanted `whole`."""
    stale = doubt(note, store)
    text = note.text if whole or not note.description else note.description
    day = "" if note.name.startswith(note.day) else note.day
    everywhere = "all projects" if note.scope == "global" and note.header else ""
    more = "" if text.split() == note.text.split() else "read for more"
    facts = ", ".join(filter(None, (note.type, everywhere, day, more, stale)))
    text = text.replace("</memory>", "<\\/memory>")
    text = f'"""\n{text}\n"""' if "\n" in text else text
    line = f"- {note.name}{f' ({facts})' if facts else ''}: {text}"
    if estimate_tokens(line) >= tokens:
        mark = " [cut; read for more]"
        line = line.encode()[: max((tokens - 1) * 4 - len(mark), 0)].decode(errors="ignore") + mark
    return Line(note.key, note.digest, line, bool(stale))


def fitting(
    keys: Iterable[str], store: Store, tokens: int, *, limit: int | None = None, whole: bool = False
) -> list[Line]:
    """The first notes that fit. One that is too long is cut, and leaves room for others."""
    lines: list[Line] = []
    for note in islice(filter(None, map(store.get, keys)), limit):
        line = line_for(note, store, whole=whole, tokens=tokens + 1 + _SHORTEST_CUT_TOKENS)
        if _cost(line) > tokens:
            if tokens < _SHORTEST_CUT_TOKENS:
                break
            line = line_for(note, store, whole=whole, tokens=max(tokens // 2, _SHORTEST_CUT_TOKENS))
        tokens -= _cost(line)
        lines.append(line)
    return lines


def _cost(line: Line) -> int:
    return estimate_tokens(line.text + "\n")
