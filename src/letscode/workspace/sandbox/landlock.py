"""Landlock: the kernel's own limits on which files a thread and its children write and read."""

import contextlib
import functools
import os
import stat
import struct
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from letscode.workspace.sandbox import kernel

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_FOLDER = 1 << 1, 1 << 2, 1 << 3
_REFER, _TRUNCATE = 1 << 13, 1 << 14
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_MAKE_DEVICE = 1 << 6 | 1 << 11
_ON_FILES = _WRITE_FILE | _READ_FILE | _TRUNCATE

USABLE = 2
"""The first version that serves. Version 1 forbids every move between folders."""


@functools.cache
def version() -> int:
    """Give the version of Landlock that this kernel offers, or 0."""
    try:
        return kernel.call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


class Ruleset:
    """Rights that are refused everywhere but where they are allowed."""

    def __init__(self, rights: int) -> None:
        self._descriptor = kernel.call("syscall", _CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
        weakref.finalize(self, os.close, self._descriptor)

    def allow(self, path: str, rights: int) -> None:
        try:
            place = os.open(path, kernel.O_PATH)
        except OSError:
            return
        try:
            if kernel.name_of(place) != path:
                return  # A command may have put a symlink there, to be let in wherever it points.
            if not stat.S_ISDIR(os.fstat(place).st_mode):
                rights &= _ON_FILES
            rule = struct.pack("=Qi", rights, place)
            kernel.call("syscall", _ADD_RULE, self._descriptor, 1, rule, 0)
        finally:
            os.close(place)

    def enter(self) -> None:
        """Bind the calling thread for good."""
        kernel.give_up_new_privileges()
        kernel.call("syscall", _RESTRICT_SELF, self._descriptor, 0)


def ruleset(writable: tuple[str, ...], private: tuple[str, ...]) -> Ruleset:
    """Allow writes only under `writable`, and reads of files anywhere but under `private`."""
    # A rule is about a file, not its name, so the rules serve until a name leads elsewhere.
    listings = tuple(status and status.st_mtime_ns for status in map(_status, _above(private)))
    identities = tuple(status and status.st_ino for status in map(_status, writable))
    return _ruleset(writable, private, (listings, identities))


@functools.lru_cache(maxsize=2)
def _ruleset(writable: tuple[str, ...], private: tuple[str, ...], _state: object) -> Ruleset:
    writing = _WRITE_FILE | _MAKE_AND_REMOVE | _REFER | (_TRUNCATE if version() >= 3 else 0)
    rules = Ruleset(writing | (_READ_FILE if private else 0))
    for path in writable:
        rules.allow(path, writing & ~_MAKE_DEVICE)
    for path in _all_but(private):
        rules.allow(path, _READ_FILE)
    return rules


def _all_but(private: tuple[str, ...]) -> Iterator[str]:
    """List what lies beside the way to each private place, since Landlock can only allow."""
    folders = _above(private)
    closed = {*folders, *private}
    for folder in folders:
        if not any(Path(folder).is_relative_to(place) for place in private):
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                yield from (entry.path for entry in entries if entry.path not in closed)


@functools.lru_cache(maxsize=2)
def _above(paths: Iterable[str]) -> list[str]:
    return sorted({str(folder) for path in paths for folder in Path(path).parents})


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


@functools.cache
def rules_hold_in(folder: Path) -> bool:
    """Try a rule on `folder`. On some shared file systems, such as WSL's 9p, none ever matches."""
    rules = Ruleset(_READ_FOLDER)
    rules.allow(str(folder), _READ_FOLDER)

    def can_list() -> bool:
        try:
            os.close(os.open(folder, os.O_RDONLY))
        except PermissionError:
            return False
        except OSError:
            pass
        return True

    def can_list_under_the_rule() -> bool:
        rules.enter()
        return can_list()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(can_list_under_the_rule).result() or not can_list()
