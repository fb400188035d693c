"""The notes that apply here: the repository's own, and those for every project."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from letscode import LetscodeError, make_private_folder, user_folder, write_atomically
from letscode_memory.notes.folder import INDEX_NAME, free_name, locked, scan, write_index

if TYPE_CHECKING:
    from letscode_memory.notes.catalog import Catalog
    from letscode_memory.notes.note import Note
    from letscode_memory.notes.projects import Checkout


class Store:
    """A note's key is its scope and file, such as `project/deploys.md`."""

    def __init__(self, root: Path, warn: Callable[[str], None], cwd: Path | None = None) -> None:
        self.root, self.warn = root, warn
        self._cwd, self._opened = cwd or root, time.time()
        self._base = user_folder() / "memory"
        self.version = 0
        """Goes up whenever the notes have changed."""
        self.count = self.last_arrival = 0
        self.hashes: dict[tuple[int, ...], str] = {}
        """The hashes of evidence files, by what `stat` says of them."""
        self._scans: dict[str, tuple[list[str], list[int]]] = {}
        """For each scope, its files and their stamps at the last refresh."""
        self._names: dict[str, dict[tuple[int, int], list[str]]] = {}
        """For each scope, the cache of file names that `scan` keeps."""
        self._notes: dict[str, Note] = {}
        self._outdated_indexes: set[str] = set()

    @functools.cached_property
    def checkouts(self) -> "list[Checkout]":
        """Where this project is and has been, this place first."""
        from letscode_memory.notes.projects import checkouts_of

        return checkouts_of(self.root, self._cwd, self._opened)

    @functools.cached_property
    def folders(self) -> dict[str, Path]:
        project = self.checkouts[0].project
        return {"project": self._base / "projects" / project, "global": self._base}

    @functools.cached_property
    def catalog(self) -> "Catalog":
        from letscode_memory.notes.catalog import Catalog

        return Catalog(self.folders)

    @property
    def exists(self) -> bool:
        """Whether anything has ever been saved. Until then, a launch need not find its project."""
        return bool(self._scans) or os.access(self._base, os.F_OK)

    def refresh(self) -> None:
        """Notice what any process or editor has changed. It costs one `stat` for each note."""
        if not self.exists:
            return
        before = self.version
        for scope, folder in self.folders.items():
            try:
                with locked(folder) as descriptor:
                    self._take_in(scope, *scan(descriptor, self._names.setdefault(scope, {})))
            except OSError as error:
                self.warn(f"Cannot read the notes in {folder}: {error.strerror}.")
                self._take_in(scope, [], [])
        if self.version != before:
            self.count, self.last_arrival = self.catalog.totals()

    def _take_in(self, scope: str, files: list[str], stamps: list[int]) -> None:
        folder = self.folders[scope]
        if files and not os.path.exists(folder / INDEX_NAME):
            self._outdated_indexes.add(scope)
        if self._scans.get(scope) == (files, stamps):
            return
        if self.catalog.update(scope, (os.fsencode("/".join(files)), stamps)):
            self._outdated_indexes.add(scope)
        for file, problem in self.catalog.problems(scope):
            self.warn(f"The note {folder / file} is not used: {problem}.")
        self._notes.clear()
        self._scans[scope] = files, stamps
        self.version += 1

    def write_indexes(self) -> None:
        """Bring each `MEMORY.md` up to date. No request waits for this."""
        while self._outdated_indexes:
            scope = self._outdated_indexes.pop()
            with contextlib.suppress(OSError), locked(self.folders[scope]) as descriptor:
                lines = [
                    f"- [{name}](<{key.partition('/')[2]}>): {summary}"
                    for key, name, summary in self.catalog.cards()
                    if key.startswith(scope)
                ]
                if descriptor is not None:
                    write_index(self.folders[scope], lines)

    def close(self) -> None:
        self.write_indexes()
        if self._scans:
            self.catalog.close()

    def note(self, key: str) -> "Note":
        """Read the note with this key, usable or not."""
        if key not in self._notes:
            from letscode_memory.notes.note import read_note

            scope, _, file = key.partition("/")
            path = self.folders[scope] / file
            self._notes[key] = self.catalog.note(key) or read_note(scope, path)
        return self._notes[key]

    def get(self, key: str) -> "Note | None":
        """Return the note, if it is still there and fit to send."""
        if (note := self._notes.get(key)) is None:
            scope, _, file = key.partition("/")
            if scope not in self.folders or "/" in file:
                return None
            note = self.note(key)
        return None if note.problem else note

    def holds(self, key: str, digest: str) -> bool:
        """Say whether the note is still as it was."""
        note = self.get(key)
        return note is not None and note.digest == digest

    def everything(self) -> "list[Note]":
        """Read every file, unusable ones too, newest first."""
        keys = (f"{scope}/{file}" for scope, (files, _) in self._scans.items() for file in files)
        return sorted(map(self.note, keys), key=lambda note: note.saved_at, reverse=True)

    def named(self, name: str, scope: str | None = None) -> "list[Note]":
        """Find the notes with this name or file name, which may follow `project/` or `global/`."""
        prefix, _, rest = name.partition("/")
        if prefix in self.folders and rest:
            scope, name = prefix, rest
        wanted = name.strip().casefold().removesuffix(".md")
        cards = self.catalog.cards() if self.count else []
        titled = [key for key, title, _ in cards if title.casefold() == wanted]
        found: list[str] = []
        stem = slug(wanted)
        for where, (files, _) in self._scans.items():
            if scope not in (None, where):
                continue
            found += (
                [f"{where}/{file}" for file in files if file[:-3].casefold() == wanted]
                or [key for key in titled if key.startswith(where)]
                or [f"{where}/{file}" for file in files if file[:-3] == stem]
            )
        return list(map(self.note, found))

    def find(self, name: str, scope: str | None = None) -> "Note":
        """Find the one note with this name, or raise an error that says what to type."""
        found = self.named(name, scope)
        if len(found) > 1:
            keys = ", ".join(note.key[:-3] for note in found)
            raise LetscodeError(f"Several notes are called {name!r}. Use one of: {keys}.")
        if not found:
            raise LetscodeError(f"No note is called {name!r}. List the notes to see their names.")
        return found[0]

    def add(self, scope: str, stem: str, text: str) -> "Note":
        with self.changing(scope):
            file = free_name(stem, ".md", self.folders.values())
            write_atomically(self.folders[scope] / file, text)
        return self.note(f"{scope}/{file}")

    def replace(self, note: "Note", text: str) -> "Note":
        with self.changing(note.scope):
            write_atomically(note.path, text)
        self.catalog.purge()
        return self.note(note.key)

    def delete(self, note: "Note") -> None:
        with self.changing(note.scope):
            note.path.unlink(missing_ok=True)
        self.catalog.purge()

    @contextlib.contextmanager
    def changing(self, scope: str) -> Iterator[None]:
        """Keep other processes out of a folder, and take in the change afterwards."""
        folder = self.folders[scope]
        try:
            make_private_folder(folder)
            with locked(folder):
                yield
        except OSError as error:
            raise LetscodeError(f"Cannot change the notes in {folder}: {error.strerror}.") from None
        self.refresh()
        self.write_indexes()


def slug(name: str) -> str:
    """Make a file name that stays in its folder and is the same on every file system."""
    stem = "-".join(re.findall(r"\w+", name.lower().removesuffix(".md")))[:60]
    return "memory-note" if stem == "memory" else stem
