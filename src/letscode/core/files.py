"""Reading and writing letscode's own files: config, skills, notes, caches."""

import contextlib
import errno
import os
import stat
from pathlib import Path

from letscode.core.decoding import decode_text

MAX_DOCUMENT_BYTES = 4 << 20


def user_folder() -> Path:
    return Path.home() / ".letscode"


def folder_key(folder: Path) -> str:
    """Twelve hex digits that stand for a folder in the name of what is stored about it."""
    import hashlib

    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12]


def read_document(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    """The text of a regular file in any encoding. Raises `OSError`, for size or type too."""
    # Without O_NONBLOCK, opening a FIFO would hang.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        if status.st_size > limit:
            raise OSError(errno.EFBIG, f"Larger than the limit of {limit:,} bytes", str(path))
        with open(descriptor, "rb", closefd=False) as file:
            return decode_text(file.read(limit))
    finally:
        os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    """Create `folder` and its missing parents, each for the user alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_atomically(path: Path, data: str | bytes, *, mode: int = 0o600) -> None:
    """Replace a file all at once, through any symlink. `mode` is for a file that is new."""
    path = Path(os.path.realpath(path))
    make_private_folder(path.parent)
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data.encode(errors="replace") if isinstance(data, str) else data)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
