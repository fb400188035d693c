"""Changing the files on this machine's disk."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from letscode import LetscodeError, copy_attributes, describe_error, replacing_file
from letscode.builtin.undo.store.paths import as_path, is_behind_link
from letscode.builtin.undo.store.states import Change, Changes, State, look
from letscode.builtin.undo.store.store import Store, replacing

_BEHIND_A_LINK = "a folder above it is now a link"


def present(changes: Changes, store: Store) -> dict[bytes, State | None]:
    states = {}
    for path, change in changes.items():
        now = look(path)
        with contextlib.suppress(OSError):  # Without this copy, `apply` leaves the file alone.
            store.put(now, use_reserve=True)
        states[path] = store.recognised(path, now.state, change.before, change.after)
    return states


def set_aside(steps: Changes, folder: Path, store: Store) -> None:
    """Put what `steps` have replaced in a plain folder, where the user can find it."""
    for path, step in steps.items():
        if step.before and step.before.id and store.has(step.before):
            inside = path.removeprefix(store.root + b"/").lstrip(b"/")
            _put(os.path.join(os.fsencode(folder), inside), step.before, store)


def apply(steps: Changes, moves: dict[bytes, bytes], store: Store) -> dict[bytes, str]:
    """Replace each file whole or not at all. Gives the reason for each path that failed."""
    failures: dict[bytes, str] = {}

    def attempt(action: Callable[[bytes, Change, Store], None], *, deepest_first: bool) -> None:
        for path in sorted(steps.keys() - failures.keys(), reverse=deepest_first):
            try:
                action(path, steps[path], store)
            except (OSError, LetscodeError) as error:
                failures[path] = reason(error)

    attempt(_make_folder_writable, deepest_first=False)
    attempt(_keep, deepest_first=False)
    attempt(_clear, deepest_first=True)
    attempt(_create, deepest_first=False)
    for source, target in moves.items():
        try:
            _move(source, target)
        except (OSError, LetscodeError) as error:
            failures[target] = reason(error)
    attempt(_finish, deepest_first=True)
    return failures


def reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or describe_error(error)


def _make_folder_writable(path: bytes, step: Change, store: Store) -> None:
    if step.before and step.before.is_folder:
        os.chmod(path, stat.S_IMODE(step.before.mode) | stat.S_IRWXU)


def _keep(path: bytes, step: Change, store: Store) -> None:
    """Make sure that what is replaced is what was planned for, and that /redo will have it."""
    now = look(path)
    if store.recognised(path, now.state, step.before) != step.before and step.of_file:
        raise LetscodeError("it has just been changed")
    if now.state and now.state.is_bulky and now.state == step.before:
        store.link_or_copy(path, now)
    else:
        store.put(now, use_reserve=True)


def _clear(path: bytes, step: Change, store: Store) -> None:
    before, after = step.before, step.after
    if before is None or (after and after.is_folder == before.is_folder):
        return
    if not before.is_folder:
        os.unlink(path)
    elif after or not os.listdir(path):  # A folder stays for the sake of what else is in it.
        os.rmdir(path)


def _create(path: bytes, step: Change, store: Store) -> None:
    if step.after is None:
        return
    if is_behind_link(path):
        raise LetscodeError(_BEHIND_A_LINK)
    if step.after.is_folder:
        os.makedirs(path, 0o700, exist_ok=True)
    elif _changes_only_the_mode(step):
        os.chmod(path, stat.S_IMODE(step.after.mode))
    elif stat.S_ISREG(step.after.mode) and step.inode and step.inode == look(path).inode:
        _put_in_place(path, step.after, store)
    else:
        _put(path, step.after, store)


def _changes_only_the_mode(step: Change) -> bool:
    before, after = step.before, step.after
    if not (before and after and before.id == after.id):
        return False
    return stat.S_ISREG(before.mode) and stat.S_ISREG(after.mode)


def _move(source: bytes, target: bytes) -> None:
    if is_behind_link(source) or is_behind_link(target):
        raise LetscodeError(_BEHIND_A_LINK)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    os.rename(source, target)


def _finish(path: bytes, step: Change, store: Store) -> None:
    if step.after and step.after.id:
        store.release(path, step.after)
    elif step.after:
        os.chmod(path, stat.S_IMODE(step.after.mode))
    elif step.before and step.before.is_folder and os.path.isdir(path):
        _clear(path, step, store)  # A move may have emptied it.
        if os.path.isdir(path):
            os.chmod(path, stat.S_IMODE(step.before.mode))


def _put_in_place(path: bytes, state: State, store: Store) -> None:
    if not os.access(path, os.W_OK):
        os.chmod(path, stat.S_IMODE(state.mode) | stat.S_IWUSR)
    with open(path, "r+b") as file:
        store.write_to(file, state)
        file.truncate()
    if os.lstat(path).st_mode != state.mode:
        os.chmod(path, stat.S_IMODE(state.mode))


def _put(path: bytes, state: State, store: Store) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if stat.S_ISLNK(state.mode):
        with replacing(path) as draft:
            os.symlink(store.read(state), draft)
    elif not (state.is_bulky and _link_back(path, state, store)):
        with replacing_file(as_path(path), durable=False) as draft:
            store.write_to(draft, state)
            draft.flush()
            _inherit_owner(draft.fileno(), path)
            copy_attributes(path, draft.fileno())
            os.fchmod(draft.fileno(), stat.S_IMODE(state.mode))


def _link_back(path: bytes, state: State, store: Store) -> bool:
    """Give a file that was kept by a link its name back, if it is that very file and can be."""
    copy = store.copy_of(state)
    if State.unread(os.stat(copy)) != state:
        return False
    try:
        with replacing(path) as draft:
            os.link(copy, draft)
    except OSError:
        return False
    return True


def _inherit_owner(descriptor: int, path: bytes) -> None:
    """Keep the owner of the file or its folder, so that root does not take the file over."""
    with contextlib.suppress(OSError):
        status = os.lstat(path if os.path.lexists(path) else os.path.dirname(path))
        os.fchown(descriptor, status.st_uid, status.st_gid)
