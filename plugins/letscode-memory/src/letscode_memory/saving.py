"""The one way in which a note gets written, whoever it comes from."""

from pathlib import Path

import msgspec

from letscode import LetscodeError, printable
from letscode_memory.credentials import refuse_credentials
from letscode_memory.evidence import cite, cited, locate
from letscode_memory.notes import TIME_NAME, Note, compose, now
from letscode_memory.state import Memory
from letscode_memory.store import Store, slug
from letscode_memory.words import restates

MAX_CHARS = 8_000
SCOPES = {"project": "this project", "global": "every project"}
_CANDIDATES = 20


class Draft(msgspec.Struct, kw_only=True):
    text: str
    type: str = "project"
    scope: str = "project"
    name: str = ""
    description: str = ""
    evidence: list[Path] = []

    def check(self) -> None:
        self.text, self.description = printable(self.text), printable(self.description)
        if not self.text.strip():
            raise LetscodeError("Not saved: the note has no text.")
        words = [self.text, self.name, self.description]
        if sum(map(len, words)) > MAX_CHARS:
            raise LetscodeError(f"Not saved: a note holds one fact, in {MAX_CHARS:,} characters.")
        refuse_credentials(*words)

    def twin(self, store: Store) -> Note | None:
        """An existing note that says the same, wherever this one would apply."""
        keys = store.catalog.search(self.text, _CANDIDATES) if store.count else []
        for note in filter(None, map(store.get, keys)):
            said = (note.text, note.body, note.description)
            if note.scope in (self.scope, "global") and any(restates(self.text, s) for s in said):
                return note
        return None

    def save(self, memory: Memory, replacing: Note | None = None) -> Note:
        self.check()
        store, stem = memory.store, slug(self.name)
        header = {
            "name": replacing.header.get("name") if replacing else stem,
            "type": self.type,
            "description": " ".join(self.description.split()),
            "modified": now(),
            "session": memory.ctx.session.id,
            "evidence": cite(self.evidence, self.scope, store),
        }
        if replacing:
            return store.replace(replacing, compose(replacing.header | header, self.text))
        return store.add(self.scope, stem or now(TIME_NAME), compose(header, self.text))


def evidence_left(note: Note, store: Store) -> list[Path]:
    paths = (locate(name, store) for name in cited(note))
    return [path for path in paths if path.is_file()]


def saved_notice(note: Note) -> str:
    return f"Saved a note for {SCOPES[note.scope]} in {note.path}"
