"""From a name, and perhaps a file and a line, to the one symbol that is meant."""

import asyncio
import contextlib
import re
from pathlib import Path

from msgspec import Struct

from letscode import ToolError, shown_path
from letscode_lsp.client import Client
from letscode_lsp.connection import RefusedError, UnsupportedError
from letscode_lsp.lines import Lines, whole_words
from letscode_lsp.outline import outline
from letscode_lsp.protocol import Location, Position, path_of
from letscode_lsp.sources import Texts, read_source

PYTHON_FILES = (".py", ".pyi")
_MAX_OPEN_FILES = 300
_MAX_TRIED_USES = 30


class Place(Struct, frozen=True, order=True):
    path: Path
    position: Position


class Search:
    """The search for one name, during one turn with a server."""

    def __init__(self, client: Client, names: tuple[str, ...]) -> None:
        self.client, self.names, self.word = client, names, names[-1]
        self.texts: Texts = {}
        self.mentioning: list[Path] = []

    async def open_files(self, given: Texts) -> None:
        """Open the files that mention the name.

        Many servers look for references only in open files, or in the projects of those.
        """
        snapshot = self.client.snapshot
        self.mentioning = await asyncio.to_thread(snapshot.mentioning, self.word)
        declaring = re.compile(rf"\b(?:class|def|fn|func|function|type) {re.escape(self.word)}\b")
        paths = sorted(self.mentioning, key=lambda path: not declaring.search(snapshot.texts[path]))
        self.texts = given | {path: snapshot.texts[path] for path in paths[:_MAX_OPEN_FILES]}
        self.client.show(self.texts)
        await self.client.indexed()

    async def candidates(self, path: Path | None, line: int) -> list[Place]:
        """Find one place for each symbol that fits. `line` counts from 1; 0 is any."""
        paths = [path] if path else list(self.texts)
        places = []
        if not (path and line):
            with contextlib.suppress(UnsupportedError):
                places = await self._declarations(paths)
        if not places and (path or len(self.names) == 1):
            places = self._uses(paths, line)[:_MAX_TRIED_USES]
        by_definition: dict[Place, Place] = {}
        for place in places:
            if definitions := await self.definitions(place):
                by_definition.setdefault(definitions[0], place)
        return list(by_definition.values())

    async def definitions(self, place: Place) -> list[Place]:
        with contextlib.suppress(RefusedError):  # gopls refuses a place in a comment.
            return await self.places("definition", place)
        return []

    async def reexported_uses(self, place: Place) -> list[Place]:
        """Find the uses of a Python name that is re-exported.

        ty loses track of a name at `from a import b as b`, but still finds its definition.
        """
        reexport = whole_words([f"{self.word} as {self.word}"])
        is_reexported = any(map(reexport.search, self.texts.values()))
        if place.path.suffix not in PYTHON_FILES or not is_reexported:
            return []
        declared = set(await self.definitions(place))
        uses = self._occurrences(list(self.texts))
        return [use for use in uses if declared.intersection(await self.definitions(use))]

    async def places(self, what: str, place: Place, **more: object) -> list[Place]:
        shape = Location | list[Location]
        answer = await self.client.ask(what, place.path, shape, place.position, **more) or []
        locations = answer if isinstance(answer, list) else [answer]
        return sorted({Place(path_of(found.uri), found.range.start) for found in locations})

    def lines(self, path: Path) -> Lines:
        return Lines(self.texts.get(path) or read_source(path) or "")

    async def _declarations(self, paths: list[Path]) -> list[Place]:
        """Find where the name is declared.

        A symbol of exactly that name wins over members so named, and those over locals.
        """
        ranked: dict[tuple[bool, bool], dict[object, Place]] = {}
        for path in paths:
            for declared in await outline(self.client, path, self.lines(path)):
                names = (*path.with_suffix("").parts, *declared.names)
                if names[-len(self.names) :] == self.names:
                    rank = declared.local, len(declared.names) > len(self.names)
                    place = Place(path, declared.position)
                    ranked.setdefault(rank, {}).setdefault((path, declared.names), place)
        return list(ranked[min(ranked)].values()) if ranked else []

    def _occurrences(self, paths: list[Path]) -> list[Place]:
        return [Place(path, at) for path in paths for at in self.lines(path).occurrences(self.word)]

    def _uses(self, paths: list[Path], line: int) -> list[Place]:
        lines = {path: self.lines(path) for path in paths}
        places = self._occurrences(paths)
        if line:
            return [place for place in places if place.position.line + 1 == line]
        # Without a line, `Till.total` must not fall on some other class's `total`.
        owner = self.names[-2] if len(self.names) > 1 else ""
        return [p for p in places if owner in lines[p.path][p.position.line]]


def the_only(places: list[Place], name: str, where: str, cwd: Path) -> Place:
    if not places:
        raise ToolError(
            f"No symbol {name} was found in {where}. Give the path of a file that uses it, and "
            "leave out line unless the name stands on it."
        )
    if len(places) > 1:
        listed = [f"{shown_path(p.path, cwd)}:{p.position.line + 1}" for p in places[:20]]
        raise ToolError(
            f"{len(places)} symbols are called {name}. Give the path and line of one: "
            + ", ".join(listed)
        )
    return places[0]
