"""A note that is not yet saved. Every new note passes through here, whoever it comes from."""

from pathlib import Path

import msgspec

from letscode import LetscodeError, printable
from letscode_memory.notes.evidence import cite, locate
from letscode_memory.notes.note import TIME_NAME, Note, compose, now
from letscode_memory.notes.replaced import keep_copy, retire
from letscode_memory.notes.search import close_to
from letscode_memory.notes.store import Store, slug
from letscode_memory.state import Memory
from letscode_memory.text.credentials import refuse_credentials
from letscode_memory.text.likeness import restates

MAX_CHARS = 8_000
SCOPES = {"project": "this project", "global": "every project"}


class Draft(msgspec.Struct, kw_only=True):
    text: str
    type: str = "project"
    scope: str = "project"
    name: str = ""
    description: str = ""
    evidence: list[Path] = []

    def check(self) -> None:
        """Clean the text, and refuse one that is empty, too long or holds a secret."""
        self.text, self.description = printable(self.text), printable(self.description)
        if not self.text.strip():
            raise LetscodeError("Not saved: the note has no text.")
        words = [self.text, self.name, self.description]
        if sum(map(len, words)) > MAX_CHARS:
            raise LetscodeError(f"Not saved: a note holds one fact, in {MAX_CHARS:,} characters.")
        refuse_credentials(*words)

    def twin(self, store: Store) -> Note | None:
        """Find an existing note that says the same, wherever this one would apply."""
        for note in close_to(self.text, store):
            said = (note.text, note.body, note.description)
            if note.scope in (self.scope, "global") and any(restates(self.text, s) for s in said):
                return note
        return None

    def closest(self, store: Store) -> Note | None:
        """Find the existing note that this one is most likely to correct."""
        return next(iter(close_to(self.text, store)), None)

    def save(self, memory: Memory, replacing: Note | None = None) -> Note:
        """Write the note. With `replacing`, it takes that file, and the old text is kept aside."""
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
            if not restates(self.text, replacing.text):
                keep_copy(replacing, store)
            return store.replace(replacing, compose(replacing.header | header, self.text))
        return store.add(self.scope, stem or now(TIME_NAME), compose(header, self.text))


def comparison(old: Note, text: str) -> str:
    return f"Old ({old.name}, for {SCOPES[old.scope]}): {old.text}\nNew: {text}"


async def settle(new: Note, old: Note, memory: Memory, *, ask: bool) -> str:
    """Let the user replace `old` by a note that is close to it. Returns what to tell them."""
    if ask:
        question = "The new note is close to an older one. Replace the older one?"
        options = {"r": "replace it", "k": "keep both"}
        if await memory.ctx.ui.select(question, options, detail=comparison(old, new.text)) != "r":
            return "Kept both."
        return replaced_notice(retire(old, memory.store))
    return (
        f"It is close to an older note, and both are kept.\n{comparison(old, new.text)}\n"
        f"If the old one no longer holds: /memory retire {old.key[:-3]}"
    )


def replaced_notice(name: str) -> str:
    return f"The old note is no longer sent. To bring it back: /memory restore {name}"


def evidence_left(note: Note, store: Store) -> list[Path]:
    """List the files that a note rests on and that still exist."""
    paths = (locate(name, store) for name in note.evidence)
    return [path for path in paths if path.is_file()]


def saved_notice(note: Note) -> str:
    return f"Saved a note for {SCOPES[note.scope]} in {note.path}"
