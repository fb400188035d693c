"""Putting files back, without harming what someone else has written since."""

import contextlib
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from letscode import LetscodeError, describe_error, replacing_file
from letscode.builtin.checkpoints.changes import (
    Change,
    Changes,
    State,
    linked_inode,
    reached_directly,
    state_of,
)
from letscode.builtin.checkpoints.store import Store
from letscode.workspace.saving import copy_attributes, save


class Survey(Struct):
    """`due` is the changes that can simply be made; `edited` starts from someone else's work."""

    due: Changes = {}
    edited: Changes = {}


def survey(wanted: Changes, store: Store) -> Survey:
    """Compare what is wanted with the disk. Each change in the result starts from what is there."""
    found = Survey()
    for path, change in wanted.items():
        now = state_of(path, store)
        if now == change.after:
            continue
        step = Change(now, change.after, inode=change.inode)
        if not step.of_file or (now == change.before and not change.shared):
            found.due[path] = step
        else:
            found.edited[path] = step
    return found


def set_aside(edited: Changes, store: Store) -> tuple[Changes, Path]:
    """Copy edited files into the store and a plain folder. Returns those now safe to replace."""
    folder = store.folder / "replaced" / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(2).hex()}"
    safe: Changes = {}
    with store.reader() as read:
        for path, change in edited.items():
            now = state_of(path, store, save=True)
            if now and not now.restorable:
                continue
            if now and now.oid:
                inside = path.removeprefix(store.root + b"/").lstrip(b"/")
                _put_file(os.path.join(os.fsencode(folder), inside), now, read(now.oid))
            safe[path] = Change(now, change.after, inode=change.inode)
    return safe, folder


def apply(steps: Changes, store: Store) -> dict[bytes, str]:
    """Make the changes, each file at once. Returns why, for each path where that failed."""
    failures: dict[bytes, str] = {}

    def attempt(action: Callable[[bytes, Change], None], deepest_first: bool) -> None:
        for path in sorted(steps, reverse=deepest_first):
            try:
                if path not in failures:
                    action(path, steps[path])
            except (OSError, LetscodeError) as error:
                failures[path] = getattr(error, "strerror", None) or describe_error(error)

    with store.reader() as read:

        def create(path: bytes, change: Change) -> None:
            if change.after is None:
                return
            if not reached_directly(path):
                raise LetscodeError("a folder above it is now a link")
            if change.after.is_folder:
                os.makedirs(path, 0o700, exist_ok=True)
            elif stat.S_ISREG(change.after.mode) and 0 < change.inode == linked_inode(path):
                _put_in_place(path, change.after, read(change.after.oid))
            else:
                _put_file(path, change.after, read(change.after.oid))

        attempt(_open_folder, deepest_first=False)
        attempt(_clear, deepest_first=True)
        attempt(create, deepest_first=False)
        attempt(_set_folder_mode, deepest_first=True)
    return failures


def _open_folder(path: bytes, change: Change) -> None:
    if change.before and change.before.is_folder:
        os.chmod(path, stat.S_IMODE(change.before.mode) | stat.S_IRWXU)


def _clear(path: bytes, change: Change) -> None:
    before, after = change.before, change.after
    if before is None or (after and after.is_folder == before.is_folder):
        return
    if not before.is_folder:
        os.unlink(path)
    elif after is None and os.listdir(path):
        os.chmod(path, stat.S_IMODE(before.mode))  # It stays for the sake of what else is in it.
    else:
        os.rmdir(path)


def _set_folder_mode(path: bytes, change: Change) -> None:
    if change.after and change.after.is_folder:
        os.chmod(path, stat.S_IMODE(change.after.mode))


def _put_in_place(path: bytes, state: State, content: bytes) -> None:
    if not os.access(path, os.W_OK):
        os.chmod(path, stat.S_IMODE(state.mode) | stat.S_IWUSR)
    save(Path(os.fsdecode(path)), content)
    if os.lstat(path).st_mode != state.mode:
        os.chmod(path, stat.S_IMODE(state.mode))


def _put_file(path: bytes, state: State, content: bytes) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    if stat.S_ISLNK(state.mode):
        _put_link(path, content)
        return
    with replacing_file(Path(os.fsdecode(path)), durable=False) as draft:
        draft.write(content)
        draft.flush()
        _inherit_owner(draft.fileno(), path)
        copy_attributes(path, draft.fileno())
        os.fchmod(draft.fileno(), stat.S_IMODE(state.mode))


def _put_link(path: bytes, target: bytes) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    os.symlink(target, path)


def _inherit_owner(descriptor: int, path: bytes) -> None:
    """Root, as in a container, must not take the user's files over."""
    with contextlib.suppress(OSError):
        status = os.lstat(path if os.path.lexists(path) else os.path.dirname(path))
        os.fchown(descriptor, status.st_uid, status.st_gid)
