"""From what a server sends to what a model can be given."""

import asyncio
import base64
import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from letscode import Image, Part, Text, ToolError, decode_text, from_json, image_type

MAX_CHARS = 100_000
MAX_IMAGES = 10


async def from_block(block: Any) -> list[Part]:
    """Convert a block of a tool's result or of a prompt."""
    match block.type:
        case "text":
            return [Text(block.text)]
        case "image" | "audio":
            return await asyncio.to_thread(_from_base64, block.data, block.mime_type)
        case "resource":
            return headed(f"[resource {block.resource.uri}]\n", await from_resource(block.resource))
        case "resource_link":
            return [Text(f"[resource {block.uri}] {block.description or block.name}")]
    return [Text(f"[content of the type {block.type} was left out]")]


async def from_resource(resource: Any) -> list[Part]:
    if hasattr(resource, "text"):
        return [Text(resource.text)]
    return await asyncio.to_thread(_from_base64, resource.blob, resource.mime_type or "binary data")


def headed(heading: str, parts: list[Part]) -> list[Part]:
    """Put `heading` before each text among the parts."""
    return [Text(heading + part.text) if isinstance(part, Text) else part for part in parts]


def with_structured(parts: list[Part], structured: Any) -> list[Part]:
    """Add a tool's structured result, unless the text already has every value in it."""
    if structured is None:
        return parts
    told: set[str] = set()
    for text in (part.text for part in parts if isinstance(part, Text)):
        told.update(_words(text))
        with contextlib.suppress(ValueError):  # JSON's escapes hide words.
            told.update(_words(from_json(text)))
    if told and told.issuperset(_words(structured)):
        return parts
    return [*parts, Text(json.dumps(structured, ensure_ascii=False))]


def _words(value: Any) -> Iterator[str]:
    """Yield the words of a text, or of all the values in decoded JSON."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif value is not None:
        yield from re.findall(r"\w+", str(value).lower())


def within_limits(parts: Iterable[Part], window: int) -> list[Part]:
    """Cut text to a quarter of the window, which is about one character for each of its tokens."""
    room, images = min(window, MAX_CHARS), 0
    kept: list[Part] = []
    cut = 0
    for part in parts:
        if isinstance(part, Image):
            images += 1
            if images <= MAX_IMAGES:
                kept.append(part)
        elif part.text:
            if room:
                kept.append(Text(part.text[:room]))
            cut += max(len(part.text) - room, 0)
            room = max(room - len(part.text), 0)
    if cut:
        kept.append(Text(f"[{cut:,} more characters were left out; ask for less at a time]"))
    if images > MAX_IMAGES:
        kept.append(Text(f"[{images - MAX_IMAGES} more images were left out]"))
    return kept or [Text("(no output)")]


def _from_base64(encoded: str, mime_type: str) -> list[Part]:
    """Convert data by what its bytes are, since a refused image would fail every later request."""
    from letscode import image_parts  # It imports Pillow.

    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return [Text(f"[{mime_type} was left out: it is not valid base64]")]
    try:
        if (image_type(data) or mime_type.startswith("image/")) and (parts := image_parts(data)):
            return parts
    except ToolError as error:
        return [Text(f"[{mime_type} was left out. {error}]")]
    if mime_type.startswith("text/") or mime_type.endswith(("json", "xml")):
        return [Text(decode_text(data))]
    return [Text(f"[{mime_type} of {len(data):,} bytes was left out: it cannot be shown]")]
