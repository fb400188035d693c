"""The supervisor's answers to the calls that change or read a file."""

import errno
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

from letscode.core.errors import describe_error
from letscode.util.files import as_prefixes
from letscode.workspace.sandbox import seccomp
from letscode.workspace.sandbox.calls import AT_FDCWD, Call
from letscode.workspace.sandbox.environments import OthersEnvironments
from letscode.workspace.sandbox.origin import Origin
from letscode.workspace.sandbox.settings_guard import SettingsGuard
from letscode.workspace.sandbox.shared_files import unshare
from letscode.workspace.sandbox.writes import Kind, Write, announce

_NO_FOLLOW, _FOLLOW, _EXCHANGE, _IN_ROOT = 0x100, 0x400, 2, 0x10
_O_PATH_OR_FOLDER = 0o10000000 | os.O_DIRECTORY


class _Name(NamedTuple):
    """Which of a call's arguments name a file: a descriptor, a path, or a path from a folder."""

    descriptor: int | None
    path: int | None
    follow: bool = False
    flags: int | None = None
    """The argument that may turn `follow` round."""


_PATH, _FOLLOWED, _AT, _OPEN = _Name(None, 0), _Name(None, 0, True), _Name(0, 1), _Name(0, None)
# For each call: what it does, to which file, and from which.
_CHANGES: dict[str, tuple[Kind, _Name, _Name | None]] = {
    "creat": ("write", _FOLLOWED, None),
    "truncate": ("write", _FOLLOWED, None),
    "mkdir": ("make", _PATH, None),
    "mkdirat": ("make", _AT, None),
    "mknod": ("make", _PATH, None),
    "mknodat": ("make", _AT, None),
    "symlink": ("make", _Name(None, 1), None),
    "symlinkat": ("make", _Name(1, 2), None),
    "link": ("link", _Name(None, 1), _PATH),
    "linkat": ("link", _Name(2, 3), _Name(0, 1, False, 4)),
    "rename": ("rename", _Name(None, 1), _PATH),
    "renameat": ("rename", _Name(2, 3), _AT),
    "renameat2": ("rename", _Name(2, 3), _AT),
    "rmdir": ("remove", _PATH, None),
    "unlink": ("remove", _PATH, None),
    "unlinkat": ("remove", _AT, None),
    "chmod": ("mode", _FOLLOWED, None),
    "fchmod": ("mode", _OPEN, None),
    "fchmodat": ("mode", _Name(0, 1, True), None),
    "fchmodat2": ("mode", _Name(0, 1, True, 3), None),
    "chown": ("attributes", _FOLLOWED, None),
    "fchown": ("attributes", _OPEN, None),
    "lchown": ("attributes", _PATH, None),
    "fchownat": ("attributes", _Name(0, 1, True, 4), None),
    # An access list is an extended attribute, and setting one changes the mode.
    "setxattr": ("mode", _FOLLOWED, None),
    "lsetxattr": ("mode", _PATH, None),
    "fsetxattr": ("mode", _OPEN, None),
    "removexattr": ("attributes", _FOLLOWED, None),
    "lremovexattr": ("attributes", _PATH, None),
    "fremovexattr": ("attributes", _OPEN, None),
    "utimensat": ("attributes", _Name(0, 1, True, 3), None),
}
NAMES = (*_CHANGES, "open", "openat", "openat2")


