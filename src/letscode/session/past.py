"""Reading saved sessions without opening them as the current one."""

from pathlib import Path

from letscode.core.messages import Message
from letscode.session.format import read
from letscode.session.store import SessionStore


def session_folder(cwd: Path) -> Path:
    """The folder, which need not exist, with an `ID.jsonl` for each session started in `cwd`."""
    return SessionStore(cwd).folder


def read_session(path: Path) -> list[Message]:
    """The intact messages of every branch, in the order written.

    The session may be in use, and is left as it is. Raises `OSError`, or `LetscodeError` for one
    that is too large or from a newer letscode.
    """
    return [entry.message for entry in read(path).tree.entries.values()]
