"""What the `symbol` tool does."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from pathlib import Path

from letscode import (
    Context,
    Effects,
    ToolError,
    ToolResult,
    find_path,
    one_line,
    save_changes,
    shown_path,
)
from letscode_lsp.checker import Checker
from letscode_lsp.client import Client
from letscode_lsp.hub import Hub
from letscode_lsp.installed import sample_files
from letscode_lsp.lines import Lines
from letscode_lsp.outline import WORD, outline
from letscode_lsp.protocol import Hover
from letscode_lsp.rename import LineNumbers, plan_rename
from letscode_lsp.results import WITHHELD, fitted, may_show
from letscode_lsp.search import Place, Search, the_only
from letscode_lsp.sources import MAX_FILE_BYTES, read_source

_PATIENCE_SECONDS = 60
_LINE_CHARS = 160
_ARGUMENTS = re.compile(r"(?<=\w)\(.*\)$")


async def run_action(
    hub: Hub, ctx: Context, action: str, name: str, path: str, line: int, new_name: str
) -> ToolResult:
    file = await _source_file(ctx, path)
    if action == "outline":
        if file is None:
            raise ToolError("An outline needs the path of a file.")
        return ToolResult(await _outline(ctx, await hub.checker_for(file), file))
    name = _ARGUMENTS.sub("", name)
    if not WORD.search(name):
        raise ToolError("Give the name of the symbol.")
    query = Query(ctx, name, file, line)
    checker = await (hub.checker_for(file) if file else _checker_by_name(hub, ctx, query.word))
    if action == "rename":
        return await query.rename(checker, new_name)
    if action == "type":
        return ToolResult(await query.type(checker))
    return ToolResult(await query.places(checker, action))


class Query:
    """A call about one name. The user is asked only after the server's turn, to keep it short."""

    def __init__(self, ctx: Context, name: str, file: Path | None, line: int) -> None:
        self._ctx, self._name, self._file, self._line = ctx, name, file, line
        self._names = tuple(WORD.findall(name))
        self.word = self._names[-1]

    async def places(self, checker: Checker, what: str) -> str:
        more = {"context": {"includeDeclaration": True}} if what == "references" else {}
        async with self._found(checker) as (search, place):
            places = await search.places(what, place, **more)
            if what == "references":
                places = sorted({*places, *await search.reexported_uses(place)})
        listed = []
        for path in dict.fromkeys(place.path for place in places):
            shown = path == self._file or await may_show(path, self._ctx)
            name, lines = shown_path(path, self._ctx.cwd), search.lines(path)
            for number in sorted({p.position.line for p in places if p.path == path}):
                text = one_line(lines[number], _LINE_CHARS) if shown else WITHHELD
                listed.append(f"{name}:{number + 1}: {text}")
        return fitted(listed, self._ctx) or f"{checker.server.name} knows of no {what}."

    async def type(self, checker: Checker) -> str:
        async with self._found(checker) as (search, place):
            hover: Hover | None = await search.client.ask(
                "hover", place.path, Hover, place.position
            )
            sources = [place, *await search.definitions(place)]
        # A type can hold a constant's value, and documentation, from where it is declared.
        await self._ctx.authorize(Effects(reads=tuple({str(found.path) for found in sources})))
        contents = hover.contents if hover else []
        parts = contents if isinstance(contents, list) else [contents]
        text = "\n".join(part if isinstance(part, str) else part.value for part in parts).strip()
        lines = [line[:1_000] for line in text.splitlines()]
        return fitted(lines, self._ctx, 3_000) or f"{checker.server.name} knows of no type."

    async def rename(self, checker: Checker, new_name: str) -> ToolResult:
        if not WORD.fullmatch(new_name) or new_name == self.word:
            raise ToolError("Give new_name: one identifier that differs from the old one.")
        async with self._found(checker) as (search, place):
            root = checker.server.found.root
            rename = await plan_rename(search, place, new_name, root, self._ctx.cwd)
        paths = tuple(str(change.path) for change in rename.changes)
        await self._ctx.authorize(Effects(reads=paths))  # Together, and before a diff is shown.
        details = await save_changes(self._ctx, rename.changes)
        checker.renamed[self.word] = new_name

        files = sorted(shown_path(change.path, self._ctx.cwd) for change in rename.changes)
        parts = [f"Renamed {self.word} to {new_name} in:", fitted(files, self._ctx, 2_000)]
        if rename.left:
            parts.append(f"{self.word} remains here, as text or as another symbol:")
            parts.append(self._listed(rename.left))
        if rename.taken:
            parts.append(f"{new_name} was in use here already. Check that the two do not clash:")
            parts.append(self._listed(rename.taken))
        return ToolResult("\n".join(parts), details=details.as_dict())

    def _listed(self, numbers: LineNumbers) -> str:
        listed = [
            f"{shown_path(path, self._ctx.cwd)}:{','.join(map(str, lines[:20]))}"
            for path, lines in numbers.items()
        ]
        return fitted(listed, self._ctx, 2_000)

    @contextlib.asynccontextmanager
    async def _found(self, checker: Checker) -> AsyncIterator[tuple[Search, Place]]:
        file, cwd = self._file, self._ctx.cwd
        where = shown_path(file, cwd) if file else "the project"
        async with _turn(checker) as client:
            search = Search(client, self._names)
            await search.open_files({file: read_source(file) or ""} if file else {})
            candidates = await search.candidates(file, self._line)
            yield search, the_only(candidates, self._name, where, cwd)


