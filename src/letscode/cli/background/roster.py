"""The sessions that `letscode ps` lists: a folder for each, with its state and its socket.

A session's process holds the lock on its folder. The kernel drops that however the process ends,
so a session is known to be running without a daemon, and without trusting a process id.
"""

import contextlib
import fcntl
import os
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec

from letscode.core.errors import LetscodeError, UsageError
from letscode.util.files import make_private_folder, user_folder, write_atomically
from letscode.util.json_text import to_json
from letscode.util.locks import FileLock
from letscode.util.stored import stored

State = Literal["working", "waiting", "done", "failed"]
_SECONDS_TO_BEGIN = 60
_KILLED = "Its process was killed, or the machine was restarted."


class Listing(msgspec.Struct, kw_only=True):
    """One session. `detail` is its open question, its error, or what holds it up.

    `origin` is the folder in which it was started, and `folder` where it works. `session` is what
    `--session` takes. `background` says that it has been without a terminal at some time.
    `flags` are those that it is opened with again.
    """

    id: str
    state: State = "working"
    task: str = ""
    detail: str = ""
    folder: str = ""
    origin: str = ""
    worktree: str = ""
    session: str = ""
    permissions: str | None = None
    flags: list[str] = []
    started: float = msgspec.field(default_factory=time.time)
    cost_usd: float | None = None
    background: bool = False
    attached: bool = False
    pid: int | None = None

    @property
    def place(self) -> Path:
        return _roster() / self.id

    def save(self) -> None:
        with contextlib.suppress(OSError):  # The work matters more than its listing.
            write_atomically(self.place / "state.json", to_json(self), durable=self.background)

    def remove(self) -> None:
        shutil.rmtree(self.place, ignore_errors=True)

    def is_running(self) -> bool:
        return _is_locked(self.place)

    def claim(self) -> socket.socket:
        """Hold the listing until this process ends, and return its socket, which listens."""
        make_private_folder(self.place)
        if not FileLock(self.place).acquire(timeout=1):
            raise LetscodeError(f"{self.id} is running already. Use: letscode attach {self.id}")
        (self.place / "socket").unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        self._at_socket(listener.bind)
        listener.listen()
        return listener

    def connect(self) -> socket.socket:
        link = socket.socket(socket.AF_UNIX)
        try:
            self._at_socket(link.connect)
        except OSError:
            link.close()
            raise
        return link

    def _at_socket(self, act: Callable[[str], None]) -> None:
        """Give `act` the socket's name from inside its folder: a path may have only 103 bytes."""
        with contextlib.chdir(self.place):
            act("socket")


def new_listing() -> Listing:
    listing = Listing(id=os.urandom(3).hex())
    return new_listing() if listing.place.exists() else listing


def listings() -> list[Listing]:
    """Read every session's true state, the oldest first, and clear away what is of no more use."""
    found = filter(None, map(_read, _roster().glob("*/")))
    return sorted(found, key=lambda listing: listing.started)


def find(wanted: str) -> Listing:
    """Find a session by the start of its id, or by its worktree's name."""
    fits = [one for one in listings() if one.id.startswith(wanted) or one.worktree == wanted]
    if len(fits) != 1 or not wanted:
        problem = f"{len(fits)} sessions match" if fits else "No session matches"
        raise UsageError(f"{problem} {wanted!r}. `letscode ps` lists their ids.")
    return fits[0]


def _read(place: Path) -> Listing | None:
    running = _is_locked(place)  # First: a session saves its last state before it lets go.
    if (listing := stored(place / "state.json", Listing)) is None:
        with contextlib.suppress(OSError):
            if not running and time.time() - place.stat().st_mtime > _SECONDS_TO_BEGIN:
                shutil.rmtree(place)
        return None
    listing.id = place.name
    if running:
        return listing
    listing.pid, listing.attached = None, False
    unfinished = listing.state in ("working", "waiting")
    merged = listing.worktree and not os.path.exists(listing.folder)
    if merged or not (listing.background or unfinished):
        listing.remove()
        return None
    if unfinished:
        listing.state, listing.detail = "failed", _KILLED
    return listing


def _is_locked(place: Path) -> bool:
    """Look without `FileLock`, which would create what another process has just removed."""
    try:
        descriptor = os.open(place, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:  # Where there are no locks, nothing may be taken for dead.
        return True
    finally:
        os.close(descriptor)
    return False


def _roster() -> Path:
    return user_folder() / "background"
