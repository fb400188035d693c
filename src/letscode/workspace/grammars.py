"""Parsing source code with tree-sitter."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


def parse(grammar: str, source: bytes) -> "Node":
    """Parse with a grammar such as "bash". Raises `ModuleNotFoundError` if it is not installed."""
    from tree_sitter import Language, Parser

    shares_a_package = grammar in ("typescript", "tsx")
    package = "typescript" if shares_a_package else grammar
    entry = f"language_{grammar}" if shares_a_package else "language"
    language = getattr(importlib.import_module(f"tree_sitter_{package}"), entry)()
    return Parser(Language(language)).parse(source).root_node
