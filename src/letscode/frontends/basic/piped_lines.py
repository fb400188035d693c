"""Prompts and commands that come through a pipe, one on each line."""

import asyncio
import codecs
import contextlib
import os
import re

from letscode.core.errors import UsageError, describe_error
from letscode.util.decoding import decode_text

MAX_LINE_BYTES = 16 << 20
_LINE_END = re.compile(rb"[\r\n]")


class PipedLines:
    """Each line of standard input that is not blank, read only when it is wanted."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._ended = False

    async def next(self) -> str | None:
        while self._data or not self._ended:
            data = await self._take_line()
            if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
                raise UsageError("Standard input is UTF-16 or binary. Give it as UTF-8 text.")
            if (line := decode_text(data)).strip():
                return line
        return None

    async def _take_line(self) -> bytes:
        searched = 0
        while not (ending := _LINE_END.search(self._data, searched)) and not self._ended:
            searched = len(self._data)
            if searched > MAX_LINE_BYTES:
                raise UsageError(f"A line of input is longer than {MAX_LINE_BYTES:,} bytes.")
            await self._read()
        end = ending.start() if ending else len(self._data)
        line = bytes(self._data[:end])
        del self._data[: end + 1]
        return line

    async def _read(self) -> None:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        with contextlib.suppress(OSError):  # A regular file cannot be watched, and need not be.
            loop.add_reader(0, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(0)
        try:
            data = os.read(0, 1 << 20)
        except OSError as error:
            raise UsageError(f"Standard input cannot be read: {describe_error(error)}") from error
        self._data += data
        self._ended = not data
