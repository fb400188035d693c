"""The notes that apply here: the repository's own, and those for every project."""

import contextlib
import functools
import heapq
import os
import re
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from letscode import LetscodeError, read_document, user_folder, write_atomically
from letscode_memory.folder import Folder

if TYPE_CHECKING:
    from letscode_memory.notes import Note


class Store:
    """A note's key is its scope and file, such as `project/deploys.md`."""

    def __init__(self, cwd: Path, warn: Callable[[str], None]) -> None:
        self.cwd, self.warn = cwd, warn
        self.hashes: dict[tuple[int, ...], str] = {}
        """The hashes of evidence files, by what `stat` says of them."""

    @functools.cached_property
    def root(self) -> Path:
        """The top of this worktree."""
        folders = (self.cwd, *self.cwd.parents)
        return next((folder for folder in folders if os.path.exists(folder / ".git")), self.cwd)

    @functools.cached_property
    def folders(self) -> dict[str, Folder]:
        base = user_folder() / "memory"
        project = base / "projects" / _folder_name(_repository(self.root))
        return {"project": Folder("project", project), "global": Folder("global", base)}

    @property
    def count(self) -> int:
        return sum(len(folder.catalog.cards) for folder in self.folders.values())

    @property
    def last_arrival(self) -> int:
        return max(folder.catalog.last_arrival for folder in self.folders.values())

    def refresh(self) -> None:
        for folder in self.folders.values():
            try:
                folder.refresh()
            except OSError as error:
                self.warn(f"Cannot read the notes in {folder.path}: {error.strerror}.")
            for file, problem in list(folder.catalog.problems.items())[:10]:
                self.warn(f"The note {folder.path / file} is not used: {problem}.")

    def get(self, key: str) -> "Note | None":
        """The note, if it is still there and fit to send."""
        scope, _, file = key.partition("/")
        if scope not in self.folders or "/" in file:
            return None
        note = self.folders[scope].note(file)
        return None if note.problem else note

    def keys(self, arrived_after: int = 0) -> Iterator[str]:
        """In the order of the index: `user` and `feedback` notes, then the newest."""
        ranked = (zip(f.catalog.cards, repeat(f.scope)) for f in self.folders.values())
        for card, scope in heapq.merge(*ranked, reverse=True):
            if card.arrived > arrived_after:
                yield f"{scope}/{card.file}"

    def search(self, text: str, limit: int) -> list[str]:
        """The keys of the notes that match `text` best."""
        try:
            from letscode_memory.search import search

            return search(self, text, limit)
        except (ImportError, LetscodeError) as error:
            self.warn(f"Notes cannot be searched; that needs Python's sqlite3 with FTS5: {error}")
            return []

    def everything(self) -> "list[Note]":
        """Every file, unusable ones too, newest first."""
        notes = [f.note(file) for f in self.folders.values() for file in f.catalog.files]
        return sorted(notes, key=lambda note: (note.date, note.changed), reverse=True)

    def named(self, name: str, scope: str | None = None) -> "list[Note]":
        """The notes with this name or file name, which may follow `project/` or `global/`."""
        prefix, _, rest = name.partition("/")
        if prefix in self.folders and rest:
            scope, name = prefix, rest
        wanted = name.strip().casefold().removesuffix(".md")
        found: list[Note] = []
        for folder in self.folders.values() if scope is None else [self.folders[scope]]:
            catalog = folder.catalog
            files = (
                [file for file in catalog.files if file[:-3].casefold() == wanted]
                or [card.file for card in catalog.cards if card.name.casefold() == wanted]
                or [file for file in catalog.files if file[:-3] == slug(wanted)]
            )
            found += map(folder.note, files)
        return found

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
        folder = self.folders[scope]
        with self._changing(folder, purge=False):
            file, number = f"{stem}.md", 1
            while any(os.path.lexists(f.path / file) for f in self.folders.values()):
                number += 1
                file = f"{stem}-{number}.md"
            write_atomically(folder.path / file, text)
        return folder.note(file)

    def replace(self, note: "Note", text: str) -> "Note":
        folder = self.folders[note.scope]
        with self._changing(folder, purge=True):
            write_atomically(note.path, text)
        return folder.note(note.path.name)

    def delete(self, note: "Note") -> None:
        with self._changing(self.folders[note.scope], purge=True):
            note.path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _changing(self, folder: Folder, *, purge: bool) -> Iterator[None]:
        try:
            for path in reversed([folder.path, *folder.path.parents][:4]):
                if not path.is_dir():
                    path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with folder.locked():
                yield
                folder.refresh()
        except OSError as error:
            problem = f"Cannot change the notes in {folder.path}: {error.strerror}."
            raise LetscodeError(problem) from None
        with contextlib.suppress(ImportError):  # `search` warns of that.
            from letscode_memory.search import reindex

            reindex(self, purge=purge)


def slug(name: str) -> str:
    """A file name that stays in its folder and is the same on every file system."""
    stem = "-".join(re.findall(r"\w+", name.lower().removesuffix(".md")))[:60]
    return "memory-note" if stem == "memory" else stem


def _repository(root: Path) -> Path:
    """The one path that all the worktrees of a repository have in common."""
    try:
        git = root / read_document(root / ".git").removeprefix("gitdir:").strip()
        if (git / "commondir").exists():
            git /= read_document(git / "commondir").strip()
        git = git.resolve()
    except (OSError, ValueError):  # `.git` is a folder, or there is none.
        return root.resolve()
    return git.parent if git.name == ".git" else git


def _folder_name(repository: Path) -> str:
    import hashlib

    name = re.sub(r"[^\w.-]+", "-", repository.name.removesuffix(".git")).strip(".-")[:50]
    return f"{name or 'root'}-{hashlib.sha256(os.fsencode(repository)).hexdigest()[:12]}"
