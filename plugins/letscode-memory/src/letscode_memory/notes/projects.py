"""Which project a folder belongs to, so that notes follow a repository and not its path."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from letscode import (
    FileLock,
    folder_key,
    from_json,
    make_private_folder,
    to_json,
    user_folder,
    write_atomically,
)
from letscode_memory.notes.folder import take_over
from letscode_memory.notes.repository import Repository

_PLAIN_FOLDER = "-folder"
"""Ends the project name of a folder outside git, at a path where a repository used to be."""


class Checkout(msgspec.Struct, omit_defaults=True):
    """One repository at one path, for as long as it was there.

    `born`, `written`, `stamp`, `origin` and `first_commit` are those of its `Repository`.
    """

    project: str
    """The name of its folder of notes."""
    path: str
    born: int = 0
    stamp: str = ""
    origin: str = ""
    first_commit: str = ""
    since: float = 0
    """Sessions that began at this path before then, or from `until` on, are another project's."""
    until: float = 0
    places: list[str] = []
    """The folders in which letscode was started."""
    written: int = 0


def _notes_folder(project: str) -> Path:
    return user_folder() / "memory/projects" / project


def checkouts_of(root: Path, cwd: Path, now: float) -> list[Checkout]:
    """List where the project at `root` is and has been, this place first, and record it."""
    here, known = Repository(root), _load()
    if not here.exists:
        return [_outside_git(here, cwd, known, now)]
    ours = next((c for c in known if _is_at(c, here)), None)
    if not (ours and ours.stamp == here.stamp and str(cwd) in ours.places):
        with _changing() as known:
            ours = _register(here, known, now)
            ours.places = sorted({*ours.places, str(cwd)})
    return [ours, *(c for c in known if c.project == ours.project and c is not ours)]


def _record() -> Path:
    return user_folder() / "checkouts/known.json"


def _load() -> list[Checkout]:
    try:
        return msgspec.convert(from_json(_record().read_bytes()), list[Checkout])
    except (OSError, ValueError, msgspec.MsgspecError):
        return []


@contextlib.contextmanager
def _changing() -> Iterator[list[Checkout]]:
    """Lock the record, and save it afterwards. If that fails, projects go by their path."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            make_private_folder(_record().parent)
            stack.enter_context(FileLock(_record().parent))
        known = _load()
        yield known
        with contextlib.suppress(OSError):
            write_atomically(_record(), to_json(known))


def _outside_git(here: Repository, cwd: Path, known: list[Checkout], now: float) -> Checkout:
    path, project = str(here.path), _name_for(here.path)
    if any(checkout.path == path and not checkout.until for checkout in known):
        with _changing() as known:
            for checkout in known:
                if checkout.path == path:
                    checkout.until = checkout.until or now
    if former := [checkout for checkout in known if checkout.path == path]:
        since = max(checkout.until for checkout in former)
        return Checkout(project + _PLAIN_FOLDER, path, since=since, places=[str(cwd)])
    return Checkout(project, path, places=[str(cwd)])


def _is_at(checkout: Checkout, here: Repository) -> bool:
    same_place = not checkout.until and checkout.path == str(here.path)
    return same_place and here.exists and 0 < checkout.born == here.born


def _register(here: Repository, known: list[Checkout], now: float) -> Checkout:
    """Find or add this checkout in `known`, and settle which project it belongs to."""
    path = str(here.path)
    before = next((c for c in known if c.path == path and not c.until), None)
    still_here = before if before and _is_at(before, here) else None
    seen = _as_it_is(here, still_here)
    if before and (still_here or _is_made_again(before, seen)):
        _bring_up_to_date(before, seen, known)
        return before
    by_path = _name_for(here.path)
    unclaimed = all(checkout.project != by_path for checkout in known)
    if moved := _moved_from(seen, known):
        moved.until = moved.until or now
    if kin := moved or _cloned_like(seen, known):
        seen.project = kin.project
        if unclaimed:
            take_over(_notes_folder(by_path), _notes_folder(seen.project), keep=False)
    else:
        seen.project = by_path if unclaimed else _another_name(here.path)
    take_over(_notes_folder(by_path + _PLAIN_FOLDER), _notes_folder(seen.project), keep=False)
    if any(c.path == path and c.project != seen.project for c in known):
        seen.since = now
    if before:
        before.until = now
    known.append(seen)
    return seen


def _as_it_is(repository: Repository, before: Checkout | None) -> Checkout:
    """Describe the repository. Its first commit, slow to find, is kept while the origin is."""
    origin = repository.origin()
    unchanged = before.first_commit if before and before.origin == origin else ""
    return Checkout(
        project="",
        path=str(repository.path),
        born=repository.born,
        written=repository.written,
        stamp=repository.stamp,
        origin=origin,
        first_commit=unchanged or repository.first_commit(),
    )


def _same_history(one: Checkout, other: Checkout) -> bool:
    """Say whether two checkouts may share a history. A first commit may be unknown."""
    return len({one.first_commit, other.first_commit} - {""}) <= 1


def _is_made_again(before: Checkout, seen: Checkout) -> bool:
    """Say whether this is the same repository at the same path, from a backup or a new clone."""
    if before.origin:
        return before.origin == seen.origin and _same_history(before, seen)
    if before.born or seen.born:
        return before.first_commit == seen.first_commit != ""
    return before.first_commit in ("", seen.first_commit)


def _bring_up_to_date(ours: Checkout, seen: Checkout, known: list[Checkout]) -> None:
    """Record what was seen. A clone whose origin changed, like a template's, becomes a project."""
    if ours.origin and seen.origin != ours.origin:
        others = [c for c in known if c.project == ours.project and c is not ours]
        if any(c.origin != seen.origin and _is_at(c, Repository.at(c.path)) for c in others):
            shared, ours.project = ours.project, _another_name(Path(ours.path))
            take_over(_notes_folder(shared), _notes_folder(ours.project), keep=True)
    ours.born, ours.stamp, ours.origin = seen.born, seen.stamp, seen.origin
    ours.written = seen.written
    ours.first_commit = seen.first_commit or ours.first_commit


