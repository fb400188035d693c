"""The `read` tool, for an address."""

import asyncio
import contextlib
import itertools
from collections.abc import Iterable
from urllib.parse import urlsplit

import msgspec

from letscode import Context, Part, Text, ToolError, ToolResult, document_parts, well_formed
from letscode.builtin.tools.downloads import Download, fetch
from letscode.builtin.tools.results import MAX_CHARS, Conversion, page_of, result_chars

_KEPT_DOWNLOADS = 4
_ERROR_CHARS = 1_000


class _Downloads(dict[str, Download]):
    """The latest downloads, kept so that a page cannot change between one offset and the next."""


async def read_address(ctx: Context, address: str, skip: int, limit: int, page: int) -> ToolResult:
    downloads = ctx.state(_Downloads)
    download = downloads.pop(address, None)
    if download is None or (skip == 0 and page == 1):
        download = await fetch(ctx, address)
    failed = download.status >= 400
    heading = [Text(f"[HTTP status {download.status}]")] if failed else []
    if download.address.rstrip("/") != address.rstrip("/"):
        heading.append(Text(f"[From {download.address}]"))
    downloads[address] = download
    if len(downloads) > _KEPT_DOWNLOADS:
        del downloads[next(iter(downloads))]
    room = _ERROR_CHARS if failed else result_chars(ctx, MAX_CHARS)
    async with ctx.state(Conversion):
        body = await asyncio.to_thread(_converted, download, page)
        parts = [*heading, *body] if isinstance(body, list) else itertools.chain(heading, body)
        content = await asyncio.to_thread(page_of, parts, skip, limit, room, page)
    return ToolResult(content, is_error=failed)


def _converted(download: Download, page: int) -> Iterable[Part]:
    if (parts := document_parts(urlsplit(download.address).path, download.data, page)) is not None:
        return parts
    text = _text(download).strip("\n")
    return [Text(text or "(It has no text. It may need a browser to run its scripts.)")]


def _text(download: Download) -> str:
    if _is_html(download):
        from letscode.builtin.tools.html import main_content

        return main_content(download.data, download.charset, download.address)
    text = well_formed(download.text).removeprefix("\ufeff").replace("\r\n", "\n")
    if "\0" in text:
        kind = download.media_type or "binary data"
        raise ToolError(f"It is {kind}, {len(download.data):,} bytes, which cannot be shown.")
    if download.media_type.endswith("json"):
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.format(text, indent=1)  # One long line could not be paged.
    return text


def _is_html(download: Download) -> bool:
    if download.media_type:
        return download.media_type in ("text/html", "application/xhtml+xml")
    return download.text.lstrip()[:14].lower().startswith(("<!doctype html", "<html"))
