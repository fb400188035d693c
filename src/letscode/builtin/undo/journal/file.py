"""The journal's file: entries in MessagePack, each after its length, which are only ever added."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.states import State

_LENGTH_BYTES = 4


class Header(Struct, tag="journal-1"):
    """Where the project was. `local` is False if it was in another environment."""

    root: bytes
    root_inode: int
    local: bool

    @classmethod
    def of(cls, root: bytes, local: bool) -> "Header":
        with contextlib.suppress(OSError):
            return cls(root, os.stat(root).st_ino if local else 0, local)
        return cls(root, 0, local)


class Opened(Struct, tag="opened", omit_defaults=True):
    """The run is about to change `path`. `git` is the `.git` folder that it lies in, if any."""

    path: bytes
    before: State | None
    inode: int = 0
    git: bytes = b""


class Settled(Struct, tag="settled", omit_defaults=True):
    """What the run left at a path that was opened."""

    path: bytes
    after: State | None
    proven: bool = True


Entry = Header | Opened | Settled | Work
_decoder = msgspec.msgpack.Decoder(Entry)


def framed(entry: Entry) -> bytes:
    body = msgspec.msgpack.encode(entry)
    return len(body).to_bytes(_LENGTH_BYTES) + body


def entries_in(file: Path) -> Iterator[tuple[Entry, int]]:
    """Yield each entry and where it ends. One that a crash cut short ends the journal."""
    data, end = memoryview(file.read_bytes()), 0
    with contextlib.suppress(msgspec.DecodeError):
        while end < len(data):
            start = end + _LENGTH_BYTES
            end = start + int.from_bytes(data[end:start])
            yield _decoder.decode(data[start:end]), end