class FileCalls:
    """Judges one command's calls on files. `devices` may be written to, and are no one's work."""

    def __init__(self, origin: Origin, devices: tuple[str, ...]) -> None:
        self._origin, self._limits = origin, origin.limits
        self._writable, self._devices = as_prefixes(origin.writable), as_prefixes(devices)
        self._private = as_prefixes(origin.private)
        self._settings_guard = SettingsGuard(origin)
        self._others = OthersEnvironments(origin.limits.projects)

    def judge(self, call: Call) -> int:
        """Give the error with which the call is to fail, or 0."""
        try:
            return self._judge(call)
        except OSError:
            if self._origin.only_denials:
                return 0  # There is no sandbox, so what cannot be looked at is left to the kernel.
            raise

    def _judge(self, call: Call) -> int:
        if call.name not in _CHANGES:
            return self._open(call)
        kind, target, source = _CHANGES[call.name]
        path, exists = _find(call, target)
        if source is None:
            return self._change(call, Write(kind, path, exists, self._origin))
        if call.name == "renameat2" and call.arguments[4] & _EXCHANGE:
            kind = "exchange"
        old, is_there = _find(call, source)
        if not is_there:
            return errno.ENOENT
        error = self._read(old) or self._move(old, path)
        if kind == "exchange":
            error = error or self._move(path, old)
        return error or self._change(call, Write(kind, path, exists, self._origin, old))

    def _move(self, old: str, new: str) -> int:
        """Hold a new name to the deny rules. A folder's gives one to all that is in it."""
        for path in _paths_from(old) if self._limits.unreadable or self._limits.unwritable else ():
            renamed = new + path.removeprefix(old)
            error = 0 if self._limits.denies_reading(renamed) else self._read(path)
            if error := error or self._write(path) or self._write(renamed):
                return error
        return 0

    def _open(self, call: Call) -> int:
        folder, name, flags = _opening(call)
        if flags & _O_PATH_OR_FOLDER:  # A listing, or a file that has no name until it is linked.
            return 0
        only_new = flags & os.O_CREAT and flags & os.O_EXCL
        path, exists = call.resolve(name, folder, follow=not (only_new or flags & os.O_NOFOLLOW))
        if exists and only_new:
            return errno.EEXIST
        if not exists and not flags & os.O_CREAT:
            return errno.ENOENT
        if exists and not flags & os.O_WRONLY and (error := self._read(path)):
            return error
        if flags & seccomp.WRITING:
            return self._change(call, Write("write", path, exists, self._origin))
        return 0

    def _read(self, path: str) -> int:
        if f"{path}/".startswith(self._private):
            return self._refuse(f"reading {path}, which is private")
        if self._limits.denies_reading(path) and not os.path.isdir(path):
            return self._refuse(f"reading {path}, which a rule of the user's denies")
        return 0

    def _write(self, path: str) -> int:
        if self._limits.denies_writing(path):
            return self._refuse(f"changing {path}, which a rule of the user's denies")
        return 0

    def _change(self, call: Call, write: Write) -> int:
        path = write.path
        if write.kind in ("make", "link") and write.existed:
            return errno.EEXIST
        if write.kind in ("remove", "mode", "attributes") and not write.existed:
            return errno.ENOENT
        if _has_no_name(path) or (write.kind == "write" and f"{path}/".startswith(self._devices)):
            return 0
        if path.startswith("/dev/pts/"):  # Whoever opens a terminal sets its mode.
            return 0
        if (denied := self._write(path)) or self._origin.only_denials:
            return denied
        if write.source and not self._may_write(write.source):
            if write.kind == "link":  # With this error, package managers make a copy.
                return errno.EXDEV
            return self._refuse(f"moving {write.source}")
        if not self._may_write(path):
            # Python tries to save its bytecode wherever it imports from, and does without.
            return errno.EACCES if "/__pycache__" in path else self._refuse(f"changing {path}")
        try:
            reason = self._settings_guard.objection(write, call) or announce(write)
            if not reason and write.kind == "write" and write.existed:
                unshare(path)
        except Exception as error:
            reason = describe_error(error)
        return self._refuse(f"changing {path} ({reason})") if reason else 0

    def _may_write(self, path: str) -> bool:
        is_open = f"{path}/".startswith(self._writable) and not self._others.hold(path)
        return is_open or _has_no_name(path)

    def _refuse(self, what: str) -> int:
        self._origin.refuse(what)
        return errno.EACCES


def _opening(call: Call) -> tuple[int, str, int]:
    """Give the folder's descriptor, the name and the flags of a call that opens a file."""
    if call.name == "open":
        return AT_FDCWD, call.text(0), call.arguments[1]
    folder, name, flags = call.integer(0), call.text(1), call.arguments[2]
    if call.name == "openat2":
        flags, _, resolving = struct.unpack("=QQQ", call.memory(flags, 24))
        name = name.lstrip("/") if resolving & _IN_ROOT else name
    return folder, name, flags


def _paths_from(top: str) -> Iterator[str]:
    yield top
    for folder, subfolders, files in () if os.path.islink(top) else os.walk(top):
        yield from (f"{folder}/{name}" for name in (*files, *subfolders))


def _has_no_name(path: str) -> bool:
    """Say whether it is a pipe, a socket or a file in memory, reached through its descriptor."""
    return not path.startswith("/") or (path.startswith("/memfd:") and path.endswith("(deleted)"))


def _find(call: Call, name: _Name) -> tuple[str, bool]:
    turned = name.flags is not None and call.arguments[name.flags] & (_NO_FOLLOW | _FOLLOW)
    return call.resolve(
        "" if name.path is None else call.text(name.path),
        AT_FDCWD if name.descriptor is None else call.integer(name.descriptor),
        follow=name.follow != bool(turned),
    )
