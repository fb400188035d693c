"""Which errors a change brought in. The server is shown the files after it, and before it."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from letscode import ToolError
from letscode_lsp.client import Client
from letscode_lsp.connection import RefusedError
from letscode_lsp.lines import Lines, whole_words
from letscode_lsp.outline import WORD, outline
from letscode_lsp.protocol import Diagnostic
from letscode_lsp.sources import Snapshot, Texts

_MAX_CHANGED_FILES = 200
_MAX_OTHER_FILES = 30
_MAX_IMPORTERS = 500
_MAX_NAMES = 100
_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib")
_LINE_NUMBER = re.compile(r"\bline \d+")


class Change(Struct, frozen=True):
    """The texts of some files before and after a change.

    A file that does not exist on one side is missing there. `renamed` is from old to new.
    """

    before: Texts
    after: Texts
    renamed: dict[str, str]


class NewError(Struct, frozen=True):
    path: Path
    line: int
    message: str
    code_line: str


async def new_errors(client: Client, change: Change) -> list[NewError]:
    changed = list(change.after | change.before)[:_MAX_CHANGED_FILES]
    after = dict(change.after)
    client.show(after)
    names = set()
    for path in changed:
        names |= await _touched_names(client, path, change)
    others = await asyncio.to_thread(_dependents, client.snapshot, changed, names)
    after = {path: client.snapshot.texts[path] for path in others} | after
    client.show(after)  # A server may know only the projects of the open files.
    others += await _importers(client, changed)
    after = {path: client.snapshot.texts[path] for path in others} | after
    client.show(after)
    checked = [path for path in dict.fromkeys([*changed, *others]) if path in after]
    errors = {path: found for path, found in (await client.errors(checked)).items() if found}
    if checked and client.was_silent:
        raise ToolError("The language server said nothing about these files.")
    if not errors:
        return []

    before = {path: "" if path in change.after else text for path, text in after.items()}
    before |= change.before
    client.show(before)
    old_errors = await client.errors(path for path in errors if before[path])
    client.show(after)
    # Some servers find modules only on the disk, so showing a deleted one brings nothing back.
    deleted = whole_words(_module_name(path) for path in change.before if path not in change.after)
    new = []
    for path, found in errors.items():
        if before[path] and path not in old_errors:
            continue
        old = _described(path, old_errors.get(path, []), before[path])
        old = [error for error in old if not deleted.search(error.message)]
        new += _without_old(_described(path, found, after[path]), old, change.renamed)
    return new


async def _touched_names(client: Client, path: Path, change: Change) -> set[str]:
    """Collect the names that a change bears on: the symbols around it, and words it removed."""
    old, new = Lines(change.before.get(path, "")), Lines(change.after.get(path, ""))
    declared = []
    if path in change.after:
        with contextlib.suppress(RefusedError):
            declared = await outline(client, path, new)
    # Comparing neighbouring lines finds the place of a deletion too.
    old_pairs = set(pairwise(["", *old.lines]))
    touched = {at for at, pair in enumerate(pairwise(["", *new.lines])) if pair not in old_pairs}
    names = set(WORD.findall(old.text)) - set(WORD.findall(new.text))
    for symbol in declared:
        own_lines = range(symbol.range.start.line, symbol.range.end.line + 1)
        if not symbol.local and not touched.isdisjoint(own_lines):
            names.add(symbol.names[-1])
    return names


async def _importers(client: Client, changed: list[Path]) -> list[Path]:
    """List the files that import the changed ones, directly or not, the nearest first."""
    reached = list(changed)
    for path in reached:
        if len(reached) >= len(changed) + _MAX_IMPORTERS:
            break
        reached += sorted(set(await client.importers(path)).difference(reached))
    return reached[len(changed) :][:_MAX_IMPORTERS]


def _dependents(snapshot: Snapshot, changed: list[Path], names: set[str]) -> list[Path]:
    """Find the files that name what changed, or its module. Rare names count for most."""
    modules = set(map(_module_name, changed))
    likelihood: dict[Path, float] = {}
    for word in sorted(modules) + sorted(names, key=len, reverse=True)[:_MAX_NAMES]:
        paths = snapshot.mentioning(word)
        for path in paths:
            likelihood[path] = likelihood.get(path, 0) + 1 / len(paths)
    others = [path for path in likelihood if path not in changed]
    return sorted(others, key=lambda path: -likelihood[path])[:_MAX_OTHER_FILES]


def _module_name(path: Path) -> str:
    return path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem


def _described(path: Path, errors: list[Diagnostic], text: str) -> list[NewError]:
    lines = Lines(text)
    numbered = sorted({(error.range.start.line, error.message) for error in errors})
    return [NewError(path, at + 1, message, lines[at].strip()) for at, message in numbered]


def _without_old(
    now: list[NewError], old: list[NewError], renamed: dict[str, str]
) -> list[NewError]:
    """Drop the errors that were there before.

    An old error may have moved, and its line may have been edited without mending it.
    """
    old_names = whole_words(renamed)

    def plain(text: str) -> str:
        return _LINE_NUMBER.sub("", old_names.sub(lambda name: renamed[name[0]], text))

    now, old = _unpaired(now, old, lambda error: (plain(error.message), plain(error.code_line)))
    return _unpaired(now, old, lambda error: plain(error.message))[0]


def _unpaired(
    now: list[NewError], old: list[NewError], key: Callable[[NewError], object]
) -> tuple[list[NewError], list[NewError]]:
    waiting: dict[object, list[NewError]] = {}
    for error in old:
        waiting.setdefault(key(error), []).append(error)
    unpaired = []
    for error in now:
        if waiting.get(key(error)):
            waiting[key(error)].pop()
        else:
            unpaired.append(error)
    return unpaired, [error for errors in waiting.values() for error in errors]
