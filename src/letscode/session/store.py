"""The saved sessions of one working directory."""

import contextlib
import itertools
import os
import time
from codecs import BOM_UTF8
from pathlib import Path

from letscode.core.context import SessionInfo
from letscode.core.errors import LetscodeError, UsageError
from letscode.core.files import folder_key, read_document, user_folder, write_atomically
from letscode.core.messages import UserMessage
from letscode.core.text import one_line
from letscode.session.format import decode

_TITLE_WIDTH = 100
_LINES_SEARCHED_FOR_A_TITLE = 20


def new_session_id() -> str:
    """A UUID of version 7, so that names sort by creation time."""
    noise = os.urandom(10).hex()
    digits = (
        f"{time.time_ns() // 1_000_000:012x}7{noise[:3]}{8 + int(noise[3], 16) % 4:x}{noise[5:]}"
    )
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


class SessionStore:
    def __init__(self, cwd: Path) -> None:
        root = os.environ.get("LETSCODE_SESSIONS_DIR") or user_folder() / "sessions"
        self.folder = Path(os.path.expanduser(root)).absolute() / folder_key(cwd)

    def path(self, session_id: str) -> Path:
        return self.folder / f"{session_id}.jsonl"

    def recent(self) -> list[tuple[float, str]]:
        """The time of last use and the id of each session, newest first."""
        found = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for file in list(os.scandir(self.folder)):
                with contextlib.suppress(FileNotFoundError):
                    if file.name.endswith(".jsonl") and file.is_file() and file.stat().st_size:
                        found.append((file.stat().st_mtime, file.name.removesuffix(".jsonl")))
        return sorted(found, reverse=True)

    def saved(self) -> list[SessionInfo]:
        return [
            SessionInfo(id_, self.name(id_) or self._first_prompt(id_), used)
            for used, id_ in self.recent()
        ]

    def find(self, wanted: str) -> str:
        ids = [id_ for _, id_ in self.recent()]
        if wanted in ids:
            return wanted
        fits = [id_ for id_ in ids if self.name(id_) == wanted] or [
            id_ for id_ in ids if wanted and (id_.startswith(wanted) or id_.endswith(wanted))
        ]
        if len(fits) != 1:
            problem = f"{len(fits)} sessions match" if fits else "No session of this folder matches"
            raise UsageError(f"{problem} {wanted!r}. Pick one with `letscode -r` or /resume.")
        return fits[0]

    def name(self, session_id: str) -> str | None:
        try:
            return one_line(read_document(self.folder / f"{session_id}.name"), _TITLE_WIDTH) or None
        except OSError:
            return None

    def rename(self, session_id: str, name: str) -> None:
        write_atomically(self.folder / f"{session_id}.name", name)

    def _first_prompt(self, session_id: str) -> str:
        with contextlib.suppress(OSError, LetscodeError), self.path(session_id).open("rb") as file:
            lines = (raw for part in file for raw in part.removeprefix(BOM_UTF8).splitlines())
            for raw in itertools.islice(lines, _LINES_SEARCHED_FOR_A_TITLE):
                message = line.msg if (line := decode(raw)) else None
                if isinstance(message, UserMessage) and message.text:
                    return one_line(message.typed or message.text, _TITLE_WIDTH)
        return "(no prompt)"
