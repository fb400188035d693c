"""A note that is not yet saved. Every new note passes through here, whoever it comes from."""

from pathlib import Path
from typing import Any

import msgspec

from letscode import LetscodeError, printable
from letscode_memory.notes.evidence import cite, locate
from letscode_memory.notes.note import TIME_NAME, Note, compose, now
from letscode_memory.notes.replaced import keep_copy
from letscode_memory.notes.search import close_to
from letscode_memory.notes.store import Store, slug
from letscode_memory.state import Memory
from letscode_memory.text.credentials import refuse_credentials
from letscode_memory.text.known_secrets import refuse_known_secrets
from letscode_memory.text.likeness import restates

MAX_CHARS = 8_000
SCOPES = {"project": "this project", "global": "every project"}
_OF_THE_TEXT = ("description", "evidence", "lesson", "failed", "set_up", "worked", "failing")
"""Fields that do not outlast the text that they were written for."""


class Draft(msgspec.Struct, kw_only=True):
    text: str
    type: str = "project"
    scope: str = "project"
    name: str = ""
    description: str = ""
    evidence: list[Path] = []
    by: str = "model"
    """Whose word it is: user, model or commands."""
    lesson: dict[str, str] = {}
    """For a note that was learned from commands, the fields that say what was seen."""

    def check(self, memory: Memory) -> None:
        """Clean the text, and refuse one that is empty, too long or holds a secret."""
        self.text = printable(self.text)
        self.description = " ".join(printable(self.description).split())
        if not self.text.strip():
            raise LetscodeError("Not saved: the note has no text.")
        words = [self.text, self.name, self.description]
        if sum(map(len, words)) > MAX_CHARS:
            raise LetscodeError(f"Not saved: a note holds one fact, in {MAX_CHARS:,} characters.")
        stored = [*words, *map(str, self.evidence), *self.lesson.values()]
        refuse_known_secrets("\n".join(stored), memory.ctx)
        refuse_credentials("\n".join(words))

    def twin(self, store: Store) -> Note | None:
        """Find an existing note that says the same, wherever this one would apply."""
        for note in close_to(self.text, store):
            said = (note.text, note.body, note.description)
            if note.scope in (self.scope, "global") and any(restates(self.text, s) for s in said):
                return note
        return None

    def header(self, memory: Memory) -> dict[str, Any]:
        return {
            "name": slug(self.name),
            "type": self.type,
            "by": self.by,
            "description": self.description,
            "modified": now(),
            "session": memory.ctx.session.id,
            "evidence": cite(self.evidence, self.scope, memory.store),
            **self.lesson,
        }

    def save(self, memory: Memory, replacing: Note | None = None) -> Note:
        self.check(memory)
        return write_note(memory.store, self.scope, self.header(memory), self.text, replacing)


def write_note(
    store: Store, scope: str, header: dict[str, Any], text: str, replacing: Note | None
) -> Note:
    """Write a note. With `replacing`, it takes that file, and the old text is kept aside."""
    if not replacing:
        stem = slug(str(header.get("name", ""))) or now(TIME_NAME)
        return store.add(scope, stem, compose(header, text))
    if not restates(text, replacing.text):
        keep_copy(replacing, store)
    others = {key: value for key, value in replacing.header.items() if key not in _OF_THE_TEXT}
    return store.replace(replacing, compose(others | header | {"name": others.get("name")}, text))


def evidence_left(note: Note, store: Store) -> list[Path]:
    """List the files that a note rests on and that still exist."""
    paths = (locate(name, store) for name in note.evidence)
    return [path for path in paths if path.is_file()]


def saved_notice(note: Note) -> str:
    return f"Saved a note for {SCOPES[note.scope]} in {note.path}"
