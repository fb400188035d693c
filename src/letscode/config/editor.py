"""Changing one value of a config file, and nothing else in it."""

import copy
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from letscode.config.file import ConfigError, read_config
from letscode.core.errors import LetscodeError
from letscode.util.files import write_atomically

_HEADER = re.compile(r"\s*\[([^\[\]]+)\]\s*(#.*)?")
_MAX_LINES_OF_A_VALUE = 200


def set_value(path: Path, key: str, value: Any) -> None:
    """Set a dotted `key`. Of several ways to write it, the first that parses right is saved."""
    try:
        text, values = read_config(path)
    except ConfigError as error:
        raise LetscodeError(f"{error}. Mend that first; nothing was changed.") from None
    *tables, name = key.split(".")
    expected = table = copy.deepcopy(values)
    for part in tables:
        table = table.setdefault(part, {})
        if not isinstance(table, dict):
            raise LetscodeError(f"{part} in {path} is not a table, so {key} cannot be set.")
    table[name] = value
    lines = text.removesuffix("\n").split("\n") if text else []
    for draft in _drafts(lines, tables, name, _rendered(value)):
        if _parsed(result := "\n".join(draft) + "\n") == expected:
            windows = bool(text) and b"\r\n" in path.read_bytes()
            return write_atomically(path, result.replace("\n", "\r\n") if windows else result)
    raise LetscodeError(f"Cannot set {key} without rewriting other settings. Edit {path} yourself.")


def _rendered(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_rendered, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(k)} = {_rendered(v)}' for k, v in value.items())} }}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def _key(*parts: str) -> str:
    return ".".join(tomli_w.dumps({part: 0}).removesuffix(" = 0\n") for part in parts)


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except ValueError:
        return None


def _drafts(lines: list[str], tables: list[str], name: str, value: str) -> Iterator[list[str]]:
    assignment = re.compile(rf"""(\s*(?:[^#=]*\.)?["']?{re.escape(name)}["']?\s*=\s*)""")
    for start, line in enumerate(lines):
        if head := assignment.match(line):
            for end in range(start + 1, min(start + _MAX_LINES_OF_A_VALUE, len(lines)) + 1):
                if _parsed(old := "\n".join(lines[start:end])) is not None:
                    yield [*lines[:start], head[1] + value + _comment(old), *lines[end:]]
                    break
    headers = {n: found[1] for n, line in enumerate(lines) if (found := _HEADER.fullmatch(line))}
    for number, header in headers.items():
        if tables and _parsed(f"[{header}]") == _parsed(f"[{_key(*tables)}]"):
            yield [*lines[: number + 1], f"{_key(name)} = {value}", *lines[number + 1 :]]
    if tables:
        yield [*lines, *([""] if lines else []), f"[{_key(*tables)}]", f"{_key(name)} = {value}"]
    # Above the first table, even a commented one, and above the comments that introduce it.
    top = next((n for n, line in enumerate(lines) if _HEADER.fullmatch(line.lstrip("# "))), None)
    while top and lines[top - 1].startswith("#"):
        top -= 1
    for place in (len(lines) if top is None else top, 0):
        yield [*lines[:place], f"{_key(*tables, name)} = {value}", *lines[place:]]


def _comment(assignment: str) -> str:
    """The comment that ends an assignment; a `#` inside a string is not one."""
    for mark in re.finditer(r"[ \t]*#", assignment):
        if _parsed(assignment[: mark.start()]) is not None:
            return assignment[mark.start() :]
    return ""
