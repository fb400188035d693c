"""Replacing the content of a user's file, and nothing else about it."""

import contextlib
import errno
import os
import stat
import sys
from pathlib import Path
from urllib.parse import quote, unquote

from letscode.util.files import replacing_file, user_folder, write_atomically
from letscode.util.generated import GENERATED_FOLDERS

_INSTALLED = GENERATED_FOLDERS | {"site-packages", "dist-packages"}
_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4


def save(path: Path, data: bytes) -> None:
    """Write `data` through any symlink. After an `OSError` the old content is still there."""
    path = Path(os.path.realpath(path))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            _replace(path, data)
        else:
            _swap_in(path, data, None)
    except FileExistsError:
        raise OSError(errno.ENOTDIR, "A parent is not a folder", str(path)) from None
    except OSError as error:
        # Name the file that was asked for, not the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None


def spare_copies() -> dict[Path, str]:
    """The old content of each file whose write in place was killed, with that file's name."""
    copies = (user_folder() / "unfinished").glob("*-*")
    return {copy: unquote(copy.name.partition("-")[2]) for copy in copies}


def is_shared_dependency(path: Path | str, status: os.stat_result) -> bool:
    """Say whether it is linked to a store, as pnpm's and uv's files are. Other links are meant."""
    is_linked = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
    return is_linked and not _INSTALLED.isdisjoint(Path(path).parts)


def _replace(path: Path, data: bytes) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "The file is read-only")
    if status.st_nlink > 1:
        if is_shared_dependency(path, status):
            _swap_in(path, data, status)
        else:
            _overwrite(path, data)
        return
    try:
        _swap_in(path, data, status)
    except OSError as error:
        # A closed folder, another owner or a bind mount rule out a rename, but not a write.
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS):
            raise
        _overwrite(path, data)


def _swap_in(path: Path, data: bytes, old: os.stat_result | None) -> None:
    with replacing_file(path, mode=0o600 if old else 0o666, durable=old is not None) as draft:
        descriptor = draft.fileno()
        _write_at(descriptor, data, 0)
        if old:
            new = os.fstat(descriptor)
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            copy_attributes(path, descriptor)


def copy_attributes(path: Path | bytes, descriptor: int) -> None:
    """Give an open file the extended attributes of `path`, as far as the system allows."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for name in os.listxattr(path, follow_symlinks=False):
                with contextlib.suppress(OSError):  # A refused label must not cost the ACL.
                    os.setxattr(descriptor, name, os.getxattr(path, name))
    elif sys.platform == "darwin":
        import ctypes

        with contextlib.suppress(OSError):
            source = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            ctypes.CDLL(None).fcopyfile(source, descriptor, None, _COPYFILE_ACL | _COPYFILE_XATTR)
            os.close(source)


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b", buffering=0) as file:
        old = file.readall()
        name = f"{os.urandom(4).hex()}-{quote(bytes(path), safe='')[-240:]}"
        copy = user_folder() / "unfinished" / name
        with contextlib.suppress(OSError):  # A read-only home must not forbid the write.
            write_atomically(copy, old)
        try:
            # Grow first, so that a full disk is met before any old byte is touched.
            _write_at(file.fileno(), data[len(old) :], len(old))
            _write_at(file.fileno(), data[: len(old)], 0)
            os.fsync(file.fileno())
            file.truncate(len(data))
        except BaseException:
            file.truncate(len(old))
            _write_at(file.fileno(), old, 0)
            _discard(copy)
            raise
        _discard(copy)


def _discard(copy: Path) -> None:
    with contextlib.suppress(OSError):
        copy.unlink()


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(descriptor, memoryview(data)[done:], offset + done)