@contextlib.asynccontextmanager
async def _turn(checker: Checker) -> AsyncIterator[Client]:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS), checker.server.turn() as client:
            yield client
    except TimeoutError:
        raise ToolError(
            f"{checker.server.name} has not answered in {_PATIENCE_SECONDS} s. It may still be "
            "loading the project: search with bash, or try again later."
        ) from None


async def _source_file(ctx: Context, path: str) -> Path | None:
    """Resolve the path of a source file. None stands for the whole project."""
    file = await find_path(ctx.env, path or ".")
    if file.is_dir():
        return None
    if not file.exists():
        raise ToolError(f"{path} does not exist.")
    await ctx.authorize(Effects(reads=(str(file),)))  # It may be a look-alike of `path`.
    if read_source(file) is None:
        raise ToolError(f"{path} is not a text file of at most {MAX_FILE_BYTES // 10**6} MB.")
    return file


async def _checker_by_name(hub: Hub, ctx: Context, word: str) -> Checker:
    """Find the checker of the language that has the most files with the word."""
    checkers = set(hub.checkers.values())
    for sample in sample_files(ctx.settings):
        with contextlib.suppress(ToolError):
            checkers.add(await hub.checker_for(sample))
    uses = {}
    for checker in checkers:
        snapshot = await checker.server.snapshot()
        uses[checker] = await asyncio.to_thread(snapshot.mentioning, word)
    paths = max(uses.values(), key=len, default=[])
    if not paths:
        raise ToolError(f"No file that a language server serves holds {word}. Give a path.")
    return await hub.checker_for(paths[0])


async def _outline(ctx: Context, checker: Checker, file: Path) -> str:
    lines = Lines(read_source(file) or "")
    async with _turn(checker) as client:
        client.show({file: lines.text})
        declared = [symbol for symbol in await outline(client, file, lines) if not symbol.local]
    listed: dict[int, str] = {}
    for symbol in declared:
        span = f"{symbol.range.start.line + 1}-{symbol.range.end.line + 1}"
        head = one_line(lines[symbol.position.line], _LINE_CHARS)
        listed.setdefault(symbol.position.line, f"{'  ' * symbol.depth}{span}: {head}")
    return fitted(list(listed.values()), ctx) or "It declares nothing."
