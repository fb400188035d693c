"""A system call that waits for the supervisor's answer, and the listener on which it arrives."""

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import struct
import threading

from letscode.workspace.sandbox import kernel, seccomp

AT_FDCWD = -100
_RECEIVE, _SEND, _IS_VALID, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_NOTICE, _ANSWER = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")
_GO_ON = _WAKE_ON_THIS_CPU = 1
_MAX_PATH, _MAX_LINKS = 4096, 40
_OWN_ENTRY = re.compile(r"/proc/(?:self|thread-self)(?=/)|/dev(?=/fd/)")
_STREAMS = {"/dev/stdin": "/dev/fd/0", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class Listener:
    """The descriptor of a filter. Any thread may answer a call, even after it is closed."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._names = seccomp.call_names()
        self._closing = threading.Lock()
        with contextlib.suppress(OSError):  # Linux 6.6 and later hand over faster with this.
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_THIS_CPU)

    def receive(self) -> "Call | None":
        """Take the next call, or None if its process has been interrupted meanwhile."""
        notice = bytearray(_NOTICE.size)
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, notice)
        except OSError:
            return None
        key, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
        return Call(self, key, thread, self._names[number], arguments)

    def tell(self, request: int, data: bytes) -> bool:
        """Make a request about a call, and say whether that call was still waiting."""
        with self._closing:
            try:
                fcntl.ioctl(self.descriptor, request, data)
            except (OSError, ValueError):
                return False
            return True

    def close(self) -> None:
        with self._closing:
            os.close(self.descriptor)
            self.descriptor = -1


class Call:
    """What one thread of a command asks of the kernel. Its methods raise `OSError`."""

    def __init__(
        self, listener: Listener, key: int, thread: int, name: str, arguments: list[int]
    ) -> None:
        self._listener, self._key = listener, key
        self.thread, self.name, self.arguments = thread, name, arguments

    def answer(self, error: int) -> None:
        """Make the call fail with `error`, or with 0 let it go on."""
        self._listener.tell(_SEND, _ANSWER.pack(self._key, 0, -error, 0 if error else _GO_ON))

    def integer(self, position: int) -> int:
        return ctypes.c_int(self.arguments[position]).value

    def memory(self, address: int, size: int) -> bytes:
        file = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(file, size, address)
        except OverflowError:
            raise OSError(errno.EFAULT, "Bad address") from None
        finally:
            os.close(file)

    def overwrite(self, address: int, data: bytes) -> None:
        file = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            # The thread's number may be a stranger's by now, unless the call still waits.
            if self._listener.tell(_IS_VALID, struct.pack("=Q", self._key)):
                os.pwrite(file, data, address)
        finally:
            os.close(file)

    def text(self, position: int) -> str:
        return os.fsdecode(self.memory(self.arguments[position], _MAX_PATH).partition(b"\0")[0])

    def program(self) -> str:
        """Give the name of the file that the caller runs."""
        return os.path.basename(os.readlink(f"/proc/{self.thread}/exe"))

    def command_line(self) -> str:
        with open(f"/proc/{self.thread}/cmdline", "rb") as file:
            return os.fsdecode(file.read().replace(b"\0", b" ")).strip()

    def resolve(self, name: str, folder: int = AT_FDCWD, *, follow: bool) -> tuple[str, bool]:
        """Find the file that `name` means to the caller, and say whether it exists.

        `folder` is the caller's descriptor at which a relative name starts, and an empty name
        means that descriptor's own file. `follow` is about a symlink in the last place.
        """
        name = _STREAMS.get(name, name)
        if own := _OWN_ENTRY.match(name):
            name = f"/proc/{self.thread}{name[own.end() :]}"
        elif not name.startswith("/"):
            start = f"/proc/{self.thread}/" + ("cwd" if folder == AT_FDCWD else f"fd/{folder}")
            if not name:
                return os.readlink(start), True
            name = f"{start}/{name}"
        for _ in range(_MAX_LINKS):
            try:
                return _real(name, 0 if follow else os.O_NOFOLLOW), True
            except FileNotFoundError:
                above, _, last = name.rstrip("/").rpartition("/")
                parent = _real(above or "/", 0)
                name = f"{parent.rstrip('/')}/{last}"
            if not (follow and os.path.islink(name)):
                return name, False
            name = os.path.join(parent, os.readlink(name))
        raise OSError(errno.ELOOP, "Too many symlinks")


def _real(name: str, flags: int) -> str:
    place = os.open(name, kernel.O_PATH | flags)
    try:
        return kernel.name_of(place)
    finally:
        os.close(place)
