"""Reading and writing letscode's own files: config, skills, notes, caches."""

import contextlib
import errno
import functools
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from letscode.util.charsets import decode_text, decode_unicode

MAX_DOCUMENT_BYTES = 4 << 20


def user_folder() -> Path:
    """`~/.letscode`, which may not exist yet."""
    return _user_folder_in(os.path.expanduser("~"))


@functools.lru_cache(maxsize=1)  # Every turn asks several times, and paths are slow to make.
def _user_folder_in(home: str) -> Path:
    return Path(home, ".letscode").expanduser()


def holds_home(folder: Path) -> bool:
    """Whether a resolved folder is so wide that the whole home folder lies in it."""
    return Path(os.path.realpath(Path.home())).is_relative_to(folder)


def folders_up_to(folder: Path, top: Path) -> list[Path]:
    """List `folder` and those above it, the nearest first, as far as `top`."""
    return [folder, *(above for above in folder.parents if above.is_relative_to(top))]


def as_prefixes(places: Iterable[Path | str]) -> tuple[str, ...]:
    """Prepare for `f"{path}/".startswith(...)`, which says whether a path is in one of them."""
    return tuple(str(place).rstrip("/") + "/" for place in places)


def folder_key(folder: Path) -> str:
    """Twelve hex digits that stand for a folder in the name of what is stored about it."""
    import hashlib

    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12]


def read_document(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    """The text of a regular file in any encoding. Raises `OSError`, for size or type too."""
    return decode_text(read_regular_file(path, limit))


def read_unicode(path: Path) -> str:
    """The text of a TOML or JSON file, or of one that letscode stored. Raises `OSError`."""
    try:
        return decode_unicode(read_regular_file(path, MAX_DOCUMENT_BYTES))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"Line {line} is not {error.encoding.upper()}; save the file as UTF-8"
        raise OSError(errno.EILSEQ, problem, str(path)) from None


def read_regular_file(path: Path, limit: int) -> bytes:
    """The bytes of a file. Raises `OSError` for one over `limit`, and for a pipe or a device."""
    # Without O_NONBLOCK, opening a FIFO would hang.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        if status.st_size > limit:
            raise OSError(errno.EFBIG, f"Larger than the limit of {limit:,} bytes", str(path))
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(limit)
    finally:
        os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    """Create `folder` and its missing parents, each for the user alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_atomically(
    path: Path, data: str | bytes, *, mode: int = 0o600, durable: bool = True
) -> None:
    """Replace a file all at once, through any symlink. `mode` is for a file that is new.

    Without `durable` it does not wait for the disk, so a power cut may lose the content.
    """
    path = Path(os.path.realpath(path))
    make_private_folder(path.parent)
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(path.stat().st_mode)
    with replacing_file(path, durable=durable) as draft:
        draft.write(data.encode(errors="replace") if isinstance(data, str) else data)
        draft.flush()  # A later write would clear a set-user-ID bit.
        os.fchmod(draft.fileno(), mode)


@contextlib.contextmanager
def replacing_file(path: Path, *, mode: int = 0o600, durable: bool = True) -> Iterator[BinaryIO]:
    """An empty draft that takes the place of `path` if the block ends without an error.

    For content that comes in pieces, or that needs an owner. A symlink at `path` is replaced, not
    followed. The draft is created with `mode`, less the umask.
    """
    draft = path.with_name(_draft_name(path, os.urandom(4).hex()))
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Clear up after a replacement of `path` whose process was killed."""
    for draft in path.parent.glob(_draft_name(path, "*")):
        draft.unlink(missing_ok=True)


def _draft_name(path: Path, unique: str) -> str:
    return f".letscode-{zlib.crc32(os.fsencode(path.name)):08x}{unique}.tmp"
