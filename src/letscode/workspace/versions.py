"""Which content of a file the model knows, so that it never replaces what it has not seen."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from letscode.core.env import FileInfo
from letscode.core.messages import Message, ToolMessage, UserMessage

MAX_HASHED_BYTES = 1 << 20


def version_of(info: FileInfo, data: bytes) -> str:
    """Changes when the file does. `data` need only be its first `MAX_HASHED_BYTES`."""
    digest = hashlib.sha256(data[:MAX_HASHED_BYTES]).hexdigest()[:16]
    return digest if info.size <= MAX_HASHED_BYTES else f"{digest}-{info.size}-{info.mtime_ns}"


def version_seen(messages: Sequence[Message], path: Path) -> str | None:
    """The version that the model last read, wrote or was given whole."""
    name = str(path)
    for message in reversed(messages):
        match message:
            case ToolMessage(details={"path": where, "version": version}) if where == name:
                return str(version)
            case UserMessage(meta={"versions": dict(versions)}) if name in versions:
                return str(versions[name])
    return None
