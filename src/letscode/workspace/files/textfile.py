"""A user's text file, decoded so that encoding it again gives the same bytes."""

import codecs
import contextlib
import re

from letscode.core.errors import ToolError
from letscode.util.decoding import codec_of

_CHECKED_BYTES = 8192
# Only the customary forms. Python would also take `# transcoding: latin1`, in any kind of file.
_DECLARATION = re.compile(
    rb"""\A(?:.*\n)?
    (?: <\?xml.*? | [ \t]*\#[ \t]* (?: -\*-.*? | vim?:.*? | .*following[ ] )? )
    (?:en)?coding[:=][ \t]*["']?([-\w.]+)""",
    re.VERBOSE,
)
_CONTROL = re.compile("[\x01-\x06\x0e-\x19\x1c-\x1f]")
_UNDECODED = re.compile("[\ud800-\udfff]")


def text_codec(start: bytes) -> str | None:
    """The codec that reads a file which starts with these bytes, or None if it is not text.

    Pass the whole file, or at least its first 256 KB.
    """
    codec = codec_of(start)
    if _is_binary(start[:_CHECKED_BYTES], codec):
        return None
    if _is_unicode(codec) and not start.isascii():
        return codec  # The bytes leave no doubt, whatever a stale declaration says.
    return declared_codec(start) or codec


def _is_binary(start: bytes, codec: str) -> bool:
    """Any bytes decode as something, so the result has to look like text."""
    text = start.decode(codec, "replace")
    if "\0" in text or text.startswith("%PDF-"):
        return True
    if _is_unicode(codec) and "\ufffd" not in text[:-1]:  # The last character may be cut.
        return False
    return len(_CONTROL.findall(text)) > 1 + len(text) // 32


def declared_codec(start: bytes) -> str | None:
    """What a `# coding:` comment or an XML declaration tells the file's compiler to expect."""
    if declared := _DECLARATION.match(start[:400]):
        with contextlib.suppress(LookupError, ValueError):
            codec = codecs.lookup(declared[1].decode()).name
            if codec != "ascii" and declared[0].decode(codec) == declared[0].decode():
                return codec.removesuffix("-sig")
    return None


def _is_unicode(codec: str) -> bool:
    return codec.startswith("utf")


def readable_text(data: bytes) -> str | None:
    """A file's content as the model sees it, with LF for CRLF; None if it is not text."""
    if (codec := text_codec(data)) is None:
        return None
    errors = "surrogateescape" if codec.startswith("utf-8") else "replace"
    return shown(data.decode(codec, errors)).replace("\r\n", "\n")


def shown(text: str) -> str:
    """The text of a `TextFile` as the model sees it, character for character."""
    return text if text.isascii() else _UNDECODED.sub("\ufffd", text)


class TextFile:
    """In `text`, a byte that the encoding lacks is held as a lone surrogate."""

    def __init__(self, data: bytes) -> None:
        if (codec := text_codec(data)) is None:
            raise ToolError("It is a binary file.")
        self.bom = b""
        if codec in ("utf-16", "utf-32"):
            self.codec = codec + ("-le" if data.startswith(codecs.BOM_LE) else "-be")
        else:
            self.codec = codec.removesuffix("-sig")
        if self.codec != codec:
            self.bom = "\ufeff".encode(self.codec)
        if not self._decode(data):
            if _is_unicode(codec):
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
        """Returns `new`, or raises `ToolError` if the file cannot take it without a loss."""
        self.refuse_lost_bytes(new)
        encoded(new, self.codec)
        return new

    def refuse_lost_bytes(self, new: str) -> None:
        if "\ufffd" in new and _UNDECODED.search(self.text):
            raise ToolError(
                f"Where you see \ufffd the file has bytes that are not {self.codec}, and they "
                "would be lost. Use edit on only the text around them."
            )

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, self._errors)


def encoded(text: str, codec: str) -> bytes:
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file's encoding, {codec}, has no {text[error.start]!r}. Write that character "
            "as an escape, or ask the user whether to convert the file to UTF-8."
        ) from None


def newline_of(text: str) -> str:
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
