"""Turning bytes into text."""

import codecs
import json

import chardetng_py  # type: ignore[import-untyped]

_SAMPLE_BYTES = 256 << 10
# The detector uses the web's names, which stand for larger sets than Python's of the same name.
_WEB_MEANING = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}


def codec_of(data: bytes) -> str:
    """Python's name for the encoding of a file that starts with `data`."""
    # Firefox's detector leaves byte order marks and UTF-16 to its caller.
    if (unicode_form := json.detect_encoding(data)) != "utf-8":
        return unicode_form
    detector = chardetng_py.EncodingDetector()
    detector.feed(data[:_SAMPLE_BYTES], last=len(data) < _SAMPLE_BYTES)
    name = detector.guess(tld=None, allow_utf8=True)
    return codecs.lookup(_WEB_MEANING.get(name, name)).name


def decode_text(data: bytes) -> str:
    """Decode a document as any editor may have saved it. Lines end in a bare newline."""
    return data.decode(codec_of(data), "replace").replace("\r\n", "\n").replace("\r", "\n")
