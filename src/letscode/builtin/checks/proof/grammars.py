"""Parsing the languages in which tests are told apart from the code around them."""

import ast
import importlib
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_GRAMMARS = {
    **dict.fromkeys(SCRIPTS, ("typescript", "language_tsx")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
}


def python_tree(data: bytes) -> ast.Module:
    """Raises `ValueError` if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(error) from None


def syntax_tree(suffix: str, data: bytes) -> "Node":
    """Raises `ValueError` for a language that has no grammar here."""
    import tree_sitter

    if suffix not in _GRAMMARS:
        raise ValueError(f"there is no grammar for {suffix}")
    package, entry = _GRAMMARS[suffix]
    grammar = getattr(importlib.import_module(f"tree_sitter_{package}"), entry)()
    return tree_sitter.Parser(tree_sitter.Language(grammar)).parse(data).root_node


def text_of(node: "Node | None") -> bytes:
    return (node and node.text) or b""
