"""The parts of a server's messages that are read. Servers differ too much to check the rest."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct
from pygls.uris import to_fs_path

Json = dict[str, Any]
CREATED, CHANGED, DELETED = 1, 2, 3
ERROR, WARNING = 1, 2
IMPORTERS = "importers"
"""A request of our own, and its capability: the places that import a file."""


def path_of(uri: str) -> Path:
    return Path(os.path.realpath(path)) if (path := to_fs_path(uri)) else Path(uri)


class Position(Struct, frozen=True, order=True):
    """A place in a text. Both count from 0, and `character` counts UTF-16 units."""

    line: int
    character: int


class Range(Struct, frozen=True):
    start: Position
    end: Position


class Location(Struct, frozen=True):
    uri: str
    range: Range


class Diagnostic(Struct):
    range: Range
    message: str
    severity: int | None = None

    @property
    def is_error(self) -> bool:
        return self.severity in (None, ERROR)

    @property
    def is_problem(self) -> bool:
        return self.is_error or self.severity == WARNING


class DiagnosticReport(Struct):
    items: list[Diagnostic] | None = None


class Published(Struct):
    uri: str
    diagnostics: list[Diagnostic] | None = None
    version: int | None = None


class DocumentSymbol(Struct, rename="camel"):
    """A symbol in an outline.

    Older servers give a flat list, with `location` and `container_name` in place of the rest.
    """

    name: str
    kind: int
    range: Range | None = None
    selection_range: Range | None = None
    children: "list[DocumentSymbol] | None" = None
    location: Location | None = None
    container_name: str | None = None


class Markup(Struct):
    value: str


class Hover(Struct):
    contents: str | Markup | list[str | Markup]


class TextEdit(Struct, frozen=True, rename="camel"):
    range: Range
    new_text: str


class DocumentName(Struct):
    uri: str


class DocumentChange(Struct, rename="camel"):
    """The edits to one file. One that moves, creates or deletes a file has no `text_document`."""

    text_document: DocumentName | None = None
    edits: list[TextEdit] = []


class WorkspaceEdit(Struct, rename="camel"):
    changes: dict[str, list[TextEdit]] | None = None
    document_changes: list[DocumentChange] | None = None
