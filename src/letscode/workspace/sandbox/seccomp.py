"""The seccomp filter, which picks the system calls that the supervisor is to hear of."""

import ctypes
import errno
import functools
import os
import socket
import struct

from letscode.workspace.sandbox import kernel

# Each call's number on x86-64, and in the table that newer architectures share.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "open": (2, None),
    "creat": (85, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "truncate": (76, 45),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "link": (86, None),
    "linkat": (265, 37),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "rmdir": (84, None),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "utimensat": (280, 88),
    "bind": (49, 200),
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "kill": (62, 129),
    "rt_sigqueueinfo": (129, 138),
    "pidfd_send_signal": (424, 424),
    "setsid": (112, 157),
}
_SOCKET, _SECCOMP, _PRCTL = (41, 198), (317, 277), (157, 167)
_GET_DUMPABLE, _SET_DUMPABLE = 3, 4
# By machine: the architecture as seccomp names it, and its column in the table above.
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1), "riscv64": (0xC00000F3, 1)}
# These would do unheard what the calls above do: io_uring_setup, setxattrat and removexattrat.
# Programs fall back on the older calls when the kernel seems to lack them.
_SEEM_MISSING = (425, 463, 466)
_X32_CALLS = 0x40000000
_AF_NETLINK = 16

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
"""The flags with which `open` may change something."""

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _ANSWER = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5

_Step = tuple[int, int, int, int]
"""The operation, the steps to skip if true, the same if false, and the operand."""

_ALLOW: _Step = (_ANSWER, 0, 0, 0x7FFF0000)
_TELL: _Step = (_ANSWER, 0, 0, 0x7FC00000)
_MISSING: _Step = (_ANSWER, 0, 0, 0x50000 | errno.ENOSYS)
_REFUSE: _Step = (_ANSWER, 0, 0, 0x50000 | errno.EACCES)
_SEEM_DONE: _Step = (_ANSWER, 0, 0, 0x50000)


@functools.cache
def call_names() -> dict[int, str]:
    """Name this machine's picked calls by their numbers."""
    column = _machine()[1]
    return {number: name for name, row in _NUMBERS.items() if (number := row[column]) is not None}


def listen(reads: bool, open_network: bool, only: tuple[str, ...] | None) -> int:
    """Bind the calling thread to the filter, and return the descriptor on which its calls wait.

    `only` names the calls to pick, if not all are wanted.
    """
    program = _watching(reads, open_network, only or tuple(_NUMBERS))
    try:
        # Without this flag, a signal takes a call back while the user is being asked about it.
        return _install(program, _NEW_LISTENER | _WAIT_KILLABLE)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Which is what Linux before 5.19 says.
            raise
    return _install(program, _NEW_LISTENER)


def forbid_network() -> None:
    """Refuse the calling thread every socket but local ones. This needs no supervisor."""
    _install(_program({_socket_call(): _only_families(socket.AF_UNIX, _AF_NETLINK)}), 0)


@functools.cache
def _watching(reads: bool, open_network: bool, names: tuple[str, ...]) -> bytes:
    conditions = {
        "sendto": _tell_unless_zero(4),  # The address.
        "utimensat": _tell_unless_zero(1),  # The path.
        "kill": _tell_if_any_bit(1, 0xFFFFFFFF),  # Signal 0 only asks whether a process is there.
    }
    if not reads:
        conditions["open"] = _tell_if_any_bit(1, WRITING)
        conditions["openat"] = _tell_if_any_bit(2, WRITING)
    cases = {n: conditions.get(name, [_TELL]) for n, name in call_names().items() if name in names}
    cases |= _memory_stays_open()
    if not open_network:
        families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _AF_NETLINK)
        cases[_socket_call()] = _only_families(*families)
    return _program(cases)


def _memory_stays_open() -> dict[int, list[_Step]]:
    """Let agents and browsers believe that they closed their memory, as their calls are in it."""
    steps = _by_first_argument((_GET_DUMPABLE, _SET_DUMPABLE), _SEEM_DONE, otherwise=_ALLOW)
    return {_PRCTL[_machine()[1]]: steps}


def _program(cases: dict[int, list[_Step]]) -> bytes:
    """Compile the steps for each call. A program of another architecture can do nothing."""
    steps: list[_Step] = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, _machine()[0]),
        _MISSING,
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _X32_CALLS),
        _MISSING,
    ]
    for number, case in (cases | {number: [_MISSING] for number in _SEEM_MISSING}).items():
        steps += [(_IF_EQUAL, 0, len(case), number), *case]
    return b"".join(struct.pack("=HBBI", *step) for step in [*steps, _ALLOW])


def _tell_if_any_bit(argument: int, bits: int) -> list[_Step]:
    return [(_LOAD, 0, 0, _ARGUMENTS + 8 * argument), (_IF_ANY_BIT, 0, 1, bits), _TELL, _ALLOW]


def _tell_unless_zero(argument: int) -> list[_Step]:
    low_half = _ARGUMENTS + 8 * argument
    return [
        (_LOAD, 0, 0, low_half),
        (_IF_EQUAL, 0, 2, 0),
        (_LOAD, 0, 0, low_half + 4),
        (_IF_EQUAL, 1, 0, 0),
        _TELL,
        _ALLOW,
    ]


def _only_families(*families: int) -> list[_Step]:
    return _by_first_argument(families, _ALLOW, otherwise=_REFUSE)


def _by_first_argument(values: tuple[int, ...], answer: _Step, *, otherwise: _Step) -> list[_Step]:
    tests = [(_IF_EQUAL, len(values) - n, 0, value) for n, value in enumerate(values)]
    return [(_LOAD, 0, 0, _ARGUMENTS), *tests, otherwise, answer]


def _socket_call() -> int:
    return _SOCKET[_machine()[1]]


def _machine() -> tuple[int, int]:
    if (name := os.uname().machine) not in _MACHINES:
        raise OSError(f"letscode does not know the system calls of {name}")
    return _MACHINES[name]


def _install(program: bytes, flags: int) -> int:
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    kernel.give_up_new_privileges()
    return kernel.call("syscall", _SECCOMP[_machine()[1]], _SET_FILTER, flags, header)
