"""A locked, append-only file that keeps what it could not write and tries again."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from letscode.core.errors import LetscodeError, describe_error
from letscode.util.files import write_atomically
from letscode.util.locks import FileLock


class SessionFile:
    """A session's file. The first `append` creates it, so that an empty session leaves none."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path = path
        self._warn = warn
        self._lock = FileLock(path)
        self._descriptor: int | None = None
        self._unsaved = bytearray()
        self._failing = False

    def claim(self) -> None:
        """Take the lock on a file that exists, before it is read."""
        with contextlib.suppress(OSError):  # Still readable; `append` reports the failure.
            self._open()
            self.path.touch()  # `-c` goes by the time of last use.

    def append(self, lines: bytes) -> None:
        self._unsaved += lines
        try:
            self._flush()
        except OSError as error:
            if not self._failing:
                self._warn(
                    f"Cannot save the session to {self.path}: {error.strerror}. The conversation "
                    "goes on, and is saved as soon as there is room and permission to write."
                )
            self._failing = True
        else:
            self._failing = False

    def sync(self) -> None:
        """Make what was written survive a power cut too."""
        if self._descriptor is not None:
            with contextlib.suppress(OSError):
                os.fsync(self._descriptor)

    def close(self) -> None:
        try:
            if self._unsaved:
                self._flush()
        except OSError as error:
            self._warn(
                f"The end of this session was not saved: {describe_error(error)}.{self._rescue()}"
            )
        self._unsaved.clear()
        self._release()

    def _rescue(self) -> str:
        """Try the temporary folder, which is often another disk. Returns what to tell the user."""
        import shlex
        import tempfile

        try:
            copy = Path(tempfile.gettempdir(), f"letscode-{os.urandom(6).hex()}.jsonl")
            write_atomically(copy, b"\n" + self._unsaved)
        except OSError:
            return ""
        folder, path = shlex.quote(str(self.path.parent)), shlex.quote(str(self.path))
        return f" To restore it later: mkdir -p {folder} && cat {shlex.quote(str(copy))} >> {path}"

    def _release(self) -> None:
        self._lock.release()
        self._descriptor = None

    def _open(self) -> int:
        if not self._lock.acquire(timeout=0):
            raise LetscodeError(
                f"Session {self.path.stem} is in use by another letscode. "
                "Quit that one first, or start a new session."
            )
        self._descriptor = self._lock.fileno()
        return self._descriptor

    def _flush(self) -> None:
        descriptor = self._open()
        status = os.fstat(descriptor)
        if status.st_nlink == 0:
            # The file was deleted or replaced under us: carry its content back to the path.
            self._unsaved[:0] = os.pread(descriptor, status.st_size, 0).rstrip(b"\n") + b"\n"
            self._release()
            self._flush()
            return
        torn = status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n"
        data = memoryview((b"\n" if torn else b"") + self._unsaved)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError:
            os.ftruncate(descriptor, status.st_size)
            raise
        self._unsaved.clear()
