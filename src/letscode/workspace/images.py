"""Recognising, by content, the image formats that models accept."""

import base64
from pathlib import Path

from letscode.core.env import ExecutionEnv
from letscode.core.errors import ToolError
from letscode.core.messages import Image

MAX_IMAGE_BYTES = 3_750_000  # Five million once in base64, the strictest provider's limit.


async def image_at(env: ExecutionEnv, path: Path, start: bytes) -> Image | None:
    """The image in a file that begins with `start`, if it holds one."""
    if (mime_type := image_type(start)) is None:
        return None
    data = await env.read_bytes(path, size=MAX_IMAGE_BYTES + 1)
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(f"An image may have {MAX_IMAGE_BYTES:,} bytes. Scale it down.")
    return Image(base64.b64encode(data).decode(), mime_type)


def image_type(start: bytes) -> str | None:
    """The MIME type of a file that starts with these bytes (twelve are enough)."""
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if start.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if start.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "image/webp"
    return None
