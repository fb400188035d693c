"""Turning bytes into text."""

import functools
import json
import sys

# What chardet calls a file with a `# coding:` comment, and one with an XML declaration.
_DECLARING_TYPES = ("text/x-python", "text/xml")
# On a few letters these rare encodings would outscore Windows-1252.
_RARE_ENCODINGS = [f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 15, 16)]


@functools.lru_cache(maxsize=2)  # One edit asks several times about the old and the new bytes.
def codec_of(data: bytes) -> str | None:
    """Python's name for the encoding that chardet finds in `data`, or None if it finds none."""
    import chardet

    found = chardet.detect(
        data,
        # Without the ISO encodings, `# coding: latin-1` would be ignored.
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        exclude_encodings=_RARE_ENCODINGS,
        max_bytes=sys.maxsize,
        prefer_superset=not data.isascii(),  # It would call ASCII Windows-1252.
        compat_names=False,
    )
    # ASCII fits every legacy encoding, so a form feed or a quoted `<meta charset>` would pick one.
    is_wide = str(found["encoding"]).startswith(("utf-16", "utf-32"))
    if data.isascii() and not is_wide and found["mime_type"] not in _DECLARING_TYPES:
        return "utf-8"
    return found["encoding"]


def decode_text(data: bytes) -> str:
    """Decode a document as any editor may have saved it. Lines end in a bare newline."""
    return _with_bare_newlines(data.decode(codec_of(data) or "utf-8", "replace"))


def decode_unicode(data: bytes) -> str:
    """Decode a format that is Unicode by definition, such as TOML or JSON, without a guess.

    UTF-16 and byte order marks are fine, since Windows saves them. Raises `UnicodeDecodeError`.
    """
    return _with_bare_newlines(data.decode(json.detect_encoding(data)))


def _with_bare_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
