"""Calls into Linux that Python has no function for."""

import ctypes
import os

O_PATH = 0o10000000
_PR_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def give_up_new_privileges() -> None:
    """Keep setuid programs from gaining rights, which both Landlock and seccomp demand."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def name_of(descriptor: int) -> str:
    """Give the resolved path of the very file that was opened."""
    return os.readlink(f"/proc/self/fd/{descriptor}")
