"""Output that only ever grows: a pipe, a dumb terminal, or a terminal that nobody types into."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import TextIO

from letscode.core.errors import describe_error
from letscode.frontends.shared.style import Paint
from letscode.util.terminal import takes_styles


class Screen:
    """Where the transcript goes.

    `on_frame` is called when it is time to draw; `on_lost` when nobody can read any more.
    """

    def __init__(self) -> None:
        self._out, self._err = sys.stdout, sys.stderr
        self.terminal = self._out.isatty()
        self.styled = self.terminal and takes_styles()
        self.paint = Paint(self.styled, coloured=not os.environ.get("NO_COLOR"))
        self.on_frame: Callable[[], None] = lambda: None
        self.on_lost: Callable[[], None] = lambda: None

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        with contextlib.suppress(OSError, ValueError):
            columns, rows = os.get_terminal_size(self._out.fileno())
            return columns or 80, rows or 24
        return 80, 24

    @property
    def width(self) -> int:
        # The last column stays free: terminals differ on what a full row does to the cursor.
        return max(self.size[0] - 1, 10)

    @property
    def rushing(self) -> bool:
        """Whether text scrolls by faster than anyone reads it."""
        return False

    def write(self, text: str) -> None:
        """Add to the scrollback. `text` must already be safe for a terminal."""
        self._send(self._out, text)

    def write_aside(self, text: str) -> None:
        """Add a remark that does not belong in redirected output."""
        self._send(self._err, text)

    def signal(self, sequence: str) -> None:
        """Send something that takes no room, such as the bell."""
        if self.terminal:
            self._send(self._out, sequence)

    def refresh(self) -> None:
        """Ask for a frame."""
        self.on_frame()

    def refresh_now(self) -> None:
        """Ask for a frame that someone is waiting for."""
        self.refresh()

    def _send(self, stream: TextIO, text: str) -> None:
        try:
            stream.flush()
            stream.buffer.write(text.encode(stream.encoding, "replace"))
            stream.buffer.flush()
        except OSError as error:
            self._lose(stream, error)

    def _lose(self, stream: TextIO, error: OSError) -> None:
        # Otherwise every later write fails too, down to Python's own flush at exit.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            self._send(self._err, f"error: The output cannot be written: {describe_error(error)}\n")
        self.on_lost()
