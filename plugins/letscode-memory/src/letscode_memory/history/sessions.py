"""Where a project's past sessions are, and what was said in them."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import (
    AssistantMessage,
    LetscodeError,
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
    stamp: str
    """Differs after the file has changed."""
    checkouts: list[Checkout]
    """Those in whose folders it may have begun."""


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
                        status = file.stat()
                        found[file.path] = SavedSession(
                            f"{status.st_size} {status.st_mtime_ns}", stays
                        )
    return found


def passages_of(path: Path, checkouts: list[Checkout]) -> Iterator[Passage]:
    """Cut what the user and the model said into passages, without any secret."""
    try:
        messages = read_session(path)
    except (OSError, LetscodeError):
        return  # It could not be resumed either.
    began = messages[0].timestamp if messages else 0
    if not any(stay.since <= began < (stay.until or float("inf")) for stay in checkouts):
        return
    for message in messages:
        if isinstance(message, UserMessage):
            speaker, text = "user", message.typed
        elif isinstance(message, AssistantMessage):
            speaker, text = "model", message.text
        else:
            continue
        for passage in _PASSAGE.findall(without_credentials(text[:_MAX_MESSAGE_CHARS])):
            yield Passage(message.timestamp, speaker, one_line(passage, 500))
