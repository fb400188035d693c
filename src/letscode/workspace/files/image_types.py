"""Recognising, by content, the image formats that models accept."""

MAX_IMAGE_BYTES = 3_750_000
"""The largest image to send: five million bytes in base64, the strictest provider's limit."""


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
