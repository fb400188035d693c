"""Paths, which are absolute and are bytes, since a file's name need not be text."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from letscode import printable


def as_path(path: bytes) -> Path:
    return Path(os.fsdecode(path))


def lineage(path: bytes) -> Iterator[bytes]:
    """Yield `path` and each folder above it."""
    while path:
        yield path
        path = path.rpartition(b"/")[0]


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder.rstrip(b"/") + b"/")


def is_behind_link(path: bytes) -> bool:
    return any(map(os.path.islink, lineage(os.path.dirname(path))))


def as_on_disk(path: bytes) -> bytes:
    """Spell `path` as its folders list it, which differs only on a disk that ignores case."""
    spelled = b""
    for name in path.split(b"/")[1:]:
        other_case = name.swapcase()
        if other_case != name and os.path.lexists(spelled + b"/" + other_case):
            name = _listed_name(spelled or b"/", name)
        spelled += b"/" + name
    return spelled


def _listed_name(folder: bytes, name: bytes) -> bytes:
    try:
        if name in _names_in(folder, os.stat(folder).st_ctime_ns):
            return name
        names = os.listdir(folder)
    except OSError:
        return name
    if name in names or not os.path.lexists(os.path.join(folder, name)):
        return name
    return next((listed for listed in names if listed.lower() == name.lower()), name)


@functools.lru_cache(maxsize=32)
def _names_in(folder: bytes, changed: int) -> frozenset[bytes]:
    return frozenset(os.listdir(folder))


def as_line(name: bytes) -> str:
    text = name.decode(errors="backslashreplace")
    plain = printable(text) == text and "\n" not in text and "\t" not in text
    return text if plain else text.encode("unicode_escape").decode()
