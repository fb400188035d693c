"""The notes that apply here: the repository's own, and those for every project."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from letscode import LetscodeError, make_private_folder, user_folder, write_atomically
from letscode_memory.folder import INDEX_NAME, folder_name, locked, scan, write_index

if TYPE_CHECKING:
    from letscode_memory.catalog import Catalog
    from letscode_memory.notes import Note


class Store:
    """A note's key is its scope and file, such as `project/deploys.md`."""

    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self.root, self.warn = root, warn
        self.count = self.last_arrival = 0
        self.hashes: dict[tuple[int, ...], str] = {}
        """The hashes of evidence files, by what `stat` says of them."""
        self._scans: dict[str, tuple[list[str], list[int]]] = {}
        self._notes: dict[str, Note] = {}
        self._unlisted: set[str] = set()

    @functools.cached_property
    def folders(self) -> dict[str, Path]:
        base = user_folder() / "memory"
        return {"project": base / "projects" / folder_name(self.root), "global": base}

    @functools.cached_property
    def catalog(self) -> "Catalog":
        from letscode_memory.catalog import Catalog

        return Catalog(self.folders)

    def refresh(self) -> None:
        """Notice what any process or editor has changed. With no change, this is a stat a note."""
        if not (self._scans or os.path.exists(user_folder() / "memory")):
            return  # Who has never kept a note pays nothing.
        for scope, folder in self.folders.items():
            try:
                with locked(folder) as descriptor:
                    self._take(scope, *scan(descriptor))
            except OSError as error:
                self.warn(f"Cannot read the notes in {folder}: {error.strerror}.")
                self._take(scope, [], [])
        self.count, self.last_arrival = self.catalog.totals()

    def _take(self, scope: str, files: list[str], stamps: list[int]) -> None:
        folder = self.folders[scope]
        changed = self.catalog.update(scope, (os.fsencode("/".join(files)), stamps))
        if changed or (files and not os.path.exists(folder / INDEX_NAME)):
            self._unlisted.add(scope)
        for file, problem in self.catalog.problems(scope):
            self.warn(f"The note {folder / file} is not used: {problem}.")
        if self._scans.get(scope) != (files, stamps):
            self._scans[scope] = files, stamps
            self._notes.clear()

    def write_indexes(self) -> None:
        """Bring each `MEMORY.md` up to date. No request waits for this."""
        while self._unlisted:
            scope = self._unlisted.pop()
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
        if key not in self._notes:
            from letscode_memory.notes import read_note

            scope, _, file = key.partition("/")
            self._notes[key] = read_note(scope, self.folders[scope] / file)
        return self._notes[key]

    def get(self, key: str) -> "Note | None":
        """The note, if it is still there and fit to send."""
        scope, _, file = key.partition("/")
        if scope not in self.folders or "/" in file or self.note(key).problem:
            return None
        return self.note(key)

    def everything(self) -> "list[Note]":
        """Every file, unusable ones too, newest first."""
        keys = (f"{scope}/{file}" for scope, (files, _) in self._scans.items() for file in files)
        return sorted(map(self.note, keys), key=lambda n: (n.date, n.changed), reverse=True)

    def named(self, name: str, scope: str | None = None) -> "list[Note]":
        """The notes with this name or file name, which may follow `project/` or `global/`."""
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
        found = self.named(name, scope)
        if len(found) > 1:
            keys = ", ".join(note.key[:-3] for note in found)
            raise LetscodeError(f"Several notes are called {name!r}. Use one of: {keys}.")
        if not found:
            raise LetscodeError(f"No note is called {name!r}. List the notes to see their names.")
        return found[0]

    def add(self, scope: str, stem: str, text: str) -> "Note":
        """Write a new note. If `stem` is taken it gets a number, so nothing is overwritten."""
        with self._changing(scope):
            file, number = f"{stem}.md", 1
            while any(os.path.lexists(folder / file) for folder in self.folders.values()):
                number += 1
                file = f"{stem}-{number}.md"
            write_atomically(self.folders[scope] / file, text)
        return self.note(f"{scope}/{file}")

    def replace(self, note: "Note", text: str) -> "Note":
        with self._changing(note.scope):
            write_atomically(note.path, text)
        self.catalog.purge()
        return self.note(note.key)

    def delete(self, note: "Note") -> None:
        with self._changing(note.scope):
            note.path.unlink(missing_ok=True)
        self.catalog.purge()

    @contextlib.contextmanager
    def _changing(self, scope: str) -> Iterator[None]:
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
    """A file name that stays in its folder and is the same on every file system."""
    stem = "-".join(re.findall(r"\w+", name.lower().removesuffix(".md")))[:60]
    return "memory-note" if stem == "memory" else stem
