"""Reading saved sessions without opening them as the current one."""

from pathlib import Path

from letscode.core.errors import LetscodeError
from letscode.core.messages import Message
from letscode.session.file import MAX_SESSION_BYTES
from letscode.session.format import parse
from letscode.session.store import SessionStore


def session_folder(cwd: Path) -> Path:
    """The folder, which need not exist, with an `ID.jsonl` for each session started in `cwd`."""
    return SessionStore(cwd).folder


def read_session(path: Path) -> list[Message]:
    """The intact messages of every branch, in the order written.

    The session may be in use, and is left as it is. Raises `OSError`, or `LetscodeError` for one
    that is too large or from a newer letscode.
    """
    if path.stat().st_size > MAX_SESSION_BYTES:
        raise LetscodeError(f"{path} is over the limit of 2 GiB.")
    return [entry.message for entry in parse(path.read_bytes()).tree.entries.values()]
