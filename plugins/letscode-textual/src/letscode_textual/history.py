"""Earlier input, in the file that the basic frontend keeps too."""

import os
import re
import time
from collections.abc import Callable

from letscode import read_document, user_folder

MAX_FILE_BYTES = 64 << 20
_RECENT_CHARS = 1 << 20
_ENTRY = re.compile(r"(?:^\+.*\n?)+", re.MULTILINE)


class History:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._path, self._warn = user_folder() / "history", warn
        self._entries: list[str] | None = None
        self._writable = True

    @property
    def entries(self) -> list[str]:
        """Oldest first."""
        if self._entries is None:
            self._entries = []
            try:
                text = read_document(self._path, MAX_FILE_BYTES)
            except FileNotFoundError:
                text = ""
            except OSError as error:
                text = ""
                self._warn(f"Cannot read the input history: {error}")
            found = _ENTRY.findall(text[-_RECENT_CHARS:])[len(text) > _RECENT_CHARS :]
            self._entries = [lines[1:].removesuffix("\n").replace("\n+", "\n") for lines in found]
        return self._entries

    def add(self, line: str) -> None:
        if not line.strip() or self.entries[-1:] == [line]:
            return
        self.entries.append(line)
        record = time.strftime("\n# %F %T\n+") + line.replace("\n", "\n+") + "\n"
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
        try:
            if self._writable:
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                with open(os.open(self._path, flags, 0o600), "wb") as file:
                    file.write(record.encode(errors="replace"))
        except OSError as error:
            self._writable = False
            self._warn(f"Cannot save the input history: {error}")
