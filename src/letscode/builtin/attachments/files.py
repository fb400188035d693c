"""Turning the files that a message mentions into parts of it."""

from pathlib import Path

from msgspec.structs import replace

from letscode import (
    CHARS_PER_TOKEN,
    Context,
    FileInfo,
    LetscodeError,
    Part,
    Text,
    ToolCall,
    UserMessage,
    new_id,
)
from letscode.builtin.attachments.mentions import mentions
from letscode.workspace.images import image_at
from letscode.workspace.textfile import readable
from letscode.workspace.versions import version_of

_MAX_MENTIONS = 1_000
_MAX_TEXT_BYTES = 256 << 10
_MAX_NAMES = 500


async def attach(message: UserMessage, ctx: Context) -> UserMessage | None:
    parts: list[Part] = []
    seen: set[Path] = set()
    paths: list[str] = []
    versions: dict[str, str] = {}
    for count, readings in enumerate(dict.fromkeys(map(tuple, mentions(message.typed)))):
        if count == _MAX_MENTIONS:
            ctx.ui.notify(f"Only the first {count:,} @ mentions were looked up.", "warning")
            break
        found = await _first_existing(readings, ctx)
        if found is None or found[1] in seen:
            continue
        name, path, info = found
        seen.add(path)
        try:
            parts += await _parts(name, path, info, versions, ctx)
        except (OSError, LetscodeError) as error:
            reason = (getattr(error, "strerror", None) or str(error)).rstrip(".")
            ctx.ui.notify(f"{name} was not attached: {reason}.", "warning")
        else:
            paths.append(str(path))
            ctx.ui.notify(f"Attached {name}.")
    if not parts:
        return None
    meta = message.meta | {"files": [*message.meta.get("files", ()), *paths], "versions": versions}
    return replace(message, content=[*message.content, *parts], meta=meta)


async def _first_existing(
    names: tuple[str, ...], ctx: Context
) -> tuple[str, Path, FileInfo] | None:
    for name in names:
        try:
            path = ctx.env.resolve(name)
            if info := await ctx.env.stat(path):
                return name, path, info
        except (OSError, ValueError, RuntimeError):
            continue  # Too long, a NUL inside, `~nobody`: it is just a word.
    if names and "/" in names[0] and "." in names[0].rstrip("."):
        ctx.ui.notify(f"There is no file {names[0]}, so nothing was attached for it.", "warning")
    return None


async def _parts(
    name: str, path: Path, info: FileInfo, versions: dict[str, str], ctx: Context
) -> list[Part]:
    """A file whose whole text is given joins `versions`, and then counts as read."""
    # Pasted text and a cloned project's templates can hold mentions too, so the rules apply.
    read, call = ctx.agent.tools.get("read"), ToolCall(new_id(), "read", {"path": name})
    if read and (block := await ctx.agent.gate(call, read)):
        # What follows the first sentence is advice for the model.
        raise LetscodeError(block.reason.partition(". ")[0])
    if info.kind == "folder":
        names = await ctx.env.list_folder(path)
        more = [f"… and {len(names) - _MAX_NAMES:,} more"] if names[_MAX_NAMES:] else []
        return [
            Text("\n".join([f'<folder path="{name}">', *names[:_MAX_NAMES], *more, "</folder>"]))
        ]
    if info.kind != "file":
        raise LetscodeError("it is not a regular file")
    limit = min(_MAX_TEXT_BYTES, ctx.agent.window * CHARS_PER_TOKEN // 2)
    data = await ctx.env.read_bytes(path, size=limit)
    if image := await image_at(ctx.env, path, data):
        return [Text(f"The image {name}:"), image]
    if (text := readable(data)) is None:
        raise LetscodeError("it is neither text nor a PNG, JPEG, GIF or WebP image")
    if info.size > limit:
        text = text.rpartition("\n")[0] or text
        lines = text.count("\n") + 1
        text += f"\n[Cut in or after line {lines:,}. Use the read tool for the rest.]"
        ctx.ui.notify(f"{name} is too long; only its first {limit:,} bytes are sent.", "warning")
    else:
        versions[str(path)] = version_of(info, data)
    body = text.removesuffix("\n")
    return [Text(f'<file path="{name}">\n{body}\n</file>')]
