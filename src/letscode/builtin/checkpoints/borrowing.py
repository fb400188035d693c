"""Making the first snapshot quick with the copies that the project's own git already has.

Its packs are hard-linked into the store, so they outlive a `git gc` or a removed `.git`. Git never
changes a pack. Every file is still read, since a filter may have made it differ from git's copy.
"""

import os
from pathlib import Path

from letscode import git_folders, make_private_folder
from letscode.builtin.checkpoints.snapshot import fields_of
from letscode.builtin.checkpoints.store import Store

_SHA1_PACK = "pack-" + "?" * 40 + ".pack"


def borrow_packs(store: Store) -> bool:
    """False if there are none, they are too large, or they are on another disk."""
    shared = git_folders(Path(os.fsdecode(store.root)))[1]
    packs = [pack for pack in (shared / "objects/pack").glob(_SHA1_PACK) if not pack.is_symlink()]
    folder = store.folder / "objects/pack"
    try:
        if sum(pack.stat().st_size for pack in packs) > store.limits.max_total_mb * 1e6:
            return False
        make_private_folder(folder)
        for file in (part for pack in packs for part in (pack, pack.with_suffix(".idx"))):
            if not (folder / file.name).exists():
                os.link(file, folder / file.name)
    except OSError:
        return False
    return bool(packs)


def paths_without_a_copy(store: Store) -> list[bytes]:
    """Those in the store's index whose content it lacks."""
    entries = [line.split(b"\t", 1) for line in fields_of(store.git("ls-files", "--stage", "-z"))]
    oids = [entry.split()[1] for entry, _ in entries]
    answers = store.git("cat-file", "--batch-check=found", "--buffer", feed=b"\n".join(oids))
    pairs = zip(entries, answers.splitlines(), strict=True)
    return [path for (_, path), answer in pairs if answer != b"found"]
