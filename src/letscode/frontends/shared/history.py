"""What was typed before, in prompt_toolkit's file format."""

import functools
import os
import time
from collections.abc import Callable

from letscode.core.errors import describe_error
from letscode.util.files import make_private_folder, user_folder

MAX_BYTES_READ = 1 << 20
MAX_ENTRIES = 2_000


class InputHistory:
    """The file is private, only its end is read, and `warn` is told once if it is of no use."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._path = user_folder() / "history"
        self._warn: Callable[[str], None] | None = warn

    @functools.cached_property
    def entries(self) -> list[str]:
        """Oldest first."""
        try:
            with open(self._path, "rb", opener=_open) as file:
                start = file.seek(max(file.seek(0, os.SEEK_END) - MAX_BYTES_READ, 0))
                data = file.read(MAX_BYTES_READ)
        except FileNotFoundError:
            return []
        except OSError as error:
            self._report(error)
            return []
        entries: list[list[str]] = [[]]
        if start:  # The first entry may have lost its beginning.
            data = data.partition(b"\n#")[2]
        for line in data.decode(errors="replace").split("\n"):
            if line.startswith("+"):
                entries[-1].append(line[1:].removesuffix("\r"))
            else:
                entries.append([])
        return ["\n".join(lines) for lines in entries if lines][-MAX_ENTRIES:]

    def add(self, text: str) -> None:
        """Keep `text`, unless it is blank or repeats the last entry."""
        if not text.strip() or self.entries[-1:] == [text]:
            return
        self.entries.append(text)
        body = "".join(f"+{line}\n" for line in text.split("\n"))
        entry = f"\n# {time.strftime('%Y-%m-%d %H:%M:%S')}\n{body}"
        try:
            make_private_folder(self._path.parent)
            with open(self._path, "ab", opener=_open) as file:
                file.write(entry.encode(errors="replace"))
        except OSError as error:
            self._report(error)

    def _report(self, error: OSError) -> None:
        if self._warn:
            self._warn(f"The input history is not being kept: {describe_error(error)}")
        self._warn = None


def _open(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK, 0o600)
