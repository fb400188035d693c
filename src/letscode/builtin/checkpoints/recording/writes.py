"""The files that one tool call writes, and whether what they hold afterwards is its work."""

from letscode.builtin.checkpoints.authorship.timeline import Author
from letscode.builtin.checkpoints.storage.changes import State
from letscode.builtin.checkpoints.storage.snapshot import Identity
from letscode.builtin.checkpoints.storage.store import object_id


class CallWrites:
    """`paths` holds each file, and each folder that has to be made for it."""

    def __init__(self) -> None:
        self.paths: list[bytes] = []
        self.has_failed = False
        self._as_seen: dict[bytes, Identity | None] = {}
        self._contents: dict[bytes, str | None] = {}

    def note_seen(self, path: bytes) -> None:
        self._as_seen[path] = Identity.of(path)

    def note_content(self, path: bytes, data: bytes | None) -> None:
        self._contents[path] = None if data is None else object_id(data)

    def has_changed_unwritten(self, path: bytes) -> bool:
        """Whether a local file has changed since it was seen, before the call's first write."""
        return path not in self._contents and self._as_seen.get(path) != Identity.of(path)

    def author_of(self, path: bytes, state: State | None) -> Author:
        """A formatter may follow a call that succeeds. One that fails may have written nothing."""
        if state and (state.is_folder or state.oid == self._contents.get(path)):
            return Author.RUN
        return Author.UNSURE if self.has_failed else Author.RUN
