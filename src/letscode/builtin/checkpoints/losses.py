"""What became of the things that have no copy: large files, dependencies, a `.git`."""

from collections.abc import Iterable

from msgspec import Struct

from letscode.builtin.checkpoints.changes import Changes
from letscode.builtin.checkpoints.snapshot import Identity, Snapshot, is_git_folder


class Fates(Struct):
    """`altered` is what is new or was changed in place."""

    moves: list[tuple[bytes, bytes]] = []
    lost: list[bytes] = []
    altered: list[bytes] = []


def missing_from(snapshot: Snapshot) -> dict[bytes, Identity]:
    """What is gone, cut short or replaced since the snapshot. It takes no scan to tell."""
    known = {snapshot.absolute(path): was for path, was in snapshot.identities.items()}
    return {path: was for path, was in known.items() if _is_destroyed(path, was)}


def _is_destroyed(path: bytes, was: Identity) -> bool:
    now = Identity.of(path)
    if now is None:
        return True
    if is_git_folder(path):
        return now.modified != was.modified
    if was.size is None or now.size is None:
        return was.size != now.size
    return now.inode != was.inode or now.size < was.size


def fates(old: list[Snapshot], new: list[Snapshot], changes: Changes) -> Fates:
    missing = {path: was for snapshot in old for path, was in missing_from(snapshot).items()}
    before, after = _identities(old), _identities(new)
    appeared = [path for path in after if path not in before]
    found = Fates()
    if missing:
        added = (path for path, change in changes.items() if change.before is None)
        places = _by_inode([*appeared, *added])
        for path, was in missing.items():
            # An inode alone proves nothing, since a freed one is soon given out again.
            if (place := places.get(was.inode)) and Identity.of(place) == was:
                found.moves.append((path, place))
            else:
                found.lost.append(path)
    grown = (p for p, now in after.items() if now.size is not None and before.get(p, now) != now)
    accounted_for = {*found.lost, *(target for _, target in found.moves), *changes}
    found.altered = [path for path in (*appeared, *grown) if path not in accounted_for]
    return found


def _identities(snapshots: list[Snapshot]) -> dict[bytes, Identity]:
    return {s.absolute(path): known for s in snapshots for path, known in s.identities.items()}


def _by_inode(paths: Iterable[bytes]) -> dict[int, bytes]:
    return {identity.inode: path for path in paths if (identity := Identity.of(path))}
