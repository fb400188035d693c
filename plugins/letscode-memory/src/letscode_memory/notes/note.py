"""The file format: Markdown, with an optional header."""

import contextlib
import enum
import hashlib
import json
import re
import unicodedata
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from letscode import one_line, printable, read_document, split_header

TYPES = ("feedback", "project", "reference", "user")
ABOUT_THE_USER = ("feedback", "user")
MAX_NOTE_BYTES = 256_000
MAX_EVIDENCE = 20
TIME_NAME = "%Y-%m-%dT%H%M%SZ"
_OWN_FIELD = re.compile(
    r"^(?:(?:session|modified|digest|lesson): [\w:-]+|evidence: .*#[0-9a-f]{12}.*)$", re.M
)
_TIME_IN_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d{6}Z")
_CITATION = re.compile(r"(.*?)(?:#([0-9a-f]{12,64}))?", re.DOTALL)


class Pin(enum.IntEnum):
    """Why a note is sent at the start of a conversation, whatever its subject."""

    NONE = 0
    LESSON = 1
    USER = 2


class Note(msgspec.Struct):
    """A note with a `problem` is listed for the user and never sent to the model."""

    scope: str
    path: Path
    header: dict[str, Any] = {}
    body: str = ""
    date: float = 0
    changed: int = 0
    digest: str = ""
    problem: str = ""

    @property
    def key(self) -> str:
        return f"{self.scope}/{self.path.name}"

    @property
    def name(self) -> str:
        return one_line(self.field("name") or self.path.stem, 100)

    @property
    def type(self) -> str:
        words = re.findall(r"\w+", self.field("type").lower())
        return words[0][:20] if words else ""

    @property
    def description(self) -> str:
        return " ".join(self.field("description").split())

    @property
    def is_about_the_user(self) -> bool:
        return self.type in ABOUT_THE_USER

    @property
    def is_taught(self) -> bool:
        """Whether it is the user's own word. In a note without `by`, the type decides."""
        by = self.field("by").lower()
        return by == "user" if by else self.is_about_the_user

    @property
    def is_lesson(self) -> bool:
        """Whether it was learned from commands."""
        return "lesson" in self.header

    @property
    def pin(self) -> Pin:
        if self.is_about_the_user:
            return Pin.USER
        return Pin.LESSON if self.is_lesson else Pin.NONE

    @property
    def day(self) -> str:
        return datetime.fromtimestamp(self.date, UTC).date().isoformat()

    @property
    def saved_at(self) -> tuple[float, int]:
        """A value that orders notes from old to new, even those of the same second."""
        return self.date, self.changed

    @property
    def evidence(self) -> dict[str, str]:
        """Each file that it rests on with its hash, which a hand-written header may leave out."""
        value = self.header.get("evidence") or []
        if isinstance(value, dict):
            value = [f"{path}#{digest}" for path, digest in value.items()]
        items = value.split(",") if isinstance(value, str) else value
        found = (_CITATION.fullmatch(str(item).strip()) for item in items[:MAX_EVIDENCE])
        return {match[1]: match[2] or "" for match in found if match and match[1]}

    @property
    def text(self) -> str:
        """The description and the body, or the body alone if it repeats the description."""
        if "description" not in self.header or self.description in " ".join(self.body.split()):
            return self.body
        return f"{self.description}\n{self.body}".strip()

    def field(self, key: str) -> str:
        """Return a field of the header as text, which is empty if there is none."""
        value = self.header.get(key, "")
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def read_note(scope: str, path: Path) -> Note:
    """Read a note's file. What is wrong with it becomes the note's `problem`."""
    try:
        changed = path.stat().st_mtime_ns
        text = printable(raw := read_document(path, MAX_NOTE_BYTES))
    except OSError as error:
        return Note(scope, path, problem=(error.strerror or "unreadable").lower())
    header, body = split_header(text)
    date = _date(str(header.get("modified", "")), path.stem) or changed / 1e9
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    note = Note(scope, path, header, body.strip(), date, changed, digest)
    if _is_binary(raw):
        note.problem, note.body = "it is not text", ""
    elif not note.text:
        note.problem = "it is empty"
    elif not path.name.isprintable():
        note.problem = "its file name has unprintable characters"
    elif found := _secret_in(text):
        note.problem = f"it seems to hold {found}; note where the secret lives instead"
    return note


def without_own_fields(text: str) -> str:
    """Remove the ids and hashes that letscode puts in a header, which would pass for secrets."""
    return _OWN_FIELD.sub("", text)


def _secret_in(text: str) -> str | None:
    from letscode_memory.text.credentials import credential_in  # Its patterns are slow to compile.

    return credential_in(without_own_fields(text))


def _is_binary(decoded: str) -> bool:
    """Say whether over a twentieth is control or unassigned characters, allowing for two more."""
    if "\0" not in decoded and (decoded.isascii() or "".join(decoded.split()).isprintable()):
        return False
    odd = sum(unicodedata.category(c) in ("Cc", "Cn", "Co") and not c.isspace() for c in decoded)
    return odd > 0.05 * len(decoded) + 2


def compose(header: dict[str, Any], body: str) -> str:
    """Write a header and a body as the text of a note's file."""
    fields = [f"{key}: {_written(value)}" for key, value in header.items() if value]
    return "\n".join(["---", *fields, "---", body.strip(), ""])


def now(pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.now(UTC).strftime(pattern)


def _written(value: Any) -> str:
    if isinstance(value, str) and value.isprintable() and not value.startswith(tuple("\"'[{|>")):
        return value
    return json.dumps(value, ensure_ascii=False)


def _date(modified: str, stem: str) -> float | None:
    """Take the date from the header, or else from a file name that is a time."""
    named = _TIME_IN_NAME.match(stem)
    for written in filter(None, (modified, named and named[0])):
        with contextlib.suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(written)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            if 1970 < moment.year < 9999:
                return moment.timestamp()
    return None
