"""Where a project's past sessions are, and what was said in them."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from letscode import (
    AssistantMessage,
    LetscodeError,
    Message,
    OtherConversation,
    UserMessage,
    one_line,
    read_session,
    session_folder,
)
from letscode_memory.notes.projects import Checkout
from letscode_memory.notes.repository import Repository
from letscode_memory.text.credentials import without_credentials

_PASSAGE = re.compile(r"\S.{0,400}(?:\Z|(?<=[.!?。])\s|\n)|\S.{0,400}\s|\S.{0,400}", re.DOTALL)
_MAX_MESSAGE_CHARS = 20_000


class SavedSession(NamedTuple):
    name: str
    """What `/resume` takes, and for another agent's conversation that agent's name."""
    stamp: str
    """Differs after the conversation has changed."""
    read: Callable[[], list[Message]]


class Passage(NamedTuple):
    date: float
    speaker: str
    text: str


def saved_sessions(root: Path, checkouts: list[Checkout]) -> dict[bytes, SavedSession]:
    """List the project's session files, looking in each folder where one may have begun."""
    here = Repository(root)
    folders = here.folders() if here.exists else []
    by_folder: dict[Path, list[Checkout]] = {}
    for checkout in checkouts:
        top = Path(checkout.path)
        same_places = (top / f.relative_to(root) if f.is_relative_to(root) else f for f in folders)
        for place in {top, *map(Path, checkout.places), *same_places}:
            by_folder.setdefault(session_folder(place), []).append(checkout)
    found = {}
    for folder, stays in by_folder.items():
        with contextlib.suppress(OSError):
            for file in list(os.scandir(os.fsencode(folder))):
                with contextlib.suppress(OSError):
                    if file.name.endswith(b".jsonl") and file.is_file():
                        path, status = Path(os.fsdecode(file.path)), file.stat()
                        stamp = f"{status.st_size} {status.st_mtime_ns}"
                        read = partial(_read, path, stays)
                        found[file.path] = SavedSession(path.stem, stamp, read)
    return found


def other_sessions(conversations: list[OtherConversation]) -> dict[bytes, SavedSession]:
    """Key other agents' conversations as `saved_sessions` keys ours."""
    found = (SavedSession(f"{c.id} ({c.agent})", str(c.modified), c.read) for c in conversations)
    return {os.fsencode(session.name): session for session in found}


def _read(path: Path, checkouts: list[Checkout]) -> list[Message]:
    """Read a session, unless it began while another project was in its folder."""
    messages = read_session(path)
    began = messages[0].timestamp if messages else 0
    is_ours = any(stay.since <= began < (stay.until or float("inf")) for stay in checkouts)
    return messages if is_ours else []


def passages_of(session: SavedSession) -> Iterator[Passage]:
    """Cut what the user and the model said into passages, without any secret."""
    try:
        messages = session.read()
    except (OSError, LetscodeError):
        return  # It could not be resumed either.
    for message in messages:
        if isinstance(message, UserMessage):
            speaker, text = "user", message.typed
        elif isinstance(message, AssistantMessage):
            speaker, text = "model", message.text
        else:
            continue
        for passage in _PASSAGE.findall(without_credentials(text[:_MAX_MESSAGE_CHARS])):
            yield Passage(message.timestamp, speaker, one_line(passage, 500))
