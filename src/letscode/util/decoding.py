"""Turning bytes into text.

The standard library tells the Unicode encodings apart, and chardetng guesses the legacy ones. No
single library will do: chardet takes a note that starts with "BM" for a picture, while chardetng
and charset-normalizer garble a whole UTF-8 note for one stray byte.
"""

import codecs
import json
import re

_UNICODE_SAMPLE_BYTES = 8 << 10
_LEGACY_SAMPLE_BYTES = 256 << 10
_FEWEST_CLUES = 4  # With fewer different bytes to go on, the detector reads "£5" as "Ł5".
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_PLAIN_ASCII = re.compile(r"[\t\n\r -~]")
_BYTES_OF_WORDS = bytes(range(ord("0"), 256))
# The detector uses the web's names, which Python lacks or gives to smaller sets of characters.
_PYTHON_NAMES = {
    "Big5": "cp950",
    "EUC-KR": "cp949",
    "GBK": "gb18030",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
}
_STRAYS_AS_WINDOWS = "letscode.strays_as_windows"


def codec_of(data: bytes) -> str:
    """Python's name for the encoding of a file that starts with `data`."""
    codec = json.detect_encoding(data)
    if codec in ("utf-8-sig", "utf-16", "utf-32"):  # These have a byte order mark.
        return codec
    if codec != "utf-8" and _reads_as_wide_text(data, codec):
        return codec
    return "utf-8" if _is_mostly_utf8(data) else _legacy_codec(data)


def decode_text(data: bytes) -> str:
    """Decode a document as any editor may have saved it. Lines end in a bare newline."""
    codec = codec_of(data)
    text = data.decode(codec, _STRAYS_AS_WINDOWS if codec == "utf-8" else "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _reads_as_wide_text(data: bytes, codec: str) -> bool:
    """Binary data starts with a zero byte as often as UTF-16 does, but gives next to no ASCII."""
    text = data[:_UNICODE_SAMPLE_BYTES].decode(codec, "replace")
    return len(_PLAIN_ASCII.findall(text)) > len(text) / 4


def _is_mostly_utf8(data: bytes) -> bool:
    """The detector rules UTF-8 out at the first stray byte, which would garble all the rest."""
    if data.isascii():
        return True
    valid = data.decode(errors="ignore")
    stray_bytes = len(data) - len(valid.encode())
    valid_beyond_ascii = len(valid) - len(valid.encode("ascii", "ignore"))
    return valid_beyond_ascii >= stray_bytes


def _legacy_codec(data: bytes) -> str:
    first = _BEYOND_ASCII.search(data)
    start = max(first.start() - 100, 0) if first else 0
    sample = data[start : start + _LEGACY_SAMPLE_BYTES]
    # A sample that ends in half a character would rule out the right encoding.
    whole_words = sample.rstrip(_BYTES_OF_WORDS)
    if len(data) >= _LEGACY_SAMPLE_BYTES and not whole_words.isascii():
        sample = whole_words
    if len(set(_BEYOND_ASCII.findall(sample))) < _FEWEST_CLUES:
        return "cp1252"
    import rs_chardet  # type: ignore[import-untyped]

    name = rs_chardet.detect_rs_enc_name(sample)
    return codecs.lookup(_PYTHON_NAMES.get(name, name)).name


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    """A document may be saved again, so a stray byte becomes the letter that it likely was."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAYS_AS_WINDOWS, _as_windows)
