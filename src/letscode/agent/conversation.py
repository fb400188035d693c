"""The `Session` that an agent holds: one open tree, and the ways to exchange it for another."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from letscode.core.context import EndReason, Entry, SessionInfo
from letscode.core.errors import LetscodeError
from letscode.core.events import ChangeReason, SessionChange
from letscode.core.message_checks import check_inside
from letscode.core.messages import AssistantMessage, Message, UserMessage
from letscode.session.file import SessionFile
from letscode.session.format import Parsed, bookmark, encode, read
from letscode.session.store import SessionStore, name_of, new_session_id, set_name
from letscode.session.tree import Tree
from letscode.util.text import some_of


class Conversation:
    """The `Session`. It calls `leaving` before it drops a conversation, and `changed` after."""

    def __init__(
        self,
        store: SessionStore,
        *,
        saving: bool,
        mask: Callable[[Message], None],
        warn: Callable[[str], None],
        leaving: Callable[[EndReason], Awaitable[None]],
        changed: Callable[[SessionChange], Awaitable[None]],
    ) -> None:
        self._store, self._saving, self._warn = store, saving, warn
        self._mask, self._leaving, self._changed = mask, leaving, changed
        self._file: SessionFile | None = None
        self.name: str | None = None
        self._begin(Tree())

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    @property
    def messages(self) -> Sequence[Message]:
        return self._tree.messages

    @property
    def entries(self) -> Mapping[str, Entry]:
        return self._tree.entries

    def branch(self, entry_id: str | None) -> list[Message]:
        self._require(entry_id)
        return self._tree.branch(entry_id)

    def numbered(self) -> list[Message]:
        messages = (entry.message for entry in self.entries.values())
        return [m for m in messages if isinstance(m, UserMessage | AssistantMessage)]

    def append(self, message: Message) -> None:
        if message.id in self.entries:
            raise LetscodeError(f"Message {message.id} is in the session already; make a new one.")
        check_inside(message)
        self._mask(message)
        line = encode(Entry(self._tree.leaf, message))
        self._tree.append(message)
        self._write(line)

    def rename(self, name: str) -> None:
        if self._file:
            set_name(self._file.path, name)
        self.name = name

    def saved(self) -> list[SessionInfo]:
        return self._store.saved()

    async def move(self, entry_id: str | None) -> None:
        self._require(entry_id)
        await self._change("move", None, lambda: self._go_to(entry_id))

    async def reset(self) -> None:
        await self._change("reset", "reset", lambda: self._go_to(None))

    async def new(self, messages: Sequence[Message] = ()) -> None:
        tree = Tree()
        for message in messages:
            check_inside(message)
            self._mask(message)
            tree.append(message)
        await self._change("switch" if messages else "new", "reset", lambda: self._begin(tree))

    async def fork(self, entry_id: str | None = None) -> None:
        copy = Tree()
        for message in self.branch(entry_id or self._tree.leaf):
            copy.append(message)
        await self._change("fork", "switch", lambda: self._begin(copy))

    async def clone(self) -> None:
        await self._change("fork", "switch", lambda: self._begin(self._tree))

    async def switch(self, session_id: str) -> None:
        path = self._store.find(session_id)
        if path.stem == self.id:
            return
        file, parsed = self._load(path)  # First, so that a refusal leaves this session as it is.
        try:
            await self._change("switch", "switch", lambda: self._adopt(file, parsed))
        finally:
            if self._file is not file:
                file.close()

    def open(self, session_id: str | None) -> None:
        """At launch: open the given session, or the most recently used one if there is any."""
        if session_id is not None:
            self._adopt(*self._load(self._store.find(session_id)))
        elif latest := self._store.latest():
            self._adopt(*self._load(latest))
        else:
            self._warn(self._nothing_to_continue())

    def _nothing_to_continue(self) -> str:
        text = "This folder has no session to continue, so a new one is starting."
        for info in self._store.saved(limit=1):
            text += (
                f' The project\'s latest is "{info.title}", begun in {info.folder}. '
                f"To continue that: letscode --session {info.id}"
            )
        return text

    def sync(self) -> None:
        if self._file:
            self._file.sync()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _require(self, entry_id: str | None) -> None:
        if entry_id is not None and entry_id not in self.entries:
            raise LetscodeError(f"This session has no entry {entry_id!r}. /tree lists them.")

    async def _change(
        self, reason: ChangeReason, end: EndReason | None, act: Callable[[], None]
    ) -> None:
        if end:
            await self._leaving(end)
        left = list(self.messages)
        act()
        await self._changed(SessionChange(reason, left))

    def _write(self, data: bytes) -> None:
        if self._file and self.entries:
            self._file.append(data)
            self._store.note_origin()

    def _go_to(self, entry_id: str | None) -> None:
        self._tree.move(entry_id)
        self._write(bookmark(entry_id))

    def _begin(self, tree: Tree) -> None:
        """Make `tree` the content of a new session."""
        self.close()
        self.id, self._tree = new_session_id(), tree
        self.name = None
        self._file = SessionFile(self._store.path(self.id), self._warn) if self._saving else None
        self._write(b"".join(map(encode, tree.entries.values())))
        if tree.leaf != next(reversed(tree.entries), None):
            self._write(bookmark(tree.leaf))

    def _load(self, path: Path) -> tuple[SessionFile, Parsed]:
        file = SessionFile(path, self._warn)
        try:
            file.claim()
            return file, read(path)
        except BaseException:
            file.close()
            raise

    def _adopt(self, file: SessionFile, parsed: Parsed) -> None:
        """Go on in a file that was read, or in a copy if it is not to be written."""
        if parsed.utf8 and self._saving:
            self.close()
            self.id, self._file, self._tree = file.path.stem, file, parsed.tree
            self.name = name_of(file.path)
            if notice := self._store.bring_here(file.path):
                self._warn(notice)
        else:
            file.close()
            self._begin(parsed.tree)
            if not parsed.utf8:
                self._warn(f"{file.path} is not UTF-8, so the conversation goes on in a copy.")
        if fresh := parsed.damaged[parsed.reported :]:
            lines = some_of([str(number) for number in fresh], 1)
            self._warn(f"Skipped damaged line {lines} of {file.path}; going on with the rest.")
            self._write(bookmark(self._tree.leaf, damage_reported=True))
