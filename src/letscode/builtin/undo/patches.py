"""Changes as line counts and as a patch. The functions block."""

import itertools
import stat
from collections.abc import Iterable
from typing import Literal

from letscode import ChangedFile, FileChanges, plural, printable
from letscode.builtin.undo.journal.git import Repository
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.merge import lines_of
from letscode.builtin.undo.store.paths import as_path, is_within
from letscode.builtin.undo.store.states import Change, Changes, files_in
from letscode.builtin.undo.store.store import Store
from letscode.workspace.files.diffs import changed_spans, unified_diff
from letscode.workspace.git import ignored_by_git

MAX_SUMMARY_FILES = 200
MAX_PATCH_FILES = 1_000
MAX_PATCH_BYTES = 2_000_000


def file_changes(prompt: str, work: Work, store: Store) -> FileChanges:
    """Make the summary of a run that goes into the session, and from there into the receipt."""

    def labels(paths: Iterable[bytes]) -> list[str]:
        return [store.label(path) for path in sorted(paths)[:MAX_SUMMARY_FILES]]

    git = []
    for folder, moved in work.git.items():
        repository = Repository(folder, store)
        is_main = repository.checkout == store.root
        place = "" if is_main else f"in {store.label(repository.checkout)}, "
        lines = repository.lines(moved.files, repository.moved_refs(moved.files))
        git += [place + line for line in lines]
    files, ignored = _sources_first(work, store)
    return FileChanges(
        prompt,
        _summary(files, store, ignored),
        len(files),
        uncertain=labels(files_in(work.possible)),
        lost=labels(work.lost(store)),
        git=git[:MAX_SUMMARY_FILES],
    )


def described(work: Work, store: Store) -> str:
    """Give the list of the files, and then the patch. Secrets are not masked yet."""
    files, ignored = _sources_first(work, store)
    doubted = set(map(store.label, work.possible))
    listed = file_list(_summary(files, store, ignored), len(files), doubted)
    return f"{listed}\n\n{_patch(files, store)}"


def _sources_first(work: Work, store: Store) -> tuple[Changes, set[bytes]]:
    """Put what git ignores last, or a build's products would crowd out the change itself."""
    files = files_in(work.widest)
    inside = (path for path in files if is_within(path, store.root))
    ignored = ignored_by_git(as_path(store.root), inside) if len(files) > 1 else set()
    return {path: files[path] for path in sorted(files, key=lambda path: path in ignored)}, ignored


def file_list(files: list[ChangedFile], count: int, doubted: set[str]) -> str:
    lines = [f"{plural(count, 'file')} changed"]
    lines += (f"  {file.row()}{'  (unproven)' * (file.path in doubted)}" for file in files)
    if count > len(files):
        lines.append(f"  … and {count - len(files):,} more")
    return "\n".join(lines)


def _summary(files: Changes, store: Store, ignored: set[bytes]) -> list[ChangedFile]:
    summary = []
    for path, change in itertools.islice(files.items(), MAX_SUMMARY_FILES):
        file = ChangedFile(store.label(path), _verb(change), ignored=path in ignored)
        old, new = lines_of(change.before, store), lines_of(change.after, store)
        if old is not None and new is not None:
            spans = changed_spans(old, new)
            file.added = sum(come.stop - come.start for _, come in spans)
            file.removed = sum(gone.stop - gone.start for gone, _ in spans)
        summary.append(file)
    return summary


def _patch(files: Changes, store: Store) -> str:
    lines: list[str] = []
    room = MAX_PATCH_BYTES
    for path, change in itertools.islice(files.items(), MAX_PATCH_FILES):
        body = _hunks(change, store) if room > 0 else "Not shown, as the diff is too long"
        room -= len(body)
        lines += _header(store.label(path), change)
        lines += [printable(body)] if body else []
    if len(files) > MAX_PATCH_FILES:
        lines.append(f"… and {len(files) - MAX_PATCH_FILES:,} more files")
    return "\n".join(lines)


def _hunks(change: Change, store: Store) -> str:
    states = [state if state and state.id else None for state in (change.before, change.after)]
    if any(state and (state.is_bulky or not store.has(state)) for state in states):
        return "Too large to show"
    old, new = (store.read(state) if state else b"" for state in states)
    diff = unified_diff("", old, new)
    if diff.startswith("Binary"):
        return "Binary files differ"
    return diff[diff.find("@@") :].removesuffix("\n")


def _verb(change: Change) -> Literal["added", "modified", "deleted"]:
    if change.before is None or change.before.is_folder:
        return "added"
    return "deleted" if change.after is None or change.after.is_folder else "modified"


def _header(name: str, change: Change) -> list[str]:
    verb, inside = _verb(change), name.lstrip("/")
    lines = [
        "--- /dev/null" if verb == "added" else f"--- a/{inside}",
        "+++ /dev/null" if verb == "deleted" else f"+++ b/{inside}",
    ]
    if verb == "modified" and change.before and change.after:
        old, new = stat.filemode(change.before.mode), stat.filemode(change.after.mode)
        lines += [f"Mode changed from {old} to {new}"] if old != new else []
    return lines
