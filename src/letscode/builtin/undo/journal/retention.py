"""Dropping old journals, the copies that only they needed, and stores that are no longer used."""

import contextlib
import os
import shutil
import time
from pathlib import Path

import msgspec

from letscode.builtin.undo.journal.comparison import Listing
from letscode.builtin.undo.journal.file import Opened, Settled, entries_in
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.store import Limits, Store
from letscode.util.stored import stored

_DAY = 86_400
_OURS = {"journals", "copies", "replaced", "lock", "pruned", "keep-days"}


def prune(store: Store) -> None:
    """Drop what is too old or no longer needed, at most once a day."""
    folder, days = store.folder, store.limits.keep_days
    stamp = folder / "pruned"
    if not folder.exists() or (stamp.exists() and not _is_older(stamp, days=1)):
        return
    stamp.touch()
    (folder / "keep-days").write_bytes(msgspec.msgpack.encode(days))
    for path in [*folder.glob("journals/*"), *folder.glob("runs/*"), *folder.glob("replaced/*")]:
        if _is_older(path, days):
            _remove(path)
    if not any(folder.glob("runs/*")):  # That is where releases before 2.0 kept their records.
        for path in folder.iterdir():
            if path.name not in _OURS and _is_older(path, days=1):
                _remove(path)
    _drop_unneeded_copies(folder)
    _drop_unused_stores(folder.parent)


def _drop_unneeded_copies(folder: Path) -> None:
    # A copy of the last day stays, since it is made before the entry that names it.
    yesterday = time.time() - _DAY
    old = [copy for copy in os.scandir(folder / "copies") if copy.stat().st_ctime < yesterday]
    needed = set[str]().union(*map(_ids_in, folder.glob("journals/*") if old else ()))
    for copy in old:
        with contextlib.suppress(FileNotFoundError):
            if copy.name not in needed and os.stat(copy).st_ctime < yesterday:
                os.unlink(copy)


def _ids_in(file: Path) -> set[str]:
    if file.suffix == ".listing":
        return {listed.state.id for listed in Listing.load(file).files.values()}
    ids: set[str] = set()
    for entry, _ in entries_in(file):
        if isinstance(entry, Work):
            ids |= entry.ids
        elif isinstance(entry, Opened) and entry.before:
            ids.add(entry.before.id)
        elif isinstance(entry, Settled) and entry.after:
            ids.add(entry.after.id)
    return ids


def _drop_unused_stores(stores: Path) -> None:
    """Drop each store that has been idle for longer than its own project's config said."""
    for lock in stores.glob("*/lock"):
        if _is_older(lock, _days_of(lock.parent) + 1):
            _remove(lock.parent)


def _days_of(folder: Path) -> float:
    return stored(folder / "keep-days", float) or Limits().keep_days


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _is_older(path: Path, days: float) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return path.lstat().st_mtime < time.time() - days * _DAY
    return False
