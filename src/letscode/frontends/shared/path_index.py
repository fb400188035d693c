"""The paths that `@` completes: what git tracks or would track, searched as one string."""

import asyncio
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from letscode.workspace.git import project_files

MAX_PATHS = 500_000
_CANDIDATES = 300
_OUTSIDE_THE_INDEX = ("/", "~", "./", "../")
_SEPARATORS = "-_. "
_REST_OF_NAME = r"[^/\n]*+/?(?=\n)"
_REST_OF_PATH = r"[^\n]*+(?=\n)"
_LONGEST_LOOSE_QUERY = 60


class PathIndex:
    def __init__(self, folder: Path, on_loaded: Callable[[], None]) -> None:
        self.stale = True
        self._folder = folder
        self._on_loaded = on_loaded
        self._text = self._folded = ""
        self._loading: asyncio.Task[None] | None = None

    def refresh(self) -> None:
        """If the list is `stale`, read it again in the background. The old one serves till then."""
        if self.stale and not self._loading:
            self.stale = False
            self._loading = asyncio.create_task(self._load())

    def search(self, query: str, limit: int) -> list[str]:
        """Find paths that start with `query`, then those with a name that does, then others.

        Failing those, separators do not count, and then any letters may be left out.
        """
        if query.startswith(_OUTSIDE_THE_INDEX) or not self._text:
            return self._list(query)[:limit]
        wanted = _fold(query)
        found = dict.fromkeys(self._containing(f"\n{wanted}"))
        # Prefer the entries of the folder that is being typed to those deeper down.
        near = [path for path in found if "/" not in path[len(query) : -1]]
        found = dict.fromkeys(near or found)
        if query and not (found and query.endswith("/")):
            for needle in (f"/{wanted}", wanted):
                found |= dict.fromkeys(p for p in self._containing(needle) if _ends_well(p, wanted))
        if query and not query.endswith("/") and len(found) < limit:
            found |= dict.fromkeys(self._loosely(wanted, with_gaps=not found))
        if query.endswith("/"):  # The folder itself has been typed already.
            found.pop(query, None)
        return list(found)[:limit]

    async def _load(self) -> None:
        self._text, self._folded = await asyncio.to_thread(_index, self._folder)
        self._loading = None
        self._on_loaded()

    def _containing(self, needle: str) -> list[str]:
        return self._matching(re.escape(needle) + _REST_OF_PATH)

    def _loosely(self, wanted: str, *, with_gaps: bool) -> list[str]:
        letters = [re.escape(letter) for letter in wanted if letter not in _SEPARATORS]
        if not 1 < len(letters) <= _LONGEST_LOOSE_QUERY:
            return []
        # No pattern can backtrack, so each is one pass over the list.
        joined = self._matching(f"[{_SEPARATORS}]*+".join(letters) + _REST_OF_NAME)
        if joined or not with_gaps:
            return sorted(joined, key=lambda path: len(_name(path)))
        first, *others = letters
        in_name = first + "".join(rf"[^/\n{letter}]*+{letter}" for letter in others)
        in_path = r"\n" + "".join(rf"[^\n{letter}]*+{letter}" for letter in letters)
        return sorted(self._matching(in_name + _REST_OF_NAME) or self._matching(in_path), key=len)

    def _matching(self, pattern: str) -> list[str]:
        """List the paths in which a match of `pattern` ends."""
        text, matches = self._text, re.finditer(pattern, self._folded)
        ends = (match.end() for match in itertools.islice(matches, _CANDIDATES))
        return [text[text.rfind("\n", 0, end) + 1 : text.find("\n", end)] for end in ends]

    def _list(self, query: str) -> list[str]:
        """List one folder from the disk, for paths outside the project or when git is missing."""
        if self._loading and not query.startswith(_OUTSIDE_THE_INDEX):
            return []
        head, slash, start = query.rpartition("/")
        try:
            with os.scandir(self._folder / os.path.expanduser(head + slash)) as entries:
                return sorted(
                    f"{head}{slash}{entry.name}{'/' if entry.is_dir() else ''}"
                    for entry in entries
                    if entry.name.startswith(start) and (start or not entry.name.startswith("."))
                )
        except (OSError, ValueError):
            return []


def _ends_well(path: str, wanted: str) -> bool:
    """Say whether the match reaches the last name, and is not merely in a folder above it."""
    folded = _fold(path)
    return "/" not in folded[folded.rfind(wanted) + len(wanted) : -1]


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _fold(text: str) -> str:
    # This is the one letter whose lower case is longer, which would shift every offset.
    return text.replace("İ", "i").lower()


def _index(folder: Path) -> tuple[str, str]:
    """List files and folders, the shallowest first, one a line; and the same in lower case."""
    paths = set(project_files(folder)[:MAX_PATHS])
    for parent in {path.rpartition("/")[0] for path in paths}:
        while parent and f"{parent}/" not in paths:
            paths.add(f"{parent}/")
            parent = parent.rpartition("/")[0]
    ordered = sorted(paths)
    ordered.sort(key=lambda path: (path.count("/", 0, -1), path.startswith(".")))
    text = "\n" + "\n".join(ordered) + "\n" if ordered else ""
    return text, _fold(text)
