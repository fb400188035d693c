"""A user's text file, decoded so that encoding it again gives the same bytes."""

import codecs
import re

from letscode.core.errors import ToolError
from letscode.util.charsets import codec_of

_CHECKED_BYTES = 8192
_UNDECODED = re.compile("[\ud800-\udfff]")
_BEYOND_ASCII = re.compile("[^\0-\x7f]")


def text_codec(start: bytes) -> str | None:
    """The codec that reads a file which starts with these bytes, or None if it is not text.

    Pass the whole file, or at least its first 256 KB.
    """
    codec = codec_of(start)
    if codec is None or "\0" in start[:_CHECKED_BYTES].decode(codec, "replace"):
        return None
    return codec


def readable_text(data: bytes) -> str | None:
    """A file's content as the model sees it, with LF for CRLF; None if it is not text."""
    if (codec := text_codec(data)) is None:
        return None
    return data.decode(codec, "replace").replace("\r\n", "\n")


def shown(text: str) -> str:
    """The text of a `TextFile` as the model sees it, character for character."""
    return text if text.isascii() else _UNDECODED.sub("\ufffd", text)


class TextFile:
    """A file's text, from which `encode` gives the same bytes even if the encoding was misjudged.

    In `text`, a byte that the encoding lacks is held as a lone surrogate.
    """

    def __init__(self, data: bytes) -> None:
        if (codec := text_codec(data)) is None:
            raise ToolError("It is a binary file.")
        self._data, self.bom = data, b""
        if codec in ("utf-16", "utf-32"):
            self.codec = codec + ("-le" if data.startswith(codecs.BOM_LE) else "-be")
        else:
            self.codec = codec.removesuffix("-sig")
        if self.codec != codec:
            self.bom = "\ufeff".encode(self.codec)
        if not self._decode(data):
            if codec.startswith("utf"):
                raise ToolError(f"It is not valid {codec}, so a change could damage it.")
            # Some encodings have two spellings of a character. ASCII text can still be changed.
            self.codec = "ascii"
            self._decode(data)
        self.newline = newline_of(self.text)

    def _decode(self, data: bytes) -> bool:
        """Set `text`, and say whether it gives the same bytes back."""
        try:
            self.text = data[len(self.bom) :].decode(self.codec, self._errors)
            return self.encode(self.text) == data
        except UnicodeError:
            return False

    @property
    def _errors(self) -> str:
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"

    def checked(self, new: str) -> str:
        """Return `new`, or raise `ToolError` if the file cannot take it without a loss."""
        self.refuse_lost_bytes(new)
        self.refuse_second_encoding(new)
        encoded(new, self.codec)
        return new

    def refuse_lost_bytes(self, new: str) -> None:
        """Raise `ToolError` if `new` repeats the mark that stands for an undecoded byte."""
        if "\ufffd" in new and _UNDECODED.search(self.text):
            raise ToolError(
                f"Where you see \ufffd the file has bytes that are not {self.codec}, and they "
                "would be lost.",
                advice="Use edit on only the text around them.",
            )

    def refuse_second_encoding(self, new: str) -> None:
        """Raise `ToolError` if `new` would go in another encoding into what is mostly UTF-8.

        One stray byte makes chardet rule UTF-8 out, and no option of its changes that.
        """
        if new.isascii() or self.codec.startswith("utf"):
            return
        as_utf8 = self._data.decode("utf-8", "surrogateescape")
        strays, beyond_ascii = _UNDECODED.findall(as_utf8), _BEYOND_ASCII.findall(as_utf8)
        if strays and len(strays) * 2 <= len(beyond_ascii):
            line = as_utf8.count("\n", 0, as_utf8.index(strays[0])) + 1
            raise ToolError(
                f"The file is mostly UTF-8, but line {line} has a byte that is not. So it was read "
                f"as {self.codec}, in which the new text would be saved wrongly.",
                advice="Write only ASCII, or first replace that character with ASCII and read the "
                "file again.",
            )

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, self._errors)


def encoded(text: str, codec: str) -> bytes:
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file's encoding, {codec}, has no {text[error.start]!r}.",
            advice="Write that character as an escape, or ask the user whether to convert the "
            "file to UTF-8.",
        ) from None


def newline_of(text: str) -> str:
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
