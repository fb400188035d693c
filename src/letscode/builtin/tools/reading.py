"""The `read` tool."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from letscode import Context, Text, ToolError, ToolResult, well_formed
from letscode.builtin.tools.shared import not_found, result_chars
from letscode.workspace.images import image_at
from letscode.workspace.textfile import Encoding, encoding_of, shown
from letscode.workspace.versions import MAX_HASHED_BYTES, version_of

MAX_LINES = 2_000
MAX_LINE_CHARS = 2_000
MAX_CHARS = 50_000
_CHUNK_BYTES = MAX_HASHED_BYTES


async def read_path(ctx: Context, given: str, offset: int, limit: int | None) -> ToolResult:
    if offset < 0:
        raise ToolError("offset is the number of lines to skip, and cannot be negative.")
    limit = min(limit, MAX_LINES) if limit and limit > 0 else MAX_LINES
    path = ctx.env.resolve(given)
    info = await ctx.env.stat(path)
    if info is None:
        raise await not_found(ctx, path, given)
    if info.kind == "other":
        raise ToolError(f"{given} is a pipe, socket or device, not a regular file.")
    details = {"path": str(path)}
    if info.kind == "folder":
        return ToolResult(await _listing(ctx, path, offset, limit), details=details)
    start = await ctx.env.read_bytes(path, 0, _CHUNK_BYTES)
    details["version"] = version_of(info, start)
    if image := await image_at(ctx.env, path, start):
        return ToolResult([Text(f"{given} ({image.mime_type})"), image], details=details)
    encoding = encoding_of(start)
    if encoding is None:
        raise ToolError(f"{given} is a binary file of {info.size:,} bytes. Inspect it with bash.")
    async with aclosing(_lines(ctx, path, start, encoding)) as batches:
        text = await _page(batches, offset, limit, result_chars(ctx, MAX_CHARS))
    return ToolResult(text, details=details)


async def _listing(ctx: Context, path: Path, offset: int, limit: int) -> str:
    names = await ctx.env.list_folder(path)
    room = result_chars(ctx, MAX_CHARS // 5)
    page = [name for name in names[offset : offset + limit] if (room := room - len(name) - 1) > 0]
    lines = [f"{path} is a folder with {len(names):,} entries.", *page]
    if offset + len(page) < len(names):
        lines.append(f"[More follow: read again with offset={offset + len(page)}.]")
    return well_formed("\n".join(lines))


async def _lines(
    ctx: Context, path: Path, start: bytes, encoding: Encoding
) -> AsyncGenerator[list[str]]:
    """The file's lines in batches. One that spans chunks keeps little more than can be shown."""
    decoder = encoding.decoder()
    position, last = len(start), len(start) < _CHUNK_BYTES
    text = decoder.decode(start[len(encoding.bom) :], last)
    newline = "\r" if "\r" in text and "\n" not in text else "\n"
    while True:
        *lines, rest = text.split(newline)
        yield [*lines, rest] if last and rest else lines
        if last:
            return
        data = await ctx.env.read_bytes(path, position, _CHUNK_BYTES)
        position, last = position + len(data), not data
        text = rest[: MAX_LINE_CHARS + 2] + decoder.decode(data, last)


async def _page(batches: AsyncGenerator[list[str]], offset: int, limit: int, room: int) -> str:
    width = min(MAX_LINE_CHARS, room // 2)
    page: list[str] = []
    notes = {}
    total = 0
    async for batch in batches:
        for line in batch[max(offset - total, 0) :]:
            number = offset + len(page) + 1
            line = line.removesuffix("\r")
            entry = f"{number}\t{shown(line[:width])}" + ("…" if len(line) > width else "")
            room -= len(entry.encode()) + 1
            if len(page) == limit or (page and room < 0):
                notes["more"] = f"[More lines follow: read again with offset={number - 1}.]"
                return "\n".join([*page, *notes.values()])
            if len(line) > width and not notes:
                notes["cut"] = (
                    f"[Lines ending in … are cut at {width} characters. For more, use bash: "
                    f"sed -n {number}p FILE | cut -c {width + 1}-{2 * width}]"
                )
            page.append(entry)
        total += len(batch)
    if total and not page:
        raise ToolError(f"offset={offset} is past the end: the file has {total:,} lines.")
    return "\n".join([*page, *notes.values()]) or "(The file is empty.)"
