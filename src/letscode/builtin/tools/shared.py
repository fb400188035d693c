"""What the tools have in common: the size of a result, and what the model knows of a file."""

import hashlib
from pathlib import Path

from letscode.core.context import Context
from letscode.core.env import FileInfo
from letscode.core.errors import ToolError
from letscode.core.messages import ToolMessage
from letscode.core.tokens import CHARS_PER_TOKEN

MAX_HASHED_BYTES = 1 << 20


def result_chars(ctx: Context, ceiling: int) -> int:
    """An eighth of the window."""
    return max(min(ctx.agent.window * CHARS_PER_TOKEN // 8, ceiling), 1_000)


def version_of(info: FileInfo, data: bytes) -> str:
    """Changes when the file does. `data` need only be its first `MAX_HASHED_BYTES`."""
    digest = hashlib.sha256(data[:MAX_HASHED_BYTES]).hexdigest()[:16]
    return digest if info.size <= MAX_HASHED_BYTES else f"{digest}-{info.size}-{info.mtime_ns}"


def version_seen(ctx: Context, path: Path) -> str | None:
    """The version that the model last read or wrote, on this branch of the session."""
    name = str(path)
    for message in reversed(ctx.session.messages):
        details = message.details if isinstance(message, ToolMessage) else {}
        if details.get("path") == name and "version" in details:
            return str(details["version"])
    return None


async def not_found(ctx: Context, path: Path, given: str) -> ToolError:
    import difflib

    try:
        names = await ctx.env.list_folder(path.parent)
    except OSError:
        return ToolError(f"{given} does not exist, nor does the folder {path.parent}.")
    near = difflib.get_close_matches(path.name, names[:5_000])
    return ToolError(f"{given} does not exist." + (f" Similar: {', '.join(near)}" if near else ""))
