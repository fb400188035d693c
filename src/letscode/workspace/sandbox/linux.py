"""The kernel's own confinement. Each function binds the calling thread and its children."""

import ctypes
import errno
import functools
import os
import stat
import struct
import weakref
from collections.abc import Iterable
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)
_O_PATH = 0o10000000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 22, 38

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_MAKE_DEVICE = 1 << 6 | 1 << 11

# By machine: the architecture as seccomp names it, and the number of socket().
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000
_AF_UNIX, _AF_NETLINK = 1, 16

_Identity = tuple[int, int] | None


def restrict_writes(writable: Iterable[Path]) -> None:
    """With Landlock, refuse to create, change or remove anything but under these paths."""
    ruleset = _ruleset_for(tuple((path, _identity(path)) for path in writable))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset.descriptor, 0)


@functools.lru_cache(maxsize=1)
def _ruleset_for(places: tuple[tuple[Path, _Identity], ...]) -> "_Ruleset":
    """A rule is about a file, not its name, so the rules serve until a name leads elsewhere."""
    ruleset = _Ruleset()
    for path, _ in places:
        ruleset.allow(path)
    return ruleset


def _identity(path: Path) -> _Identity:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class _Ruleset:
    def __init__(self) -> None:
        try:
            version = _call("syscall", _CREATE_RULESET, 0, 0, 1)
        except OSError:
            raise OSError("this kernel does not offer Landlock") from None
        if version < 2:  # The first version forbids every move between folders.
            raise OSError("this kernel's Landlock is too old; Linux 5.19 or later is needed")
        self._on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
        handled = self._on_files | _MAKE_AND_REMOVE | _REFER
        self._on_folders = handled & ~_MAKE_DEVICE
        self.descriptor = _call("syscall", _CREATE_RULESET, struct.pack("=Q", handled), 8, 0)
        weakref.finalize(self, os.close, self.descriptor)

    def allow(self, path: Path) -> None:
        try:
            place = os.open(path, _O_PATH)
        except OSError:
            return
        try:
            if _real_name(place, path) != str(path):
                return  # A command has put a symlink there, to be let in wherever it points.
            is_folder = stat.S_ISDIR(os.fstat(place).st_mode)
            rule = struct.pack("=Qi", self._on_folders if is_folder else self._on_files, place)
            _call("syscall", _ADD_RULE, self.descriptor, 1, rule, 0)
        finally:
            os.close(place)


def _real_name(descriptor: int, path: Path) -> str:
    """Asking the kernel takes one call, and tells of the very file that was opened."""
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    except OSError:
        return os.path.realpath(path)


def forbid_network() -> None:
    """With seccomp, refuse every socket but local ones. Landlock would leave UDP open."""
    machine = os.uname().machine
    if machine not in _SOCKET_CALLS:
        raise OSError(f"the network cannot be turned off on {machine}")
    architecture, socket_call = _SOCKET_CALLS[machine]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    # Operation, instructions to skip if true, the same if false, operand.
    program = [
        (load, 0, 0, 4),  # the architecture
        (if_equal, 0, 7, architecture),
        (load, 0, 0, 0),  # the call's number
        (if_at_least, 5, 0, _X32_CALLS),
        (if_equal, 4, 0, _IO_URING_SETUP),
        (if_equal, 0, 4, socket_call),
        (load, 0, 0, 16),  # its first argument
        (if_equal, 2, 0, _AF_UNIX),
        (if_equal, 1, 0, _AF_NETLINK),
        (answer, 0, 0, 0x00050000 | errno.EACCES),
        (answer, 0, 0, 0x7FFF0000),  # allow
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in program))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(
        "prctl", _PR_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0
    )


def _call(function: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result
