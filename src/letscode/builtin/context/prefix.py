"""Noticing when a request does not extend the one before it, across launches too."""

import contextlib
import zlib
from pathlib import Path

import msgspec

from letscode import (
    Request,
    Session,
    estimate_tokens,
    from_json,
    to_json,
    user_folder,
    write_atomically,
)


class Piece(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A tool, a section or a message. `label` is its row in `/context`."""

    label: str
    checksum: int
    tokens: int


class Outline(msgspec.Struct):
    """A request without its text, and the last break of the prefix up to that request."""

    model: str
    tools: list[Piece]
    sections: list[Piece]
    messages: list[Piece]
    cause: str = ""
    cost: int = 0


def outline_of(request: Request) -> Outline:
    """Measure each tool, section and message of a request."""

    def piece(label: str, content: object, tokens: int) -> Piece:
        return Piece(label, zlib.crc32(to_json(content)), tokens)

    tools = [
        piece("skills" if tool.name.startswith("skill_") else "tools", tool, estimate_tokens(tool))
        for tool in request.tools
    ]
    sections = [piece(s.label, s.text, estimate_tokens(s.text)) for s in request.sections]
    messages = [
        piece(m.kind or "conversation", (m.role, m.content, m.tool_calls), estimate_tokens(m))
        for m in request.messages
    ]
    return Outline(request.model.name, tools, sections, messages)


class PrefixWatch:
    """Follows one conversation's requests, and measures one only when that tells something."""

    def __init__(self) -> None:
        self._file: Path | None = None
        self._outline: Outline | None = None
        self._request: Request | None = None
        """The newest of this launch. It extends the one in `_outline`, if there is one."""

    @property
    def last(self) -> Outline | None:
        """The newest request, perhaps of an earlier launch."""
        if self._request is None:
            return self._outline
        outline = outline_of(self._request)
        if self._outline:
            outline.cause, outline.cost = self._outline.cause, self._outline.cost
        return outline

    def open(self, session: Session) -> None:
        self._file = user_folder() / "cache/context" / session.id if session.path else None
        self._outline = self._request = None
        if self._file and session.messages:
            with contextlib.suppress(OSError, ValueError):
                self._outline = msgspec.convert(from_json(self._file.read_bytes()), Outline)

    def see(self, request: Request) -> None:
        if not (self._request and _extends(request, self._request)) and (old := self.last):
            self._outline = new = outline_of(request)
            new.cause, new.cost = _break_between(old, new) or (old.cause, old.cost)
        self._request = request

    def save(self) -> None:
        if self._file and (last := self.last):
            with contextlib.suppress(OSError):  # It is only a cache.
                write_atomically(self._file, to_json(last), durable=False)


def _extends(new: Request, old: Request) -> bool:
    same_start = new.tools == old.tools and new.sections == old.sections
    goes_on = new.messages[: len(old.messages)] == old.messages
    return new.model.name == old.model.name and same_start and goes_on


def _break_between(old: Outline, new: Outline) -> tuple[str, int] | None:
    """Say why `new` does not extend `old`, and how many tokens the cache could have spared."""
    before, after = ([*side.tools, *side.sections, *side.messages] for side in (old, new))
    pairs = enumerate(zip(before, after, strict=False))
    shared = next((place for place, (a, b) in pairs if a != b), min(len(before), len(after)))
    if old.model != new.model:
        cause, shared = f"the model changed to {new.model}", 0
    elif shared == len(before):
        return None
    elif old.tools != new.tools:
        cause = "the tools changed"
    elif old.sections != new.sections:
        cause = _changed_sections(old.sections, new.sections)
    elif any(piece.label == "compaction" and piece not in before for piece in after[shared:]):
        cause = "compaction"
    else:
        differing = [*after[shared : shared + 1], before[shared]]
        labels = (piece.label for piece in differing if piece.label != "conversation")
        cause = f"{next(labels, 'the conversation')} changed"
    # What either request has beyond the other's length was never going to come from the cache.
    cost = min(sum(piece.tokens for piece in side[shared:]) for side in (before, after))
    return (cause, cost) if cost else None


def _changed_sections(old: list[Piece], new: list[Piece]) -> str:
    was, now = ([piece.label for piece in side] for side in (old, new))
    fresh = (piece.label for piece in new if piece not in old)
    changes = [f"{label} {'changed' if label in was else 'was added'}" for label in fresh]
    changes += [f"{label} was removed" for label in was if label not in now]
    return ", ".join(changes) or "the system prompt changed"
