"""Text in any encoding, decoded so that encoding it again gives the same bytes."""

import codecs
import contextlib
import re

from msgspec import Struct

from letscode.core.decoding import BOMS
from letscode.core.errors import ToolError

SNIFF_BYTES = 8192
_DECLARATION = re.compile(rb"""\A(?:.*\n)?(?:[ \t]*#|<\?xml).*?coding[:=][ \t]*["']?([-\w.]+)""")
# A byte that is not UTF-8 is held as a lone surrogate, and shown as Windows would show it.
_SHOWN = {0xDC00 + b: bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(128, 256)}
_HELD = {ord(shown): chr(held) for held, shown in _SHOWN.items()}
_STRAY = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x19\x1c-\x1f]")
_NON_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


class Encoding(Struct, frozen=True):
    name: str = "utf-8"
    bom: bytes = b""

    @property
    def errors(self) -> str:
        return "surrogatepass" if self.name.startswith(("utf-16", "utf-32")) else "surrogateescape"

    def decoder(self) -> codecs.IncrementalDecoder:
        """For text that is only to be `shown`. It takes the bytes after `bom`, and never fails."""
        errors = "surrogateescape" if self.name == "utf-8" else "replace"
        return codecs.getincrementaldecoder(self.name)(errors)


def encoding_of(start: bytes) -> Encoding | None:
    """The encoding of a file that starts with these bytes; None if it is not text."""
    start = start[:SNIFF_BYTES]
    for bom, name in BOMS:
        if start.startswith(bom):
            return Encoding(name, bom)
    if b"\0" in start:
        for name in ("utf-16-le", "utf-16-be"):
            text = start.decode(name, "replace")
            mostly_ascii = len(text.encode("ascii", "ignore")) > len(text) * 0.6
            if mostly_ascii and not re.search("[\x00-\x08\x0e-\x1a]", text):
                return Encoding(name)
        return None
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(start)
    stray = _STRAY.search(text)
    if text.startswith("%PDF-") or (stray and len(_CONTROL.findall(start)) > 1 + len(start) // 32):
        return None
    # Bytes that read well as UTF-8 are that, whatever a stale declaration says.
    if (stray or text.isascii()) and (declared := _DECLARATION.match(start[:400])):
        with contextlib.suppress(LookupError, ValueError):
            name = codecs.lookup(declared[1].decode()).name
            legacy = not name.startswith(("ascii", "utf"))
            if legacy and declared[0].decode(name, "replace") == declared[0].decode():
                return Encoding(name)
    return Encoding()


def shown(text: str) -> str:
    """`text` as the model sees it, character for character."""
    return text.translate(_SHOWN) if not text.isascii() and _STRAY.search(text) else text


def readable(data: bytes) -> str | None:
    """A file's content as the model sees it, with LF for CRLF; None if it is not text."""
    if (encoding := encoding_of(data)) is None:
        return None
    return shown(encoding.decoder().decode(data[len(encoding.bom) :], True)).replace("\r\n", "\n")


class TextFile:
    def __init__(self, data: bytes) -> None:
        encoding = encoding_of(data)
        if encoding is None:
            raise ToolError("It is a binary file.")
        self.encoding = encoding
        try:
            self.text = data[len(encoding.bom) :].decode(encoding.name, encoding.errors)
            intact = self.encode(self.text) == data
        except UnicodeError:
            intact = False
        if not intact:
            raise ToolError(f"It is not valid {encoding.name}, so a change could damage it.")
        strays = 0 if self.text.isascii() else _STRAY.subn("", self.text)[1]
        self._legacy = strays > 0 and strays > _NON_ASCII.subn("", self.text)[1]
        self.newline = newline_of(self.text)

    def held(self, new: str) -> str:
        """New text in the form of `self.text`. Raises `ToolError` if the file cannot hold it."""
        name = self.encoding.name
        if self._legacy and name == "utf-8":
            new, name = new.translate(_HELD), "ascii"
        try:
            new.encode(name, self.encoding.errors)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"The file is not UTF-8, and its encoding has no {new[error.start]!r}. "
                "Write that character as an escape, or convert the file first."
            ) from None
        return new

    def encode(self, text: str) -> bytes:
        return self.encoding.bom + text.encode(self.encoding.name, self.encoding.errors)


def newline_of(text: str) -> str:
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
