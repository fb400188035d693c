"""Files that hold both: tests inside source files, and a runner's settings inside a manifest."""

import ast
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from letscode.builtin.checks.proof import build_files
from letscode.builtin.checks.proof.grammars import SCRIPTS, python_tree, syntax_tree, text_of
from letscode.util.charsets import decode_unicode
from letscode.util.json_text import from_commented_json

_RUNNER_KEYS = {
    "package.json": "scripts config jest vitest mocha ava tap c8 nyc eslintConfig",
    "pyproject.toml": (
        "tool.pytest tool.coverage tool.tox tool.mypy tool.pyright tool.ruff tool.poe "
        "tool.hatch.envs tool.pdm.scripts tool.taskipy tool.pixi.tasks"
    ),
    "Cargo.toml": (
        "test lib.test lib.doctest lib.harness package.autotests workspace.default-members"
    ),
    "composer.json": "scripts",
    "deno.json": "tasks test",
    "deno.jsonc": "tasks test",
}
_RUST_TEST = re.compile(rb"#\[\s*(cfg\((all\()?test\b|([\w:]+::)?test\b)")
_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Span(NamedTuple):
    """Where a test is, or would go. `blank` stands in for none, and `joint` follows a new one."""

    start: int
    end: int
    is_test: bool = True
    blank: bytes = b""
    joint: bytes = b""


def is_manifest(path: Path) -> bool:
    return path.name in _RUNNER_KEYS or path.name in build_files.PIECES


def may_hold_tests(path: Path) -> bool:
    return path.suffix in _SOURCES


def grafted(path: Path, code: bytes, tests: bytes) -> bytes:
    """Give the version `code` of a file with the tests, or settings, of the version `tests`.

    That is `code` itself if theirs are the same, or if either cannot be parsed.
    """
    if path.name in build_files.PIECES:
        return build_files.with_test_settings(path.name, code, tests)
    try:
        if is_manifest(path):
            return _with_settings(path, code, tests)
        mark, spans_in = _SOURCES[path.suffix]
        if not (mark.search(code) or mark.search(tests)):
            return code
        return _with_tests(code, spans_in(code), tests, spans_in(tests))
    except (ValueError, TypeError, AttributeError):
        return code


def _with_settings(path: Path, code: bytes, tests: bytes) -> bytes:
    import tomlkit

    is_json = path.suffix != ".toml"
    load: Callable[[str], Any] = from_commented_json if is_json else tomlkit.parse
    blank = "{}" if is_json else ""
    ours, theirs = (load(decode_unicode(data) or blank) for data in (code, tests))
    keys = [key.split(".") for key in _RUNNER_KEYS[path.name].split()]
    differing = [key for key in keys if _setting(ours, key) != _setting(theirs, key)]
    for key in differing:
        table = ours
        for name in key[:-1]:
            if name not in table:
                table[name] = {}
            table = table[name]
        if (value := _setting(theirs, key)) is None:
            del table[key[-1]]
        else:
            table[key[-1]] = value
    if not differing:
        return code
    text = json.dumps(ours, indent=2, ensure_ascii=False) + "\n" if is_json else tomlkit.dumps(ours)
    return text.encode()


def _setting(table: Any, key: list[str]) -> Any:
    for name in key:
        if (table := table.get(name)) is None:
            return None
    return table.unwrap() if hasattr(table, "unwrap") else table


def _with_tests(
    code: bytes, ours: dict[str, _Span], tests: bytes, theirs: dict[str, _Span]
) -> bytes:
    pieces, position = [], 0
    for name, span in sorted(ours.items(), key=lambda item: item[1]):
        other = theirs.get(name)
        if span.start < position or not (span.is_test or (other and other.is_test)):
            continue
        wanted = other and tests[other.start : other.end]
        pieces += [code[position : span.start], wanted + span.joint if wanted else span.blank]
        position = span.end
    # A docstring whose function is gone has no place.
    missing = (span for name, span in theirs.items() if name not in ours and name[:4] != "doc ")
    added = (b"\n" + tests[span.start : span.end] + b"\n" for span in missing)
    return b"".join([*pieces, code[position:], *added])


def _python_spans(data: bytes) -> dict[str, _Span]:
    """Find the docstrings, of which those with examples are tests, and unittest's classes."""
    lines = data.splitlines(keepends=True)
    starts = [0, *itertools.accumulate(map(len, lines))]
    starts[0] = len(data) - len(data.removeprefix(b"\xef\xbb\xbf"))

    def span_of(node: ast.stmt) -> tuple[int, int]:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        end = starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        return starts[first - 1] + node.col_offset, end

    tree, spans = python_tree(data), {}
    for name, node in _documented(tree, "doc "):
        start, end = span_of(node.body[0])
        if (docstring := ast.get_docstring(node)) is not None:
            spans[name] = _Span(start, end, ">>>" in docstring, blank=b'"""Left out."""')
        else:
            indent = data[start - node.body[0].col_offset : start]
            spans[name] = _Span(
                start, start, False, joint=b"; " if indent.strip() else b"\n" + indent
            )
    for each in tree.body:
        if isinstance(each, ast.ClassDef) and "TestCase" in "".join(map(ast.unparse, each.bases)):
            spans[each.name] = _Span(*span_of(each))
    return spans


def _documented(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    if node.body:
        yield name, node
    for inner in node.body:
        if isinstance(inner, _DEFINITION):
            yield from _documented(inner, f"{name}.{inner.name}")


def _rust_spans(data: bytes) -> dict[str, _Span]:
    """Find the items that are marked as tests, or as compiled only for them."""
    spans, attributes = {}, []
    for node in syntax_tree(".rs", data).children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif not node.type.endswith("comment"):
            if any(_RUST_TEST.match(text_of(attribute)) for attribute in attributes):
                name = text_of(node.child_by_field_name("name") or node)
                spans[repr(name)] = _Span(attributes[0].start_byte, node.end_byte)
            attributes = []
    return spans


def _vitest_spans(suffix: str, data: bytes) -> dict[str, _Span]:
    blocks = (
        node
        for node in syntax_tree(suffix, data).children
        if b"import.meta.vitest" in text_of(node.child_by_field_name("condition"))
    )
    return {str(n): _Span(node.start_byte, node.end_byte) for n, node in enumerate(blocks)}


# By suffix, what a file with tests must contain, and how they are found.
_SOURCES: dict[str, tuple[re.Pattern[bytes], Callable[[bytes], dict[str, _Span]]]] = {
    ".py": (re.compile(rb">>>|TestCase"), _python_spans),
    ".rs": (_RUST_TEST, _rust_spans),
    **{
        suffix: (re.compile(rb"import\.meta\.vitest"), functools.partial(_vitest_spans, suffix))
        for suffix in SCRIPTS
    },
}
