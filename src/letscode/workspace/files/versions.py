"""Which content of a file the model knows, so that it never replaces what it has not seen."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from letscode.core.env import FileInfo
from letscode.core.messages import Message, ToolMessage, UserMessage
from letscode.core.records import FileDetails, PromptMeta

_HASHED_BYTES = 1 << 20


class Seen(Struct, frozen=True):
    version: str
    whole: bool


def file_version(info: FileInfo, data: bytes) -> str:
    """A mark that changes when the file does. `data` need only be its first megabyte."""
    digest = hashlib.sha256(data[:_HASHED_BYTES]).hexdigest()[:16]
    return digest if info.size <= _HASHED_BYTES else f"{digest}-{info.size}-{info.mtime_ns}"


def last_seen(messages: Sequence[Message], path: Path) -> Seen | None:
    """What the model knows of a file from reading it, writing it or being given it.

    The result has the `version` that the model last met, and `whole` if it saw all of that.
    """
    version, parts = None, []
    for sight in _sights(messages, str(path)):
        version = version or sight.version
        if sight.version == version:
            parts.append(sight.lines or (0, None))
    return Seen(version, _cover_the_file(parts)) if version else None


def _sights(messages: Sequence[Message], path: str) -> Iterator[FileDetails]:
    """Each time that the model saw the file, the newest first."""
    for message in reversed(messages):
        if isinstance(message, ToolMessage) and (details := FileDetails.of(message)):
            yield from (f for f in details.files or [details] if f.path == path and f.version)
        elif isinstance(message, UserMessage) and path in (
            given := PromptMeta.of(message).versions
        ):
            yield FileDetails(path, given[path])


def _cover_the_file(parts: list[tuple[int, int | None]]) -> bool:
    reached = 0
    for start, stop in sorted(parts, key=lambda part: part[0]):
        if start > reached:
            break
        if stop is None:
            return True
        reached = max(reached, stop)
    return False
