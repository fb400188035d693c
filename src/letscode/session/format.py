"""Session lines: `{"_v": 2, "parent_id": ..., "msg": ...}`. Version 1 lines form a chain."""

import codecs
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from letscode.core.context import Entry
from letscode.core.errors import LetscodeError
from letscode.core.messages import CustomMessage, Message
from letscode.session.tree import Tree
from letscode.util.charsets import decode_text
from letscode.util.json_text import from_json, to_json

VERSION = 2
_MAX_BYTES = 2 << 30
_UTF16_STARTS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"\0{")
# The last line is the current place, so a move is saved as a line that holds nothing else.
_BOOKMARK = "bookmark"


class _Line(msgspec.Struct, kw_only=True):
    version: int = msgspec.field(name="_v")
    parent_id: str | msgspec.UnsetType | None = msgspec.UNSET
    msg: Message


_decoder = msgspec.json.Decoder(_Line)


class Parsed(msgspec.Struct):
    """A session as read. The first `reported` of the `damaged` lines were warned about before."""

    tree: Tree
    damaged: list[int]
    reported: int
    utf8: bool = True


def encode(entry: Entry) -> bytes:
    return to_json(_Line(version=VERSION, parent_id=entry.parent_id, msg=entry.message)) + b"\n"


def bookmark(entry_id: str | None, **payload: Any) -> bytes:
    return encode(Entry(entry_id, CustomMessage(_BOOKMARK, payload)))


def read(path: Path) -> Parsed:
    """Parse a file a line at a time, so that only its messages are held in memory."""
    if path.stat().st_size > _MAX_BYTES:
        raise LetscodeError(f"{path} is over the limit of 2 GiB. Start a new session.")
    with path.open("rb") as file:
        if file.peek(2)[:2] not in _UTF16_STARTS:
            return parse(file)
        parsed = parse([decode_text(file.read()).encode()])
    parsed.utf8 = False
    return parsed


def lines_of(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Split `parts` into lines. An editor may have added a mark, or changed how lines end."""
    for part in parts:
        yield from part.removeprefix(codecs.BOM_UTF8).splitlines()


def parse(parts: Iterable[bytes]) -> Parsed:
    """Read all that is intact. The child of a lost line hangs on the line before the loss."""
    entries: dict[str, Entry] = {}
    bookmarks: dict[str, str | None] = {}
    leaf: str | None = None
    damaged: list[int] = []
    reported = 0
    for number, raw in enumerate(lines_of(parts), 1):
        line = decode(raw)
        if line is None:
            if raw.strip():
                damaged.append(number)
            continue
        message, parent = line.msg, line.parent_id
        if message.id in entries:
            continue
        if parent is msgspec.UNSET:
            parent = leaf
        elif parent is not None and parent not in entries:
            parent = bookmarks.get(parent, leaf)
        if isinstance(message, CustomMessage) and message.kind == _BOOKMARK:
            leaf = bookmarks[message.id] = parent
            reported = len(damaged) if message.payload.get("damage_reported") else reported
        else:
            entries[message.id] = Entry(parent, message)
            leaf = message.id
    return Parsed(Tree(entries, leaf), damaged, reported)


def decode(raw: bytes) -> _Line | None:
    """Decode one line, or return None if it is damaged."""
    try:
        line = _decoder.decode(raw)
    except (ValueError, RecursionError):
        try:
            # A power cut can leave NULs ahead of an intact line.
            value = from_json(raw.lstrip(b"\0"))
            _refuse_newer(value.get("_v") if isinstance(value, dict) else None)
            return msgspec.convert(value, _Line, strict=False)
        except ValueError:
            return None
    _refuse_newer(line.version)
    return line


def _refuse_newer(version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise LetscodeError(
            f"This session has format version {version}, from a newer letscode. "
            "Upgrade letscode to open it, or start a new session."
        )
