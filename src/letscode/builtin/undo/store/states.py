"""What a path holds, and how that changed."""

import contextlib
import errno
import hashlib
import os
import stat
from typing import NamedTuple

from msgspec import Struct

from letscode.builtin.undo.store.paths import as_on_disk, is_behind_link

LINK_MODE = stat.S_IFLNK | 0o777
MAX_TEXT_BYTES = 4 << 20
_MAX_BINARY_BYTES = 64 << 10


class State(Struct, frozen=True, array_like=True, gc=False):
    """What a path holds: its whole `st_mode`, and an `id` for its content or a link's target.

    The id is a hash, unless the file is bulky: large, or binary and not small. Such a file is
    known by its size, time and inode, so that it need not be read.
    """

    mode: int
    id: str = ""

    @classmethod
    def unread(cls, status: os.stat_result) -> "State":
        return cls(status.st_mode, f"{status.st_size}-{status.st_mtime_ns}-{status.st_ino}")

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_bulky(self) -> bool:
        return "-" in self.id


class Change(Struct, frozen=True, array_like=True, gc=False):
    """What a path held before and after. None means that nothing is there.

    `inode` is set if the file had other names before the change. While the path still leads to
    that inode it is written in place, so that they follow.
    """

    before: State | None
    after: State | None
    inode: int = 0

    @property
    def reversed(self) -> "Change":
        return Change(self.after, self.before, self.inode)

    @property
    def of_file(self) -> bool:
        """Whether it does more than make, remove or alter a folder."""
        return any(state and not state.is_folder for state in (self.before, self.after))


Changes = dict[bytes, Change]


class Sight(NamedTuple):
    """A state, with its content if that was read, and its inode if the file has other names."""

    state: State | None
    content: bytes | None = None
    inode: int = 0

    @classmethod
    def of(cls, mode: int, content: bytes, inode: int = 0) -> "Sight":
        return cls(State(mode, content_id(content)), content, inode)


NOTHING = Sight(None)


def content_id(content: bytes) -> str:
    """Give the id that git would, which is what earlier releases stored."""
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def look(path: bytes) -> Sight:
    """See what is at `path`. Behind a link, or under another spelling, there is nothing."""
    return NOTHING if is_behind_link(path) or as_on_disk(path) != path else look_directly(path)


def look_directly(path: bytes) -> Sight:
    """See what is at a path that was just listed. A socket or a pipe counts as nothing."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return Sight.of(LINK_MODE, os.readlink(path))
    except OSError as error:
        absent = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL)
        return NOTHING if absent else Sight(State(stat.S_IFREG, "out-of-reach"))
    if stat.S_ISDIR(status.st_mode):
        return Sight(State(status.st_mode))
    if not stat.S_ISREG(status.st_mode):
        return NOTHING
    inode = status.st_ino if status.st_nlink > 1 else 0
    if status.st_size <= MAX_TEXT_BYTES:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            start = file.read(_MAX_BINARY_BYTES)
            if status.st_size <= _MAX_BINARY_BYTES or b"\0" not in start:
                return Sight.of(status.st_mode, start + file.read(), inode)
    return Sight(State.unread(status), None, inode)


def files_in(changes: Changes) -> Changes:
    return {path: changes[path] for path in sorted(changes) if changes[path].of_file}


def backwards(changes: Changes) -> Changes:
    return {path: change.reversed for path, change in changes.items()}


def ids_in(changes: Changes) -> set[str]:
    states = (state for change in changes.values() for state in (change.before, change.after))
    return {state.id for state in states if state and state.id}
