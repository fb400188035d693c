"""Turning the files that a message mentions into parts of it."""

import asyncio
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from letscode import (
    CHARS_PER_TOKEN,
    Context,
    Effects,
    FileInfo,
    LetscodeError,
    Part,
    PromptMeta,
    Text,
    Tool,
    ToolCall,
    UserMessage,
    file_version,
    find_path,
    new_id,
    read_as_parts,
    readable_text,
)
from letscode.builtin.attachments.mentions import dropped_images, mentions

_MAX_MENTIONS = 1_000
_MAX_TEXT_BYTES = 256 << 10
_MAX_NAMES = 500
_MAX_IMAGES = 8


class _Found(NamedTuple):
    name: str
    path: Path
    info: FileInfo


async def attach(message: UserMessage, ctx: Context) -> UserMessage | None:
    parts: list[Part] = []
    paths: list[str] = []
    versions: dict[str, str] = {}
    for file in await _files_named(message.typed, ctx):
        try:
            parts += await _parts(file, versions, ctx)
        except (OSError, LetscodeError) as error:
            reason = (getattr(error, "strerror", None) or str(error)).rstrip(".")
            ctx.ui.notify(f"{file.name} was not attached: {reason}.", "warning")
        else:
            paths.append(str(file.path))
            ctx.ui.notify(f"Attached {file.name}.")
    if not parts:
        return None
    attached = PromptMeta([*PromptMeta.of(message).files, *paths], versions)
    meta = message.meta | asdict(attached)
    return replace(message, content=[*message.content, *parts], meta=meta)


async def _files_named(text: str, ctx: Context) -> list[_Found]:
    files: dict[Path, _Found] = {}
    mentioned = dict.fromkeys(map(tuple, mentions(text)))
    dropped = dict.fromkeys(map(tuple, dropped_images(text)))
    if len(dropped) > _MAX_IMAGES:  # That is a listing or a log, not what someone dragged in.
        ctx.ui.notify(f"{len(dropped):,} images are named. To attach one, put @ before its path.")
        dropped = {}
    if len(mentioned) > _MAX_MENTIONS:
        ctx.ui.notify(f"Only the first {_MAX_MENTIONS:,} @ mentions were looked up.", "warning")
    for names in (*itertools.islice(mentioned, _MAX_MENTIONS), *dropped):
        if file := await _first_existing(names, ctx):
            files.setdefault(file.path, file)
        elif names in mentioned and names and _looks_like_a_path(names[0]):
            missing = f"There is no file {names[0]}, so nothing was attached for it."
            ctx.ui.notify(missing, "warning")
    return list(files.values())


def _looks_like_a_path(name: str) -> bool:
    """Tell a path, such as `@src/a.py`, from `@alice` and `@scope/package`."""
    return "/" in name and "." in name.rstrip(".")


async def _first_existing(names: tuple[str, ...], ctx: Context) -> _Found | None:
    for name in names:
        try:
            path = await find_path(ctx.env, name)
            if info := await ctx.env.stat(path):
                return _Found(name, path, info)
        except (OSError, ValueError, RuntimeError):
            continue  # Too long, a NUL inside, `~nobody`: it is just a word.
    return None


async def _parts(file: _Found, versions: dict[str, str], ctx: Context) -> list[Part]:
    """Read a file into parts. One that is given whole joins `versions`, and counts as read."""
    name, path, info = file
    await _pass_the_gates(file, ctx)
    if info.kind == "folder":
        names = await ctx.env.list_folder(path)
        more = [f"… and {len(names) - _MAX_NAMES:,} more"] if names[_MAX_NAMES:] else []
        return [
            Text("\n".join([f'<folder path="{name}">', *names[:_MAX_NAMES], *more, "</folder>"]))
        ]
    if info.kind != "file":
        raise LetscodeError("it is not a regular file")
    limit = min(_MAX_TEXT_BYTES, ctx.agent.window * CHARS_PER_TOKEN // 2)
    start = await ctx.env.read_bytes(path, size=_MAX_TEXT_BYTES)
    if (document := await read_as_parts(ctx.env, path, start)) is not None:
        parts, was_cut = await asyncio.to_thread(_beginning, document, limit)
    elif (text := readable_text(start)) is None:
        raise LetscodeError("it is neither text, an image nor a PDF. Convert it first")
    else:
        parts, was_cut = _beginning(iter([Text(text.removesuffix("\n"))]), limit)
        was_cut = was_cut or info.size > len(start)
        if not was_cut:
            versions[str(path)] = file_version(info, start)
    if was_cut:
        parts.append(Text("[Cut here. Use the read tool for the rest.]"))
        ctx.ui.notify(f"{name} is too long; only its beginning is sent.", "warning")
    return _merged([Text(f'<file path="{name}">'), *parts, Text("</file>")])


async def _pass_the_gates(file: _Found, ctx: Context) -> None:
    """Apply the rules for reading, since pasted text and templates can hold mentions too."""

    async def never_run(arguments: dict[str, Any], ctx: Context) -> str:
        raise LetscodeError("an attachment is only judged as a call")

    # Rules know a link by its own name too. A name that only looked right is not the file's.
    name = file.name if ctx.env.resolve(file.name) == file.path else str(file.path)
    reading = Tool(
        name="read",
        description="Attach a file.",
        parameters={},
        run=never_run,
        access="read",
        effects=lambda arguments: Effects(reads=(name,)),
    )
    if block := await ctx.agent.gate(ToolCall(new_id(), reading.name, {"path": name}), reading):
        raise LetscodeError(block.reason.removesuffix("."))


def _beginning(parts: Iterator[Part], room: int) -> tuple[list[Part], bool]:
    """Take as much as fits in `room` bytes of text, and say whether there is more."""
    taken: list[Part] = []
    images = 0
    for part in parts:
        if isinstance(part, Text):
            data = part.text.encode()
            if len(data) > room:
                text = data[:room].decode(errors="ignore")
                return [*taken, Text(text.rpartition("\n")[0] or text)], True
            room -= len(data)
        elif (images := images + 1) > _MAX_IMAGES:
            return taken, True
        taken.append(part)
    return taken, False


def _merged(parts: list[Part]) -> list[Part]:
    merged: list[Part] = []
    for part in parts:
        if merged and isinstance(part, Text) and isinstance(merged[-1], Text):
            merged[-1] = Text(f"{merged[-1].text}\n{part.text}")
        else:
            merged.append(part)
    return merged
