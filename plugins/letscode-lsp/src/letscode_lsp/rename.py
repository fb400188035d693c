"""A rename: the server's edits, turned into new content for each file."""

import contextlib
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from letscode import FileChange, ToolError, text_codec
from letscode_lsp.installed import in_dependency
from letscode_lsp.lines import Lines, whole_words
from letscode_lsp.new_errors import Change
from letscode_lsp.protocol import Range, TextEdit, WorkspaceEdit, path_of
from letscode_lsp.rename_gaps import require_whole
from letscode_lsp.search import PYTHON_FILES, Place, Search
from letscode_lsp.sources import Texts, source_text

Edits = dict[Path, dict[Range, TextEdit]]
LineNumbers = dict[Path, list[int]]
_EXPORT_LIST = re.compile(r"^__all__\b[^=\n]*= *[\[(][^\])]*", re.MULTILINE)


class Rename(Struct):
    """The changes that a rename makes.

    `left` is where the old name still stands, and `taken` where the new one stood already.
    """

    changes: list[FileChange]
    left: LineNumbers
    taken: LineNumbers


async def plan_rename(search: Search, place: Place, new_name: str, root: Path, cwd: Path) -> Rename:
    place = await _declaration(search, place)
    edits = await _edits_through_exports(search, place, new_name)
    if not edits:
        raise ToolError(f"The language server cannot rename {search.word}. Use edit.")
    for use in await search.reexported_uses(place):
        length = len(search.word.encode("utf-16-le")) // 2
        span = Range(use.position, replace(use.position, character=use.position.character + length))
        edits.setdefault(use.path, {}).setdefault(span, TextEdit(span, new_name))
    for path in edits:
        if not path.is_relative_to(root) or in_dependency(path, root):
            raise ToolError(f"Nothing was changed: {search.word} belongs to a library, in {path}.")
    changes = [_changed(search, path, list(edits[path].values()), new_name) for path in edits]
    texts = {path: search.client.snapshot.texts[path] for path in search.mentioning}
    texts |= {change.path: source_text(change.after) or "" for change in changes}
    originals = {change.path: source_text(change.before or b"") or "" for change in changes}
    left = _lines_with(search.word, texts)
    whole = Change(originals, {path: texts[path] for path in originals}, {search.word: new_name})
    await require_whole(search, whole, list(left), root, cwd)
    return Rename(changes, left, _lines_with(new_name, originals))


def _lines_with(word: str, texts: Texts) -> LineNumbers:
    found = {path: Lines(text).occurrences(word) for path, text in texts.items()}
    return {
        path: sorted({at.line + 1 for at in places}) for path, places in found.items() if places
    }


async def _declaration(search: Search, place: Place) -> Place:
    """Move to where the symbol is declared.

    Asked at an import, a server would only give that file an alias.
    """
    for definition in (await search.definitions(place))[:1]:
        lines = search.lines(definition.path)
        if not whole_words([search.word]).match(lines.text, lines.offset(definition.position)):
            break  # The name is an alias already.
        if definition.path in search.texts:
            return definition
        if definition.path not in search.client.snapshot.texts:
            raise ToolError(
                f"Nothing was changed: {search.word} is declared in {definition.path}, which is "
                "not one of the project's source files."
            )
    return place


async def _edits_through_exports(search: Search, start: Place, new_name: str) -> Edits:
    """Collect the rename's edits.

    TypeScript stops at `export { new as old }`. A second rename from there carries it on.
    """
    edits: Edits = {}
    starts = [start]
    stopped = f"{new_name} as {search.word}"
    for place in starts:
        for path, edit in await _ask(search, place, new_name):
            known = edits.setdefault(path, {})
            if edit.new_text == stopped and edit.range not in known:
                starts.append(Place(path, edit.range.start))
                edit = replace(edit, new_text=new_name)
            known.setdefault(edit.range, edit)
    return edits


async def _ask(search: Search, place: Place, new_name: str) -> list[tuple[Path, TextEdit]]:
    answer: WorkspaceEdit | None = await search.client.ask(
        "rename", place.path, WorkspaceEdit, place.position, newName=new_name
    )
    if answer is None:
        return []
    by_file = [] if answer.document_changes else list((answer.changes or {}).items())
    for change in answer.document_changes or []:
        if change.text_document is None:
            raise ToolError("Nothing was changed: this rename would move files. Use bash and edit.")
        by_file.append((change.text_document.uri, change.edits))
    return [(path_of(uri), edit) for uri, edits in by_file for edit in edits]


def _changed(search: Search, path: Path, edits: list[TextEdit], new_name: str) -> FileChange:
    before = path.read_bytes()
    codec, text = text_codec(before), source_text(before)
    stale = ToolError(f"Nothing was changed: the server's edits do not fit {path}. Try again.")
    if codec is None or text is None or text != search.texts.get(path, text):
        raise stale
    lines, pieces, done = Lines(text), [], 0
    for edit in sorted(edits, key=lambda edit: (edit.range.start, edit.range.end)):
        start, end = lines.offset(edit.range.start), lines.offset(edit.range.end)
        if start < done or (edit.new_text == new_name and text[start:end] != search.word):
            raise stale
        pieces += [text[done:start], edit.new_text]
        done = end
    after = "".join([*pieces, text[done:]])
    if path.suffix in PYTHON_FILES:
        after = _with_export_renamed(after, search.word, new_name)
    with contextlib.suppress(UnicodeEncodeError):
        if text.encode(codec) == before:
            return FileChange(path, before, after.encode(codec))
    raise ToolError(
        f"Nothing was changed: {path} cannot be saved exactly in its encoding, {codec}. Use edit."
    )


def _with_export_renamed(module: str, old: str, new: str) -> str:
    """Rename the entry in `__all__`.

    ty leaves `__all__` alone. If nothing else has the old name now, its entry is this symbol.
    """
    name = whole_words([old])
    if name.search(_EXPORT_LIST.sub("", module)):
        return module
    return _EXPORT_LIST.sub(lambda exports: name.sub(new, exports[0]), module)
