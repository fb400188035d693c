"""Parsing the languages in which tests are told apart from the code around them."""

import ast
import warnings
from typing import TYPE_CHECKING

from letscode.workspace.grammars import parse

if TYPE_CHECKING:
    from tree_sitter import Node

SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_GRAMMARS = {
    **dict.fromkeys(SCRIPTS, "tsx"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".go": "go",
    ".rs": "rust",
}


def python_tree(data: bytes) -> ast.Module:
    """Parse Python, or raise `ValueError`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(error) from None


def syntax_tree(suffix: str, data: bytes) -> "Node":
    """Parse the language of `suffix`. Raises `ValueError` if it has no grammar here."""
    if suffix not in _GRAMMARS:
        raise ValueError(f"there is no grammar for {suffix}")
    return parse(_GRAMMARS[suffix], data)


def text_of(node: "Node | None") -> bytes:
    return (node and node.text) or b""
