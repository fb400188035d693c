"""The saved sessions, as seen from one working directory."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable
from pathlib import Path

from letscode.core.context import SessionInfo
from letscode.core.errors import LetscodeError, UsageError
from letscode.core.messages import Message, UserMessage
from letscode.session.format import decode, lines_of, read
from letscode.session.origins import Origin, folders_by_key
from letscode.util.files import (
    folder_key,
    make_private_folder,
    read_unicode,
    user_folder,
    write_atomically,
)
from letscode.util.text import one_line
from letscode.workspace.git import main_checkout

_TITLE_WIDTH = 100
_LINES_SEARCHED_FOR_A_TITLE = 20


def new_session_id() -> str:
    """Make a UUID of version 7, so that names sort by creation time."""
    noise = os.urandom(10).hex()
    digits = (
        f"{time.time_ns() // 1_000_000:012x}7{noise[:3]}{8 + int(noise[3], 16) % 4:x}{noise[5:]}"
    )
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def session_folder(cwd: Path) -> Path:
    """Return the folder, which need not exist, with an `ID.jsonl` for each session of `cwd`."""
    return SessionStore(cwd).folder


def read_session(path: Path) -> list[Message]:
    """Read the intact messages of every branch, in the order written.

    The session may be in use, and is left as it is. Raises `OSError`, or `LetscodeError` for one
    that is too large or from a newer letscode.
    """
    return [entry.message for entry in read(path).tree.entries.values()]


class SessionStore:
    """Finds the session files of `cwd`, of its project, and of anywhere else."""

    def __init__(self, cwd: Path, project_root: Path | None = None) -> None:
        all_sessions = os.environ.get("LETSCODE_SESSIONS_DIR") or user_folder() / "sessions"
        self.folder = Path(os.path.expanduser(all_sessions)).absolute() / folder_key(cwd)
        self._cwd, self._root = cwd, project_root or cwd
        self._origin_noted = False

    def path(self, session_id: str) -> Path:
        return self.folder / f"{session_id}.jsonl"

    def note_origin(self) -> None:
        if not self._origin_noted:
            self._origin_noted = True
            Origin.of(self._cwd, main_checkout(self._root)).save(self.folder.name)

    def latest(self) -> Path | None:
        """Find the most recently used session of this folder, not of the whole project."""
        return next(iter(_sessions_in([self.folder])), None)

    def saved(self, limit: int | None = None) -> list[SessionInfo]:
        """List the whole project's sessions, the most recently used first."""
        origins = self._project_folders()
        sessions = []
        for file, used in itertools.islice(_sessions_in(origins).items(), limit):
            title = name_of(file) or _first_prompt(file)
            sessions.append(SessionInfo(file.stem, title, used, origins.get(file.parent)))
        return sessions

    def find(self, wanted: str) -> Path:
        """Find a session by id or name: in this folder, or else the project, or else anywhere."""
        fits = (
            _matching(wanted, [self.folder])
            or _matching(wanted, self._project_folders())
            or _matching(wanted, self._all_folders())
            # An editor's session that has had no prompt yet is an empty file.
            or [file for file in self.folder.glob("*.jsonl") if file.stem == wanted]
        )
        if len(fits) != 1:
            problem = f"{len(fits)} sessions match" if fits else "No session matches"
            raise UsageError(f"{problem} {wanted!r}. Pick one with `letscode -r` or /resume.")
        return fits[0]

    def bring_here(self, file: Path) -> str | None:
        """Let `-c` find a session of another folder. Returns what to say the first time."""
        if os.path.lexists(link := self.path(file.stem)):
            return None
        with contextlib.suppress(OSError):
            make_private_folder(self.folder)
            link.symlink_to(os.path.relpath(file, self.folder))
        origin = Origin.load(file.parent.name)
        began = origin.path if origin else "another folder"
        return f"This session began in {began}. From here on it works in {self._cwd}."

    def _all_folders(self) -> list[Path]:
        return list(self.folder.parent.glob("*/"))

    def _project_folders(self) -> dict[Path, Path | None]:
        """Map the project's folders of sessions to their working directories; ours to None."""
        here = Origin.of(self._cwd, main_checkout(self._root))
        others = {f: Origin.load(f.name) for f in self._all_folders() if f != self.folder}
        guesses = folders_by_key(self._root) if None in others.values() else {}
        found: dict[Path, Path | None] = {self.folder: None}
        for folder, origin in others.items():
            if origin and origin.is_in_project_of(here):
                found[folder] = origin.path
            elif origin is None and folder.name in guesses:
                found[folder] = guesses[folder.name]
        return found


def _sessions_in(folders: Iterable[Path]) -> dict[Path, float]:
    """Map each file, behind any link to it, to the time of its last use, the newest first."""
    found: dict[Path, float] = {}
    for folder in folders:
        for file in folder.glob("*.jsonl"):
            with contextlib.suppress(OSError):
                if file.is_file() and (status := file.stat()).st_size:
                    found[_behind_link(file)] = status.st_mtime
    return dict(sorted(found.items(), key=lambda item: (item[1], item[0].name), reverse=True))


def _behind_link(file: Path) -> Path:
    return Path(os.path.normpath(file.parent / file.readlink())) if file.is_symlink() else file


def _matching(wanted: str, folders: Iterable[Path]) -> list[Path]:
    files = list(_sessions_in(folders)) if wanted else []
    return (
        [file for file in files if file.stem == wanted][:1]
        or [file for file in files if name_of(file) == wanted]
        or [file for file in files if file.stem.startswith(wanted) or file.stem.endswith(wanted)]
    )


def name_of(file: Path) -> str | None:
    try:
        return one_line(read_unicode(file.with_suffix(".name")), _TITLE_WIDTH) or None
    except OSError:
        return None


def set_name(file: Path, name: str) -> None:
    write_atomically(file.with_suffix(".name"), name)


def _first_prompt(path: Path) -> str:
    with contextlib.suppress(OSError, LetscodeError), path.open("rb") as file:
        for raw in itertools.islice(lines_of(file), _LINES_SEARCHED_FOR_A_TITLE):
            message = line.msg if (line := decode(raw)) else None
            if isinstance(message, UserMessage) and message.text:
                return one_line(message.typed or message.text, _TITLE_WIDTH)
    return "(no prompt)"
