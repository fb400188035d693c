"""Turning the bytes of a file into text."""

import codecs
import re

BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def decode_text(data: bytes) -> str:
    """Decode a document as any editor may have saved it. Lines end in a bare newline."""
    bom, encoding = next((known for known in BOMS if data.startswith(known[0])), (b"", None))
    data = data[len(bom) :]
    if encoding is None and b"\0" in (start := data[:4096]):
        odd, even = start[1::2].count(0), start[::2].count(0)
        if max(odd, even) > len(start) // 8 and min(odd, even) <= max(odd, even) // 4:
            encoding = "utf-16-le" if odd > even else "utf-16-be"
    try:
        text = data.decode(encoding or "utf-8", "replace" if encoding else "strict")
    except UnicodeDecodeError:
        # One stray byte must not turn the valid UTF-8 around it into mojibake.
        text = re.sub("[\udc80-\udcff]", _as_cp1252, data.decode(errors="surrogateescape"))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _as_cp1252(escaped: re.Match[str]) -> str:
    return escaped[0].encode(errors="surrogateescape").decode("cp1252", "replace")
