"""A command's output, cleaned and masked as it arrives: its ends in memory, the whole in a log."""

import codecs
import contextlib
import os
import re
from pathlib import Path

from letscode.core.masks import Masks
from letscode.util.text import printable
from letscode.workspace.process.logs import new_log

MAX_LOG_BYTES = 32 << 20
_MAX_OPEN_LINE = 64 << 10
_MAX_UPDATE = 8_000
_RECENT_CHARS = 2_000
_PLAIN = bytes([9, 10, *range(32, 127)])
_UNSETTLED = re.compile(r"[\r\b]|\x1b(?:\[[0-?]*|\][^\x07\x1b]*)?\Z")


def _cleaned(text: str) -> str:
    """Without colour, and with only the last state of a line that was redrawn."""
    if text.isascii() and not text.encode().translate(None, _PLAIN):
        return text
    text = re.sub(r"\x1b\[[01]?G", "\r", text).replace("\r\n", "\n")
    if "\r" not in text and "\b" not in text:
        return printable(text)
    lines = (map(_backspaced, reversed(line.split("\r"))) for line in text.split("\n"))
    return "\n".join(next(filter(None, states), "") for states in lines)


def _backspaced(line: str) -> str:
    kept: list[str] = []
    for piece in line.rstrip("\b").split("\b"):
        del kept[-1:]  # The backspace before this piece took one character.
        kept += printable(piece)
    return "".join(kept)


class Output:
    def __init__(self, max_chars: int, masks: Masks | None = None) -> None:
        self._masks = masks or Masks()
        self.log: Path | None = None
        self._limit = max_chars
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._open_line = ""
        self._head = self._tail = ""
        self._length = 0
        self._logged = 0
        self.bytes_for_log = 0
        """The size that the log has if nothing is missing from it."""
        self._unreported = ""
        self._reported_of_line = ""
        self._pattern: re.Pattern[str] | None = None
        self._found = False
        self.recent = ""
        """The last lines, whether taken or not."""

    @property
    def open_line(self) -> str:
        return self._masks.apply(_cleaned(self._open_line))

    @property
    def found(self) -> bool:
        """Whether output that was not taken yet has matched the pattern."""
        return self._found or bool(self._pattern and self._pattern.search(self.open_line))

    def look_for(self, pattern: re.Pattern[str] | None) -> None:
        self._pattern = pattern
        self._found = bool(pattern and (pattern.search(self._head) or pattern.search(self._tail)))

    @property
    def was_cut(self) -> bool:
        return self._length + len(self.open_line) > self._limit

    def feed(self, data: bytes) -> None:
        lines, newline, rest = (self._open_line + self._decoder.decode(data)).rpartition("\n")
        if len(rest) > _MAX_OPEN_LINE and "\r" in rest:
            rest = rest[rest.rfind("\r", 0, -1) + 1 :]
        if len(rest) > _MAX_OPEN_LINE:
            newline, rest = newline + rest, ""
        self._open_line = rest
        self._keep(_cleaned(lines + newline))

    def finish(self) -> None:
        rest, self._open_line = self._open_line + self._decoder.decode(b"", final=True), ""
        self._keep(_cleaned(rest))

    def text(self) -> str:
        rest = self.open_line
        if not self.was_cut:
            return self._head + rest
        half = self._limit // 2
        head, tail = self._head[:half], (self._tail + rest)[-half:]
        # Cut between lines, unless that loses much.
        if (end := head.rfind("\n")) > half * 0.8:
            head = head[:end]
        if (start := tail.find("\n")) < half * 0.2:
            tail = tail[start + 1 :]
        gone = self._length + len(rest) - len(head) - len(tail)
        return f"{head}\n[… {gone:,} characters left out …]\n{tail}"

    def take(self) -> str:
        """The text so far. The next one starts after it."""
        if not _UNSETTLED.search(self._open_line):
            line, self._open_line = self.open_line, ""
            self._keep(line)
        text = self.text()
        self._head, self._tail, self._length = "", "", 0
        return text

    def news(self) -> str:
        """What a watcher has not been told yet. A line that is being redrawn is held back."""
        unsettled = _UNSETTLED.search(self._open_line)
        if unsettled and not self._unreported:
            return ""
        settled = "" if unsettled else self._masks.settled(_cleaned(self._open_line))
        line = self._masks.apply(settled)
        text, told = self._unreported + line, self._reported_of_line
        self._unreported, self._reported_of_line = "", line
        return text[len(told) :] if text.startswith(told) else "\n" + text

    def open_log(self) -> Path:
        """From now on, write everything to a file, starting with what came so far."""
        if self.log is None:
            self.log = new_log()
            self._write_log(self._head)
        return self.log

    def bytes_in_log(self) -> int:
        """Ask the disk, since it may have been full, and a command may have removed the file."""
        try:
            return self.log.lstat().st_size if self.log else 0
        except OSError:
            return 0

    def remove_log(self) -> None:
        if self.log:
            with contextlib.suppress(OSError):
                self.log.unlink()
            self.log = None

    def _keep(self, text: str) -> None:
        if not text:
            return
        text = self._masks.apply(text)
        if self._length <= self._limit < self._length + len(text):
            with contextlib.suppress(OSError):  # The result then names no log.
                self.open_log()
        self._write_log(text)
        self._length += len(text)
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text[-self._limit :])[-self._limit :]
        self.recent = (self.recent + text[-_RECENT_CHARS:])[-_RECENT_CHARS:]
        if self._pattern and not self._found:
            self._found = bool(self._pattern.search(text))
        self._unreported += text
        if len(self._unreported) > 2 * _MAX_UPDATE:
            marker = "\n[…]\n"
            half = _MAX_UPDATE // 2
            self._unreported = self._unreported[:half] + marker + self._unreported[-half:]

    def _write_log(self, text: str) -> None:
        if self.log is None:
            return
        data = text.encode()
        self.bytes_for_log += len(data)
        if self._logged >= MAX_LOG_BYTES:
            return
        self._logged += len(data)
        if self._logged >= MAX_LOG_BYTES:
            data += f"\n[The log stops here, at its limit of {MAX_LOG_BYTES >> 20} MB.]\n".encode()
        try:
            # A sandboxed command can reach this folder, so never follow a link that it left.
            descriptor = os.open(
                self.log, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
            )
            with open(descriptor, "wb") as file:
                file.write(data)
        except OSError:
            self._logged = MAX_LOG_BYTES
