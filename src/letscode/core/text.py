"""Making outside text safe: for JSON, for the terminal, and whatever editor saved it."""

import codecs
import re
from collections.abc import Mapping
from typing import Any

import msgspec

_SURROGATE = re.compile("[\ud800-\udfff]")
CONTROL_CHARACTER = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
"""One that could drive a terminal or turn text around."""
_CONTROL = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # OSC and its relatives
    r"|\x1b(?:[()][0-9A-B]|[78=>cDEM])"  # character sets, saved cursors, resets
    f"|{CONTROL_CHARACTER}"
)
BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no JSON parser need accept."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Drop everything that could drive a terminal. Newlines and tabs stay."""
    return _CONTROL.sub("", well_formed(text))


def spelled_out(text: str) -> str:
    """For what is to be approved: `printable` drops sequences whole, which would hide a part."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int) -> str:
    """The printable start of `text` on a single line of at most `width` characters."""
    flat = " ".join(printable(text[: width * 8 + 64]).split())
    return flat if len(flat) <= width else flat[: max(width - 1, 0)] + "…"


def command_line(command: str, width: int) -> str:
    """Like `one_line`, but a line break shows: `rm -r a` and then `touch b` is not one command."""
    return one_line(command.strip().replace("\n", " ↵ "), width)


def call_line(name: str, arguments: Mapping[str, Any], width: int) -> str:
    """A tool call in a few words."""
    return command_line(f"{name} {arguments.get('command') or arguments.get('path') or ''}", width)


def cut_middle(text: str, limit: int) -> str:
    """Keep both ends of `text`, about `limit` characters in all, and say what went."""
    if len(text) <= limit:
        return text
    half = limit // 2
    gone = len(text) - 2 * half
    return f"{text[:half]}\n[… {gone:,} characters left out …]\n{text[len(text) - half :]}"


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


def to_json(value: object) -> bytes:
    """Encode anything, even with lone surrogates or a plugin's own objects inside."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        return msgspec.json.encode(_mended(msgspec.to_builtins(value, enc_hook=str)))


def from_json(data: bytes | str) -> Any:
    """Decode JSON, replacing lone surrogates and bad UTF-8. Raises `ValueError`."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            import json

            text = data if isinstance(data, str) else data.decode(errors="replace")
            return _mended(json.loads(text, strict=False))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mended(item) for item in value]
    return value
