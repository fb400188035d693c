"""Giving a project its own copy of a dependency's file, which other projects have links to."""

import contextlib
import errno
import os
import shutil
import stat

from letscode.workspace.files.replacement import is_shared_dependency
from letscode.workspace.sandbox import kernel


def unshare(path: str) -> None:
    """Put a copy in the place of such a file, before a command opens it for writing."""
    try:
        if not is_shared_dependency(path, os.lstat(path)) or not os.access(path, os.W_OK):
            return
    except FileNotFoundError:  # A removed file can still be opened through a descriptor.
        return
    above, name = os.path.split(path)
    with contextlib.ExitStack() as stack:
        # The supervisor is not confined, so it holds the folder that was judged, and not its name.
        folder = os.open(above, kernel.O_PATH)
        stack.callback(os.close, folder)
        if kernel.name_of(folder) != above:
            raise OSError(errno.ESTALE, "The folder has moved")

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)

        draft = f".letscode-{os.urandom(6).hex()}"
        old = stack.enter_context(open(name, "rb", opener=opener))
        new = stack.enter_context(open(draft, "xb", opener=opener))
        try:
            shutil.copyfileobj(old, new)
            new.flush()
            status = os.fstat(old.fileno())
            os.fchmod(new.fileno(), stat.S_IMODE(status.st_mode))
            os.utime(new.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise
