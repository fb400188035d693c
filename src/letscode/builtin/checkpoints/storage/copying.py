"""Copying files into the store and its index. Many files go into one pack, which is far quicker."""

import contextlib
import os
import stat
import threading
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from letscode import GitError, LetscodeError, git_folders, make_private_folder
from letscode.builtin.checkpoints.storage.store import Store, fields_of

_PACK_FROM_FILES = 200
_BORROW_FROM_FILES = 1_000
_FILES_PER_BATCH = 20_000
_SHA1_PACK = "pack-" + "?" * 40 + ".pack"
# Without this, glibc gives zlib's memory back to the system after each file, and git spends most
# of its time asking for it again.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(16 << 20)}

Files = dict[bytes, os.stat_result]


class ScanProgress:
    """How far a scan has come, and the way to stop it from another thread."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.copied = self.to_copy = 0

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise LetscodeError("interrupted")


def update_tree(store: Store, added: Files, removed: set[bytes], progress: ScanProgress) -> str:
    """Bring the store's index up to date, and return the id of its tree."""
    (store.folder / "index.lock").unlink(missing_ok=True)  # Left by a git that was killed.
    if len(added) > _BORROW_FROM_FILES and not (store.folder / "index").exists():
        _borrow_packs(store)
    _remove_from_index(store, removed)
    if len(added) < _PACK_FROM_FILES:
        _add_to_index(store, added)
        return _write_tree(store)
    _add_as_one_pack(store, added, progress)
    try:
        return _write_tree(store)
    except GitError:
        # A file changed after it was packed, so the index names content that the pack lacks.
        changed = _paths_without_a_copy(store)
        _remove_from_index(store, changed)
        _add_to_index(store, changed)
        return _write_tree(store)


def _borrow_packs(store: Store) -> None:
    """Take over the packs of the project's own git, so that what they hold is not stored again.

    They are hard-linked, and so outlive a `git gc` or a removed `.git`. Git never changes a pack.
    Every file is still read, since a filter may have made it differ from git's copy.
    """
    _, shared = git_folders(Path(os.fsdecode(store.root)))
    packs = [pack for pack in (shared / "objects/pack").glob(_SHA1_PACK) if not pack.is_symlink()]
    folder = store.folder / "objects/pack"
    with contextlib.suppress(OSError):  # They may be on another disk.
        if sum(pack.stat().st_size for pack in packs) > store.limits.max_total_mb * 1e6:
            return
        make_private_folder(folder)
        for pack in packs:
            for file in (pack, pack.with_suffix(".idx")):
                if not (folder / file.name).exists():
                    os.link(file, folder / file.name)


def _add_as_one_pack(store: Store, added: Files, progress: ScanProgress) -> None:
    """`git fast-import` stores the contents, and `git update-index` only works out their ids."""
    links = {path for path in added if stat.S_ISLNK(added[path].st_mode)}
    paths = sorted(added.keys() - links)
    progress.copied, progress.to_copy = 0, len(paths)
    with (
        store.start_git("fast-import", "--quiet", "--depth=0", **_KEEP_FREED_MEMORY) as importer,
        ThreadPoolExecutor(max_workers=1) as meanwhile,
    ):
        assert importer.stdin
        with contextlib.suppress(BrokenPipeError):  # `output_of` says why git has gone.
            for start in range(0, len(paths), _FILES_PER_BATCH):
                batch = paths[start : start + _FILES_PER_BATCH]
                indexing = meanwhile.submit(_add_to_index, store, batch, "--info-only")
                for path in batch:
                    progress.raise_if_stopped()
                    content = _content(store.root + b"/" + path, added[path].st_size)
                    importer.stdin.write(b"blob\ndata %d\n%s\n" % (len(content), content))
                    progress.copied += 1
                indexing.result()
        store.output_of(importer)
    _add_to_index(store, links)


def _content(path: bytes, size: int) -> bytes:
    """If the file has changed since it was found, this is wrong, and the tree will not use it."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _paths_without_a_copy(store: Store) -> list[bytes]:
    entries = [line.split(b"\t", 1) for line in fields_of(store.git("ls-files", "--stage", "-z"))]
    oids = [entry.split()[1] for entry, _ in entries]
    answers = store.git("cat-file", "--batch-check=found", "--buffer", feed=b"\n".join(oids))
    pairs = zip(entries, answers.splitlines(), strict=True)
    return [path for (_, path), answer in pairs if answer != b"found"]


def _add_to_index(store: Store, paths: Collection[bytes], *options: str) -> None:
    if paths:
        update = ("update-index", "--add", "--remove", "--replace", *options, "-z", "--stdin")
        store.git(*update, feed=_feed(paths))


def _remove_from_index(store: Store, paths: Collection[bytes]) -> None:
    if paths:
        store.git("update-index", "--force-remove", "-z", "--stdin", feed=_feed(paths))


def _write_tree(store: Store) -> str:
    return store.git("write-tree").decode().strip()


def _feed(paths: Iterable[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in sorted(paths))
