"""The `UI` when nobody is there, and warnings that wait until a frontend has taken over."""

import contextlib
import sys
from collections.abc import Callable
from typing import TextIO

from letscode.core.errors import LetscodeError, describe_error
from letscode.core.ui import UI, Format, Level
from letscode.util.text import printable


def write_line(stream: TextIO | None, text: str) -> None:
    """Print text as text. A reader that has gone away must not end the work."""
    if stream is not None:
        with contextlib.suppress(BrokenPipeError):
            print(printable(text), file=stream, flush=True)


class UnattendedUI(UI):
    """Writes to stdout and stderr, and answers no question."""

    interactive = False

    def notify(self, text: str, level: Level = "info") -> None:
        with contextlib.suppress(OSError):  # There is nowhere left to report it.
            write_line(sys.stderr, text if level == "info" else f"{level}: {text}")

    def show(self, text: str, format: Format = "text") -> None:
        try:
            write_line(sys.stdout, text)
        except OSError as error:
            raise LetscodeError(f"The output cannot be written: {describe_error(error)}") from None


class Warnings:
    """Each text is shown once, and not before `release`."""

    def __init__(self) -> None:
        self._seen: dict[str, None] = {}
        self._show: Callable[[str], None] | None = None

    def add(self, text: str) -> None:
        if text not in self._seen:
            self._seen[text] = None
            if self._show:
                self._show(text)

    def release(self, show: Callable[[str], None]) -> None:
        if self._show is None:
            self._show = show
            for text in list(self._seen):
                show(text)

    def forget(self) -> None:
        self._seen.clear()
