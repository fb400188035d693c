"""What summaries, helpers and other side requests used. It is kept in `ID.usage`, a line each."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from letscode import Usage


class Charge(msgspec.Struct):
    """One request to a model."""

    timestamp: float
    model: str
    usage: Usage


class SideRequests:
    """Holds each request's charge until it is known that no reply in the session records it."""

    def __init__(self) -> None:
        self._unsaved: list[tuple[Path, Charge]] = []

    def add(self, session: Path | None, model: str, usage: Usage) -> None:
        if session:
            self._unsaved.append((session, Charge(time.time(), model, usage)))

    def leave_out(self, stored: Usage | None) -> None:
        for at, (_, charge) in enumerate(self._unsaved):
            if charge.usage == stored:
                del self._unsaved[at]
                return

    def save(self) -> None:
        for session, charge in self._unsaved:
            # If the folder cannot be written, the session itself has said so.
            with contextlib.suppress(OSError):
                if session.exists():
                    with open(_beside(session), "ab", opener=_privately) as file:
                        # The break comes first, so that a line torn by a crash spoils no other.
                        file.write(b"\n" + msgspec.json.encode(charge))
        self._unsaved.clear()


def side_charges(session: Path) -> Iterator[Charge]:
    with contextlib.suppress(FileNotFoundError), _beside(session).open("rb") as file:
        for line in file:
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                yield msgspec.json.decode(line, type=Charge)


def _beside(session: Path) -> Path:
    return session.resolve().with_suffix(".usage")


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
