"""The `UI` when nobody is there."""

import contextlib
import sys
from typing import TextIO

from letscode.core.errors import LetscodeError, describe_error
from letscode.core.ui import UI, Format, Level
from letscode.util.text import printable


def _write_line(stream: TextIO | None, text: str) -> None:
    """Print text as text. A reader that has gone away must not end the work."""
    if stream is not None:
        with contextlib.suppress(BrokenPipeError):
            print(printable(text), file=stream, flush=True)


class UnattendedUI(UI):
    """Writes to stdout and stderr, and answers no question."""

    interactive = False

    def notify(self, text: str, level: Level = "info") -> None:
        with contextlib.suppress(OSError):  # There is nowhere left to report it.
            _write_line(sys.stderr, text if level == "info" else f"{level}: {text}")

    def show(self, text: str, format: Format = "text") -> None:
        try:
            _write_line(sys.stdout, text)
        except OSError as error:
            raise LetscodeError(f"The output cannot be written: {describe_error(error)}") from None
