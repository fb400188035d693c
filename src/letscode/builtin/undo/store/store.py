"""The private folder that holds the journals and the copies for one working directory."""

import contextlib
import errno
import fcntl
import filecmp
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, BinaryIO

from msgspec import Meta, Struct

from letscode import Context, LetscodeError, folder_key, if_we_die, make_private_folder, user_folder
from letscode.builtin.undo.store.paths import as_line
from letscode.builtin.undo.store.states import Sight, State, content_id
from letscode.util.text import some_of

_SPARE_BYTES = 200_000_000
_FICLONE = 0x40049409


class Limits(Struct, frozen=True):
    """The `[checkpoints]` table. All but `keep_days` bound the copy that a comparison needs."""

    max_file_mb: Annotated[float, Meta(gt=0, le=1e6)] = 200
    max_files: Annotated[int, Meta(gt=0)] = 200_000
    max_total_mb: Annotated[float, Meta(gt=0)] = 1_000
    max_ignored_mb: Annotated[float, Meta(ge=0)] | None = None
    max_ignored_files: Annotated[int, Meta(ge=0)] | None = None
    keep_days: Annotated[float, Meta(gt=0)] = 30


class Store:
    """Keeps copies, and blocks. Each appears whole or not at all, so processes need no lock."""

    def __init__(self, folder: Path, root: bytes, limits: Limits) -> None:
        self.folder, self.root, self.limits = folder, root, limits
        self._copies = os.fsencode(folder / "copies")

    def open(self) -> None:
        """Make the folder if need be, and note that it is in use."""
        for name in ("copies", "journals"):
            make_private_folder(self.folder / name)
        (self.folder / "lock").touch()

    def journal_of(self, entry_id: str) -> Path:
        return self.folder / "journals" / re.sub(r"\W", "_", entry_id)

    def label(self, path: bytes) -> str:
        """Show a path as one safe line, relative to the project if it is inside."""
        return as_line(path.removeprefix(self.root + b"/"))

    def listing(self, paths: Iterable[bytes], limit: int = 20, separator: str = ", ") -> str:
        return some_of([self.label(path) for path in sorted(paths)], limit, separator)

    def copy_of(self, state: State) -> bytes:
        return self._copies + b"/" + state.id.encode()

    def has(self, state: State | None) -> bool:
        """Say whether `state` can be brought about. Only a file needs a copy for that."""
        return state is None or state.is_folder or os.path.exists(self.copy_of(state))

    def same(self, one: State | None, other: State | None) -> bool:
        """Say whether two states are alike. Bulky files may be so in spite of their ids."""
        if one == other or not (one and other):
            return one == other
        if one.mode != other.mode or not (one.is_bulky or other.is_bulky):
            return False
        try:
            return filecmp.cmp(self.copy_of(one), self.copy_of(other), shallow=False)
        except OSError:
            return False

    def recognised(self, path: bytes, now: State | None, *known: State | None) -> State | None:
        """Give `now` the id of a known state with the same content, as a restored copy has."""
        if not (now and now.is_bulky) or any(state and state.id == now.id for state in known):
            return now
        for state in known:
            with contextlib.suppress(OSError):
                if state and state.id and filecmp.cmp(path, self.copy_of(state), shallow=False):
                    return State(now.mode, state.id)
        return now

    def read(self, state: State) -> bytes:
        with contextlib.suppress(FileNotFoundError), open(self.copy_of(state), "rb") as file:
            content = file.read()
            if state.is_bulky or content_id(content) == state.id:
                return content
        raise LetscodeError(f"the copy in {self.folder} is missing or damaged")

    def write_to(self, file: BinaryIO, state: State) -> None:
        if state.is_bulky:
            with open(self.copy_of(state), "rb") as copy:
                shutil.copyfileobj(copy, file)
        else:
            file.write(self.read(state))

    def put(self, sight: Sight, *, use_reserve: bool = False) -> None:
        """Store the content that was read, if any. Raises `OSError`.

        An undo may use the room that a run must leave free, since the run may have filled the disk.
        """
        state, content, _ = sight
        if state is None or content is None:
            return
        copy = self.copy_of(state)
        with contextlib.suppress(FileNotFoundError):
            if os.stat(copy).st_size == len(content):
                os.utime(copy)  # What was used of late is not pruned.
                return
        if not use_reserve:
            self.require_room(len(content))
        with replacing(copy) as draft, open(draft, "xb") as file:
            file.write(content)

    def copy(self, path: bytes, state: State) -> None:
        """Keep a bulky file that is about to be written to. Raises `OSError`."""
        if self.has(state) and not self._is_linked(path, state):
            return
        with replacing(self.copy_of(state)) as draft:
            if not _clone(path, draft):
                self.require_room(os.stat(path).st_size)
                shutil.copyfile(path, draft)

    def clone(self, path: bytes, state: State) -> None:
        """Keep a bulky file in a copy that takes no room until one is changed. Raises `OSError`."""
        self.require_room(os.stat(path).st_size)
        with replacing(self.copy_of(state)) as draft:
            if not _clone(path, draft):
                raise OSError(errno.ENOTSUP, "the file system cannot clone")

    def link(self, path: bytes, state: State) -> None:
        """Keep a bulky file under a second name, which costs nothing. Raises `OSError`."""
        with contextlib.suppress(FileExistsError):
            os.link(path, self.copy_of(state))

    def link_or_copy(self, path: bytes, sight: Sight) -> None:
        """Keep a bulky file that is about to lose this name. Raises `OSError`."""
        assert sight.state
        # Through another name, the file could still be written to.
        first, second = (self.copy, self.link) if sight.inode else (self.link, self.copy)
        try:
            first(path, sight.state)
        except OSError:
            second(path, sight.state)

    def release(self, path: bytes, state: State) -> None:
        """Drop the link to a file that is still at `path`, or is there again."""
        if self._is_linked(path, state):
            self.drop(state)

    def drop(self, state: State) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.copy_of(state))

    def require_room(self, size: int) -> None:
        """Raise `OSError` unless the disk would still have room for the session and other work."""
        disk = shutil.disk_usage(self.folder)
        if disk.free - size < max(size, min(_SPARE_BYTES, disk.total // 2)):
            raise OSError(errno.ENOSPC, f"the disk of {self.folder.parent} is too full")

    def _is_linked(self, path: bytes, state: State) -> bool:
        try:
            return state.is_bulky and os.path.samestat(os.lstat(path), os.stat(self.copy_of(state)))
        except OSError:
            return False


@contextlib.contextmanager
def replacing(path: bytes) -> Iterator[bytes]:
    """Give a free name for a file or a link, which then takes the place of `path` all at once."""
    draft = b"%s/.letscode-%s.tmp" % (os.path.dirname(path), os.urandom(8).hex().encode())
    try:
        yield draft
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def _clone(source: bytes, target: bytes) -> bool:
    """Make a copy that shares its blocks with the original, where the file system can."""
    try:
        if sys.platform == "darwin":
            from letscode.workspace.sandbox.kernel import call

            call("clonefile", source, target, 0)
        else:
            with open(source, "rb") as old, open(target, "xb") as new:
                fcntl.ioctl(new, _FICLONE, old.fileno())
    except OSError:
        return False
    return True


class UnsavedStore:
    """The folder of an agent that saves no session. It lasts as long as the agent."""

    def __init__(self) -> None:
        self.folder = stores_folder() / f"unsaved-{os.urandom(6).hex()}"
        self._dismiss: Callable[[bool], None] | None = None

    def remove_if_killed(self) -> None:
        script = '[ -e "$0/replaced" ] || rm -rf "$0"'
        self._dismiss = self._dismiss or if_we_die(script, str(self.folder))

    def remove(self) -> None:
        """Remove it, but for the user's own versions, since the user was told where they are."""
        if self._dismiss:
            self._dismiss(False)
        parts = [self.folder / "copies", self.folder / "journals"]
        for folder in parts if (self.folder / "replaced").exists() else [self.folder]:
            shutil.rmtree(folder, ignore_errors=True)


def stores_folder() -> Path:
    return user_folder() / "checkpoints"


def store_of(ctx: Context) -> Store:
    saved = stores_folder() / folder_key(ctx.cwd)
    return Store(
        saved if ctx.session.path else ctx.state(UnsavedStore).folder,
        os.fsencode(ctx.env.resolve(str(ctx.settings.project_root))),
        ctx.settings.table("checkpoints", Limits),
    )
