"""Reading stored data that letscode can do without, so that a damaged file counts as none."""

import contextlib
from pathlib import Path
from typing import TypeVar

import msgspec

_T = TypeVar("_T")


def stored(path: Path, shape: type[_T]) -> _T | None:
    """The value in a `.json` file, or in any other as MessagePack. None if it cannot be read."""
    decode = msgspec.json.decode if path.suffix == ".json" else msgspec.msgpack.decode
    with contextlib.suppress(OSError, UnicodeError, msgspec.DecodeError):
        return decode(path.read_bytes(), type=shape)
    return None
