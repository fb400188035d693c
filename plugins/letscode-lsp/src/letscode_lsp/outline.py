"""The symbols that a file declares."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from letscode_lsp.client import Client
from letscode_lsp.lines import Lines, whole_words
from letscode_lsp.protocol import DocumentSymbol, Position, Range

WORD = re.compile(r"(?!\d)[\w$]+")
_FUNCTION_KINDS = (6, 9, 12)  # Method, constructor, function.
_TYPE_PARAMETERS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")


class Declared(Struct, frozen=True):
    """A symbol that a file declares.

    `names` starts with what it stands in. A `local` one stands in a function.
    """

    names: tuple[str, ...]
    position: Position
    range: Range
    depth: int
    local: bool


async def outline(client: Client, path: Path, lines: Lines) -> list[Declared]:
    """List the symbols that an open file declares, in its order."""
    symbols = await client.ask("documentSymbol", path, list[DocumentSymbol]) or []
    return sorted(_flatten(symbols, lines, None, False), key=lambda found: found.range.start)


def _flatten(
    symbols: list[DocumentSymbol], lines: Lines, parent: Declared | None, local: bool
) -> Iterator[Declared]:
    for symbol in symbols:
        span = symbol.location.range if symbol.location else symbol.range
        own = _names(symbol.name)
        if span is None or not own:
            continue
        outer = parent.names if parent else _names(symbol.container_name or "")
        position = _position_of(own[-1], symbol.selection_range or span, lines)
        depth = parent.depth + 1 if parent else len(outer)
        declared = Declared((*outer, *own), position, span, depth, local)
        yield declared
        inside_function = local or symbol.kind in _FUNCTION_KINDS
        yield from _flatten(symbol.children or [], lines, declared, inside_function)


def _names(label: str) -> tuple[str, ...]:
    """Split a symbol's label into names.

    Servers label a symbol `(*Cart).Total`, `Cart::total` or `impl<T> Sum for Cart<T>`.
    """
    return tuple(WORD.findall(_TYPE_PARAMETERS.sub("", label)))


def _position_of(name: str, span: Range, lines: Lines) -> Position:
    found = whole_words([name]).search(lines.text, lines.offset(span.start), lines.offset(span.end))
    return lines.position(found.start()) if found else span.start
