"""The test cases that a file has gained, and whether that is all that happened to it."""

import ast
import re
from collections import Counter
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from letscode.builtin.checks.proof.grammars import python_tree, syntax_tree, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_WORD = re.compile(r"\w+")
_IMPORT_WORDS = {"as", "from", "import", "type", "use"}
_IMPORTS = {"import_statement", "import_declaration", "use_declaration"}
_TITLED = re.compile(rb"""(?:it|test|describe)\(\s*(["'`])(.+?)\1""")
_GO_TEST = re.compile(rb"func ((?!TestMain\b)Test\w+)\(")
_DIRECTIVE = re.compile(r"^//go:|@")
_FOCUS = re.compile(rb"\.only\b|\bonly:|\bf(it|describe)\(")


class Gain(NamedTuple):
    """The names of the new cases. It is `pure` if the rest of the file means what it did."""

    names: list[str]
    pure: bool


class _Outline:
    """A file as its cases' names, its imports, and all else but the cases that are not `known`."""

    def __init__(self, path: Path, data: bytes, known: Container[str] | None) -> None:
        self.names: list[str] = []
        self.imports: Counter[str] = Counter()
        self.rest: list[str] = []
        self._known = known
        if path.suffix == ".py":
            self._read_python(python_tree(data).body, "")
        else:
            self._read(syntax_tree(path.suffix, data))

    def _is_new(self, name: str) -> bool:
        self.names.append(name)
        return self._known is not None and name not in self._known

    def _read_python(self, body: list[ast.stmt], scope: str) -> None:
        for node in body:
            name = getattr(node, "name", "")
            kept = len(self.rest)
            if isinstance(node, ast.Import | ast.ImportFrom):
                self.imports.update(_WORD.findall(ast.unparse(node).replace("*", "_all_")))
            elif isinstance(node, ast.ClassDef):
                self.rest += [name, *map(ast.unparse, (*node.decorator_list, *node.bases))]
                self._read_python(node.body, f"{scope}{name}::")
                self.rest.append("end")
            else:
                self.rest.append(ast.unparse(node))
            if name.lower().startswith("test") and self._is_new(scope + name):
                del self.rest[kept:]

    def _read(self, parent: "Node") -> None:
        attributes_from, is_marked = len(self.rest), False
        for node in parent.children:
            text = text_of(node).decode(errors="replace")
            if node.type == "attribute_item":  # Rust's belong to the item that follows them.
                self.rest.append(text)
                is_marked |= text.endswith("test]")
                continue
            if node.type in _IMPORTS:
                self.imports.update(_WORD.findall(text))
            elif not node.type.endswith("comment") or _DIRECTIVE.search(text):
                self.rest += [] if node.child_count and "string" not in node.type else [text]
                self._read(node)
            if (name := _case_name(node, is_marked)) and self._is_new(name):
                del self.rest[attributes_from:]
            attributes_from, is_marked = len(self.rest), False


def _case_name(node: "Node", is_marked: bool) -> str:
    name = b""
    if node.type == "expression_statement" and (found := _TITLED.match(text_of(node))):
        name = found[2]
    elif node.type == "function_declaration" and (found := _GO_TEST.match(text_of(node))):
        name = found[1]
    elif node.type == "function_item" and is_marked:
        name = text_of(node.child_by_field_name("name"))
    return name.decode(errors="replace")


def gain(path: Path, old: bytes, new: bytes) -> Gain:
    """Compare two versions of a file. Of one that cannot be parsed, nothing is known."""
    try:
        before = _Outline(path, old, None)
        known = set(before.names)
        after = _Outline(path, new, known)
    except (ValueError, RecursionError):
        return Gain([], False)
    names = [name.rpartition("::")[2] for name in after.names if name not in known]
    # Another import of a name that the old tests use could give that name another meaning.
    in_use = {*_WORD.findall(" ".join(before.rest)), "_all_"} - _IMPORT_WORDS
    same_imports = before.imports <= after.imports and in_use.isdisjoint(
        after.imports - before.imports
    )
    focuses = len(_FOCUS.findall(new)) > len(_FOCUS.findall(old))
    return Gain(names, bool(names) and before.rest == after.rest and same_imports and not focuses)
