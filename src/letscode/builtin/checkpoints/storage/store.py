"""A private git object store for one working directory, and the records kept beside it."""

import asyncio
import contextlib
import hashlib
import os
import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from letscode import (
    FileLock,
    GitError,
    LetscodeError,
    folder_key,
    make_private_folder,
    one_line,
    replacing_file,
)
from letscode.workspace.git import finish_git, start_git

T = TypeVar("T")
_LOCK_SECONDS = 60
_CONFIG = b"""\
[core]
    repositoryformatversion = 0
    splitIndex = true
    protectHFS = false
    protectNTFS = false
    looseCompression = 1
[splitIndex]
    sharedIndexExpire = now
[pack]
    compression = 1
"""
_NO_OTHER_CONFIG = {
    "HOME": os.devnull,  # Older versions of git know no GIT_CONFIG_GLOBAL.
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}
# This file outranks every .gitattributes, so content is stored and compared as it is.
_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding !eol !diff\n"
_ALWAYS_IGNORED = b"__pycache__/\nnode_modules/\n.venv/\n.*.sw[a-p]\n.#*\n"


class Limits(msgspec.Struct, frozen=True):
    """The `[checkpoints]` table."""

    max_file_mb: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 20
    max_files: Annotated[int, msgspec.Meta(gt=0)] = 200_000
    max_total_mb: Annotated[float, msgspec.Meta(gt=0)] = 1_000
    max_ignored_mb: Annotated[float, msgspec.Meta(ge=0)] = 100
    max_ignored_files: Annotated[int, msgspec.Meta(ge=0)] = 2_000
    keep_days: Annotated[float, msgspec.Meta(gt=0)] = 30

    @property
    def max_file_bytes(self) -> int:
        return int(self.max_file_mb * 1e6)


def object_id(content: bytes, kind: bytes = b"blob") -> str:
    return hashlib.sha1(_framed(content, kind), usedforsecurity=False).hexdigest()


def _framed(content: bytes, kind: bytes) -> bytes:
    return b"%s %d\0%s" % (kind, len(content), content)


def fields_of(output: bytes) -> list[bytes]:
    """The items in what git prints with `-z`."""
    return output.split(b"\0")[:-1]


class Store:
    """The methods block, so call them on a thread. Hold the lock for anything that writes."""

    def __init__(self, folder: Path, root: bytes, limits: Limits) -> None:
        self.folder, self.root, self.limits = folder, root, limits
        # The root may be on another machine, or gone.
        self._work_tree = Path(os.fsdecode(root)) if os.path.isdir(root) else folder
        self._lock_descriptors: tuple[int, ...] = ()

    def for_root(self, root: bytes) -> "Store":
        """The store that holds the snapshots of the project, or of a folder added to it."""
        if root == self.root:
            return self
        return Store(self.folder / "added" / folder_key(Path(os.fsdecode(root))), root, self.limits)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.folder / "lock")
        if not lock.acquire(_LOCK_SECONDS):
            raise LetscodeError(f"another letscode is still using {self.folder}")
        with lock:
            os.utime(lock.fileno())  # Its age tells `prune` when this store was last used.
            if not (self.folder / "HEAD").exists():
                self._create()
            # Children inherit the lock, so a git that outlives a killed letscode still holds it.
            self._lock_descriptors = (lock.fileno(),)
            try:
                yield
            finally:
                self._lock_descriptors = ()

    async def with_lock(self, job: Callable[[], T]) -> T:
        """Do `job` on a thread, with the store locked."""

        def locked_job() -> T:
            with self.locked():
                return job()

        return await asyncio.to_thread(locked_job)

    def _create(self) -> None:
        for name in ("objects", "refs/kept", "info", "runs"):
            make_private_folder(self.folder / name)
        # Where case is ignored, a file renamed from `a` to `A` must not look like a new one.
        ignores_case = (self.folder / "OBJECTS").exists()
        self.write("config", _CONFIG + b"[core]\n    ignoreCase = %d\n" % ignores_case)
        self.write("info/attributes", _ATTRIBUTES)
        self.write("info/exclude", _ALWAYS_IGNORED)
        self.write("HEAD", b"ref: refs/heads/unused\n")

    def start_git(self, *arguments: str | bytes, **variables: str) -> "subprocess.Popen[bytes]":
        variables = _NO_OTHER_CONFIG | {"GIT_DIR": str(self.folder)} | variables
        return start_git(
            self._work_tree, *arguments, variables=variables, pass_fds=self._lock_descriptors
        )

    def git(self, *arguments: str | bytes, feed: bytes = b"", allowed_exit: int = 0) -> bytes:
        return self.output_of(self.start_git(*arguments), feed, allowed_exit)

    def output_of(
        self, git: "subprocess.Popen[bytes]", feed: bytes = b"", allowed_exit: int = 0
    ) -> bytes:
        try:
            return finish_git(git, feed, allowed_exit=allowed_exit)
        except GitError as error:
            raise GitError(f"git failed in {self.folder}: {one_line(str(error), 300)}") from None

    def put(self, content: bytes, kind: bytes = b"blob") -> str:
        oid = object_id(content, kind)
        (self.folder / "objects" / oid[:2]).mkdir(exist_ok=True)
        self.write(f"objects/{oid[:2]}/{oid[2:]}", zlib.compress(_framed(content, kind), 1))
        return oid

    def copy_from(self, other: "Store", oids: set[str]) -> None:
        if oids and other.folder != self.folder:
            with other.reader() as read:
                for oid in oids:
                    self.keep(self.put(read(oid)))

    def keep(self, oid: str) -> str:
        """Protect an object from pruning for `keep_days` from now."""
        if self.is_kept(oid):
            os.utime(self.folder / "refs/kept" / oid)
        else:
            self.write(f"refs/kept/{oid}", oid.encode() + b"\n")
        return oid

    def is_kept(self, oid: str) -> bool:
        return (self.folder / "refs/kept" / oid).exists()

    @contextlib.contextmanager
    def reader(self) -> Iterator[Callable[[str], bytes]]:
        """A function from an object's id to its content."""
        with self.start_git("cat-file", "--batch") as git:

            def read(oid: str) -> bytes:
                assert git.stdin and git.stdout
                git.stdin.write(oid.encode() + b"\n")
                git.stdin.flush()
                header = git.stdout.readline().split()
                content = git.stdout.read(int(header[2]) + 1)[:-1] if len(header) == 3 else None
                if content is None or object_id(content) != oid:
                    raise LetscodeError(f"the copy in {self.folder} is missing or damaged")
                return content

            yield read

    def read(self, oid: str) -> bytes:
        with self.reader() as read:
            return read(oid)

    def write(self, name: str, content: bytes) -> None:
        # Waiting for the disk would cost more than the checkpoint.
        with replacing_file(self.folder / name, durable=False) as draft:
            draft.write(content)

    def save(self, name: str, value: object) -> None:
        self.write(name, msgspec.msgpack.encode(value))

    def load(self, name: str, shape: type[T]) -> T | None:
        try:
            return msgspec.msgpack.decode((self.folder / name).read_bytes(), type=shape)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
