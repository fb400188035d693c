"""The `read` tool, for what is on disk."""

import asyncio
import codecs
import itertools
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from letscode import (
    Context,
    FileDetails,
    Text,
    ToolError,
    ToolResult,
    file_version,
    find_path,
    read_as_parts,
    text_codec,
    well_formed,
)
from letscode.builtin.tools.results import (
    MAX_CHARS,
    MAX_LINE_CHARS,
    Conversion,
    line_width,
    more_follow,
    page_of,
    result_chars,
)
from letscode.workspace.files.documents import is_document
from letscode.workspace.files.lookalikes import not_found

_CHUNK_BYTES = 1 << 20
_COUNTED_CHUNKS = 8
_NO_LINES = (0, 0)


async def read_path(ctx: Context, given: str, skip: int, limit: int, page: int) -> ToolResult:
    path = await find_path(ctx.env, given)
    info = await ctx.env.stat(path)
    if info is None:
        raise await not_found(ctx.env, path, given)
    if info.kind == "other":
        raise ToolError(f"{given} is a pipe, socket or device, not a regular file.")
    details = FileDetails(str(path))
    if info.kind == "folder":
        return ToolResult(await _listing(ctx, path, skip, limit), details=details.as_dict())
    start = await ctx.env.read_bytes(path, 0, _CHUNK_BYTES)
    details.version = file_version(info, start)
    room = result_chars(ctx, MAX_CHARS)
    codec = text_codec(start)
    if codec is None or is_document(path.name, start):
        async with ctx.state(Conversion):
            if (parts := await read_as_parts(ctx.env, path, start, page)) is not None:
                details.lines = _NO_LINES  # What the model sees could not be written back.
                parts = itertools.chain([Text(well_formed(path.name))], parts)
                content = await asyncio.to_thread(page_of, parts, skip, limit, room, page)
                return ToolResult(content, details=details.as_dict())
    if codec is None:
        raise ToolError(
            f"{given} is a binary file of {info.size:,} bytes.", advice="Inspect it with bash."
        )
    async with aclosing(_lines(ctx, path, start, codec)) as batches:
        text, stop = await _numbered(batches, skip, limit, room)
    if skip or stop is not None:
        details.lines = skip, stop
    if not codec.startswith("utf-8"):
        text += f"\n[Read as {codec}.]"
    return ToolResult(text, details=details.as_dict())


async def _listing(ctx: Context, path: Path, skip: int, limit: int) -> str:
    names = await ctx.env.list_folder(path)
    room = result_chars(ctx, MAX_CHARS // 5)
    page = []
    for name in names[skip : skip + limit]:
        room -= len(name) + 1
        if room <= 0:
            break
        page.append(name)
    lines = [f"{path} is a folder with {len(names):,} entries.", *page]
    if (shown := skip + len(page)) < len(names):
        lines.append(more_follow(shown, f"{len(names) - shown:,}"))
    return well_formed("\n".join(lines))


async def _lines(ctx: Context, path: Path, start: bytes, codec: str) -> AsyncGenerator[list[str]]:
    """The file's lines in batches. One that spans chunks keeps little more than can be shown."""
    decoder = codecs.getincrementaldecoder(codec)("replace")
    position, last = len(start), len(start) < _CHUNK_BYTES
    text = decoder.decode(start, last)
    newline = "\r" if "\r" in text and "\n" not in text else "\n"
    while True:
        *lines, rest = text.split(newline)
        yield [*lines, rest] if last and rest else lines
        if last:
            return
        data = await ctx.env.read_bytes(path, position, _CHUNK_BYTES)
        position, last = position + len(data), not data
        text = rest[: MAX_LINE_CHARS + 2] + decoder.decode(data, last)


async def _numbered(
    batches: AsyncGenerator[list[str]], skip: int, limit: int, room: int
) -> tuple[str, int | None]:
    """The result, and the number of lines before the first that it cuts or leaves out, if any."""
    width = line_width(room)
    page: list[str] = []
    notes: list[str] = []
    total, stop = 0, None
    async for batch in batches:
        for line in batch[max(skip - total, 0) :]:
            before = skip + len(page)
            line = line.removesuffix("\r")
            entry = f"{before + 1}\t{line[:width]}" + ("…" if len(line) > width else "")
            room -= len(entry.encode()) + 1
            if len(page) == limit or (page and room < 0):
                remaining = await _count(batches, total + len(batch) - before)
                text = "\n".join([*page, *notes, more_follow(before, remaining)])
                return text, before if stop is None else stop
            if len(line) > width and stop is None:
                stop = before
                notes.append(
                    f"[Lines ending in … are cut at {width} characters. For more, use bash: "
                    f"sed -n {before + 1}p FILE | cut -c {width + 1}-{2 * width}]"
                )
            page.append(entry)
        total += len(batch)
    if total and not page:
        raise ToolError(f"offset={skip + 1} is past the end: the file has {total:,} lines.")
    return "\n".join([*page, *notes]) or "(The file is empty.)", stop


async def _count(batches: AsyncGenerator[list[str]], count: int) -> str:
    """Add the lines that are left to `count`, without reading a huge file to its end."""
    for _ in range(_COUNTED_CHUNKS):
        if (batch := await anext(batches, None)) is None:
            return f"{count:,}"
        count += len(batch)
    return f"at least {count:,}"