def _moved_from(seen: Checkout, known: list[Checkout]) -> Checkout | None:
    """Find the checkout that this one was before it was moved."""
    for other in reversed(known):
        same_files = 0 < other.written == seen.written and other.born == seen.born
        if same_files and not _is_at(other, Repository.at(other.path)):
            return other
    # A move to another disk makes a copy, which may lose the file times. A project made from a
    # template is a copy too, but then the original is still there, or the remotes differ.
    for other in reversed(known):
        same_birth = 0 < other.born == seen.born and _same_history(other, seen)
        same_name = Path(other.path).name == Path(seen.path).name
        alike = same_birth or (same_name and other.first_commit == seen.first_commit != "")
        if alike and other.origin in ("", seen.origin) and not _is_alive(other, known):
            return other
    return None


def _is_alive(checkout: Checkout, known: list[Checkout]) -> bool:
    """Say whether the checkout is still where it was, or where it has moved since."""
    stays = (c for c in known if (c.project, c.born) == (checkout.project, checkout.born))
    return any(_is_at(stay, Repository.at(stay.path)) for stay in stays)


def _cloned_like(seen: Checkout, known: list[Checkout]) -> Checkout | None:
    """Find a checkout with the same origin, or the one that this was cloned from."""
    if not seen.origin:
        return None
    for other in reversed(known):
        there = Repository.at(other.path)
        # It may have got, or changed, its origin since letscode last ran there.
        if _is_at(other, there) and other.stamp != there.stamp:
            _bring_up_to_date(other, _as_it_is(there, other), known)
        is_source = other.path == seen.origin and not other.until
        if (is_source or other.origin == seen.origin) and _same_history(other, seen):
            return other
    return None


def _name_for(path: Path) -> str:
    name = re.sub(r"[^\w.-]+", "-", path.name.removesuffix(".git")).strip(".-")[:50]
    return f"{name or 'root'}-{folder_key(path)}"


def _another_name(path: Path) -> str:
    return f"{_name_for(path).rpartition('-')[0]}-{os.urandom(6).hex()}"
