"""The signs that a rename would not be whole. They are looked for before anything is saved."""

import asyncio
import re
from pathlib import Path

from letscode import ToolError, project_files, shown_path
from letscode_lsp.catalog import language_of
from letscode_lsp.installed import in_dependency
from letscode_lsp.lines import Lines, whole_words
from letscode_lsp.new_errors import Change, new_errors
from letscode_lsp.search import Search
from letscode_lsp.sources import read_source

_IMPORT = whole_words(["import", "from", "require", "use", "include"])
_LISTED_PLACES = 20

Places = list[tuple[Path, int]]


async def require_whole(
    search: Search, change: Change, left: list[Path], root: Path, cwd: Path
) -> None:
    """Raise a `ToolError` unless the change is whole. `left` has the files that keep the name."""

    def refuse(places: Places, reason: str) -> None:
        if places:
            # Without their text, since the model may not be allowed to read these files.
            listed = [f"{shown_path(path, cwd)}:{line}" for path, line in sorted(set(places))]
            more = ", and more" if len(listed) > _LISTED_PLACES else ""
            where = ", ".join(listed[:_LISTED_PLACES]) + more
            raise ToolError(f"Nothing was changed: {reason}. See {where}. Use edit.")

    word, denied = search.word, search.client.snapshot.denied
    uses = [(path, at.line + 1) for path in denied for at in Lines(denied[path]).occurrences(word)]
    refuse(uses, f"files that a rule denies hold {word}")
    unread = await asyncio.to_thread(_in_unread_files, word, next(iter(change.after)), root)
    refuse(unread, f"the language server cannot read the files that hold {word}")
    unfollowed = await _unfollowed_imports(search, change, left, root)
    refuse(unfollowed, f"files that hold {word} have imports that the server cannot follow")
    errors = await new_errors(search.client, change)
    refuse([(error.path, error.line) for error in errors], "the rename would cause errors")


def _in_unread_files(word: str, source: Path, root: Path) -> Places:
    """Find the word in files that hold the language's code inside another's, as Vue's do."""
    language = language_of(source.suffix)
    if language is None or not language.embedded_in:
        return []
    paths = [root / name for name in project_files(root) if name.endswith(language.embedded_in)]
    return [
        (path, at.line + 1)
        for path in paths
        if not in_dependency(path, root)
        for at in Lines(read_source(path) or "").occurrences(word)
    ]


async def _unfollowed_imports(
    search: Search, change: Change, left: list[Path], root: Path
) -> Places:
    """Find the imports of a changed module that the server fails on, and so saw no use through."""
    parts = {part for path in change.after for part in path.relative_to(root).with_suffix("").parts}
    module = whole_words(parts)
    texts = search.client.snapshot.texts

    def imports_it(line: str) -> re.Match[str] | None:
        return _IMPORT.search(line) and module.search(line)

    lines = {path: Lines(texts[path]) for path in left if path in texts}
    suspects = {path: texts[path] for path in lines if any(map(imports_it, lines[path].lines))}
    search.client.show(search.texts | suspects)
    return [
        (path, problem.range.start.line + 1)
        for path, problems in (await search.client.problems(suspects)).items()
        for problem in problems
        if imports_it(lines[path][problem.range.start.line])
    ]
