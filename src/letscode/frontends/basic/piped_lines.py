"""Prompts and commands that come through a pipe, one on each line."""

import codecs

from letscode.core.errors import LetscodeError, UsageError, describe_error
from letscode.frontends.shared.stdio import LineReader
from letscode.util.charsets import decode_text

MAX_LINE_BYTES = 16 << 20


class PipedLines:
    """Each line of standard input that is not blank, read only when it is wanted."""

    def __init__(self) -> None:
        self._lines = LineReader(0, MAX_LINE_BYTES, line_end=rb"[\r\n]")

    async def next(self) -> str | None:
        while data := await self._read():
            if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
                raise UsageError("Standard input is UTF-16 or binary. Give it as UTF-8 text.")
            if (line := decode_text(data).rstrip("\r\n")).strip():
                return line
        return None

    async def _read(self) -> bytes:
        try:
            return await self._lines.read()
        except LetscodeError:
            raise UsageError(f"A line of input is longer than {MAX_LINE_BYTES:,} bytes.") from None
        except OSError as error:
            raise UsageError(f"Standard input cannot be read: {describe_error(error)}") from error
