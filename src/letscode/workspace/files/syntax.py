"""The syntax errors that a change brought into a file."""

import ast
import fnmatch
import functools
import json
import re
import sys
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

from letscode.util.charsets import decode_text, decode_unicode
from letscode.util.text import one_line
from letscode.workspace.grammars import parse

_MAX_REPORTED = 3
# These are named .json, but their readers take comments and trailing commas.
_JSON_WITH_COMMENTS = (
    "*/[jt]sconfig*.json",
    "*/.vscode/*.json",
    "*/.zed/*.json",
    "*devcontainer.json",
    "*/.eslintrc.json",
)


class Fault(NamedTuple):
    """A syntax error.

    `identity` leaves out the position, so that an old fault is known after lines have moved.
    """

    identity: str
    description: str


class Language(NamedTuple):
    name: str
    faults: Callable[[bytes], list[Fault]]
    has_macros: bool = False


def can_check_syntax(path: Path) -> bool:
    """Whether `syntax_note` knows the language of a file of this name."""
    with_comments = any(fnmatch.fnmatch(str(path), pattern) for pattern in _JSON_WITH_COMMENTS)
    return path.suffix.lower() in _LANGUAGES and not with_comments


def syntax_note(path: Path, before: bytes | None, after: bytes) -> str | None:
    """A warning for the model if `after` has syntax errors that `before` had not.

    `before` is None for a new file, or if the old content is not known.
    """
    if (language := _LANGUAGES.get(path.suffix.lower())) is None:
        return None
    try:
        faults = language.faults(after)
        old = language.faults(before) if faults and before else []
    except (RecursionError, MemoryError, ModuleNotFoundError):  # C and C++ need an extra.
        return None
    known = Counter(fault.identity for fault in old)
    new = []
    for fault in faults:
        known[fault.identity] -= 1
        if known[fault.identity] < 0:
            new.append(one_line(fault.description, 300))
    if not new:
        return None
    found = "; ".join(new[:_MAX_REPORTED])
    if language.has_macros:  # They trip the grammar in most real headers.
        return f"{path.name} was saved. Unless a macro explains it, it has a syntax error: {found}"
    return (
        f"Warning: {path.name} was saved, but has a syntax error and does not parse as "
        f"{language.name}: {found}"
    )


def _fault(data: bytes, problem: str, line: int | None) -> Fault:
    if not line:
        return Fault(problem, problem)
    text = "".join(decode_text(data).split("\n")[line - 1 : line]).strip()
    return Fault(re.sub(r"\d+", "", problem) + text, f"{problem} (line {line})")


def _python(data: bytes) -> list[Fault]:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(data)
    except SyntaxError as error:
        return [_fault(data, error.msg, error.lineno)]
    except ValueError as error:
        return [_fault(data, str(error), None)]
    return []


def _json(data: bytes, *, strict: bool = True) -> list[Fault]:
    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a JSON value")

    try:
        json.loads(data, parse_constant=refuse if strict else str, parse_int=str)
    except json.JSONDecodeError as error:
        return [_fault(data, error.msg, error.lineno)]
    except ValueError as error:
        return [_fault(data, str(error), None)]
    return []


def _notebook(data: bytes) -> list[Fault]:
    if faults := _json(data, strict=False):
        return faults
    match json.loads(data, parse_int=str):
        case {"cells": list()} | {"worksheets": list()}:
            return []
    return [_fault(data, "it has no list of cells", None)]


def _toml(data: bytes) -> list[Fault]:
    try:
        tomllib.loads(decode_unicode(data))
    except ValueError as error:
        return [Fault(re.sub(r"\d+", "", str(error)), str(error))]
    return []


def _yaml(data: bytes) -> list[Fault]:
    import yaml

    if re.search(rb"(?<!\$)\{\{|\{%|<%", data):
        return []  # A template is YAML only once it has been filled in.
    try:
        for _ in yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        return [_fault(data, str(error.problem), line)]
    except yaml.YAMLError as error:
        return [_fault(data, str(error), None)]
    return []


def _by_grammar(name: str, grammar: str) -> Language:
    return Language(name, functools.partial(_grammar_faults, grammar))


def _grammar_faults(grammar: str, data: bytes) -> list[Fault]:
    source = (decode_text(data) + "\n").encode()
    lines = source.decode().split("\n")
    faults = []
    waiting = [parse(grammar, source)]
    while waiting:
        node = waiting.pop()
        inner = [child for child in node.children if child.has_error]
        waiting += reversed(inner)
        if node.has_error and not inner:
            row, _ = node.start_point
            problem = f"missing {node.type}" if node.is_missing else "error"
            text = lines[row].strip()[:100]
            faults.append(Fault(problem + text, f"{problem} near line {row + 1}, `{text}`"))
    return faults


def _c_or_cpp(data: bytes) -> list[Fault]:
    """The faults of a header as C or as C++, whichever are fewer."""
    return min(_C.faults(data), _CPP.faults(data), key=len)


_C = _by_grammar("C", "c")._replace(has_macros=True)
_CPP = _by_grammar("C++", "cpp")._replace(has_macros=True)
_SUFFIXES = {
    ".py .pyi": Language(f"Python {sys.version_info.major}.{sys.version_info.minor}", _python),
    ".json": Language("JSON", _json),
    ".ipynb": Language("a notebook's JSON", _notebook),
    ".toml": Language("TOML", _toml),
    ".yaml .yml": Language("YAML", _yaml),
    ".js .jsx .mjs .cjs": _by_grammar("JavaScript", "javascript"),
    ".ts .mts .cts": _by_grammar("TypeScript", "typescript"),
    ".tsx": _by_grammar("TSX", "tsx"),
    ".go": _by_grammar("Go", "go"),
    ".rs": _by_grammar("Rust", "rust"),
    ".java": _by_grammar("Java", "java"),
    ".sh .bash": _by_grammar("Bash", "bash"),
    ".c": _C,
    ".cc .cpp .cxx .hh .hpp .hxx": _CPP,
    ".h": Language("C or C++", _c_or_cpp, has_macros=True),
}
_LANGUAGES = {suffix: language for names, language in _SUFFIXES.items() for suffix in names.split()}
