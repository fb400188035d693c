"""The input history, which every terminal frontend shares."""

import functools
import itertools
from collections.abc import Callable

from prompt_toolkit.history import FileHistory

from letscode.core.errors import describe_error
from letscode.util.files import make_private_folder, user_folder

MAX_ENTRIES = 2_000


class InputHistory(FileHistory):
    """Keeps what was typed in a private file, and tells `warn` once if that cannot be done.

    Unless it is `saving`, new entries last only as long as the program.
    """

    def __init__(self, warn: Callable[[str], None], *, saving: bool = True) -> None:
        self._saving = saving
        self._path = user_folder() / "history"
        self._warn: Callable[[str], None] | None = warn
        super().__init__(self._path)

    @functools.cached_property
    def entries(self) -> list[str]:
        """The latest entries, oldest first."""
        try:
            return list(itertools.islice(super().load_history_strings(), MAX_ENTRIES))[::-1]
        except OSError as error:
            self._report(error)
            return []

    def add(self, text: str) -> None:
        """Keep `text`, unless it is blank or repeats the last entry."""
        if not text.strip() or self.entries[-1:] == [text]:
            return
        self.entries.append(text)
        if not self._saving:
            return
        try:
            make_private_folder(self._path.parent)
            self._path.touch(0o600)
            super().store_string(text)
        except OSError as error:
            self._report(error)

    def load_history_strings(self) -> list[str]:
        """Give prompt_toolkit the entries, newest first."""
        return self.entries[::-1]

    def store_string(self, string: str) -> None:
        """Take an entry from prompt_toolkit."""
        self.add(string)

    def _report(self, error: OSError) -> None:
        if self._warn:
            self._warn(f"The input history is not being kept: {describe_error(error)}")
        self._warn = None
