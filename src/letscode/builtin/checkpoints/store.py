"""A private git object store for one working directory, and the records kept beside it."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from letscode import (
    Context,
    FileLock,
    LetscodeError,
    folder_key,
    git_variables,
    make_private_folder,
    replacing_file,
    user_folder,
)

T = TypeVar("T")
_DAY = 86_400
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
# This file outranks every .gitattributes, so content is stored and compared as it is.
_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding !eol !diff\n"
_ALWAYS_IGNORED = b"__pycache__/\nnode_modules/\n.venv/\n"


class GitError(LetscodeError):
    pass


class Limits(msgspec.Struct, frozen=True):
    """The `[checkpoints]` table."""

    max_file_mb: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 20
    max_files: Annotated[int, msgspec.Meta(gt=0)] = 200_000
    max_total_mb: Annotated[float, msgspec.Meta(gt=0)] = 1_000
    keep_days: Annotated[float, msgspec.Meta(gt=0)] = 30

    @property
    def max_file_bytes(self) -> int:
        return int(self.max_file_mb * 1e6)


def object_id(content: bytes, kind: bytes = b"blob") -> str:
    return hashlib.sha1(_framed(content, kind), usedforsecurity=False).hexdigest()


def _framed(content: bytes, kind: bytes) -> bytes:
    return b"%s %d\0%s" % (kind, len(content), content)


def _git_environment(root: Path) -> dict[str, str]:
    """No settings but the store's have a say."""
    return git_variables(root) | {
        "HOME": os.devnull,  # Older versions of git know no GIT_CONFIG_GLOBAL.
        "XDG_CONFIG_HOME": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "LC_ALL": "C",
    }


class Store:
    """Every method blocks; call it on a thread. Whatever writes must hold `locked`."""

    def __init__(self, ctx: Context) -> None:
        self.folder = user_folder() / "checkpoints" / folder_key(ctx.cwd)
        root = ctx.settings.project_root.resolve()
        self.root = os.fsencode(root)
        self._environment = _git_environment(root) | {"GIT_DIR": str(self.folder)}
        self.limits = ctx.settings.table("checkpoints", Limits)
        self._lock: tuple[int, ...] = ()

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
            self._lock = (lock.fileno(),)
            try:
                yield
            finally:
                self._lock = ()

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
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self.root,
                env=self._environment | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=self._lock,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            if error.filename == "git":
                raise LetscodeError("git is not installed") from None
            raise

    def git(self, *arguments: str | bytes, feed: bytes = b"", fine: int = 0) -> bytes:
        return self.output_of(self.start_git(*arguments), feed, fine)

    def output_of(self, git: "subprocess.Popen[bytes]", feed: bytes = b"", fine: int = 0) -> bytes:
        output, complaint = git.communicate(feed)
        if git.returncode not in (0, fine):
            cause = " ".join(complaint.decode(errors="replace").split())[:300]
            raise GitError(f"git failed in {self.folder}: {cause or git.returncode}")
        return output

    def put(self, content: bytes, kind: bytes = b"blob") -> str:
        oid = object_id(content, kind)
        (self.folder / "objects" / oid[:2]).mkdir(exist_ok=True)
        self.write(f"objects/{oid[:2]}/{oid[2:]}", zlib.compress(_framed(content, kind), 1))
        return oid

    def keep(self, oid: str) -> str:
        """Protect an object from pruning for `keep_days` from now."""
        self.write(f"refs/kept/{oid}", oid.encode() + b"\n")
        return oid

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

    def prune(self) -> None:
        """Once a day, drop old checkpoints, and the stores of folders no longer worked in."""
        stamp = self.folder / "pruned"
        if stamp.exists() and not _older(stamp, 1):
            return
        stamp.touch()
        days = self.limits.keep_days
        for path in [*self.folder.glob("runs/*"), *self.folder.glob("replaced/*")]:
            if _older(path, days):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        # A day longer, since a record is written after the objects that it names.
        if expired := [ref for ref in self.folder.glob("refs/kept/*") if _older(ref, days + 1)]:
            for ref in expired:
                ref.unlink()
            self.git("repack", "-a", "-d", "-q", "-n", "--window=0")
            self.git("prune", "--expire=now")
        for lock in self.folder.parent.glob("*/lock"):
            # This project's config has no say over how long another's are kept.
            used = self.load(f"../{lock.parent.name}/keep-days", float) or Limits().keep_days
            if _older(lock, used + 1):
                shutil.rmtree(lock.parent, ignore_errors=True)
        self.save("keep-days", days)


def _older(path: Path, days: float) -> bool:
    return path.lstat().st_mtime < time.time() - days * _DAY
