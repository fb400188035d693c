"""Whether a file that was just written still parses."""

import ast
import fnmatch
import json
import sys
import tomllib
import warnings
from pathlib import Path
from typing import NoReturn

from letscode import ExecutionEnv, decode_text, one_line

MAX_BYTES = 2_000_000
# These are named .json, but their readers take comments and trailing commas.
_JSON_WITH_COMMENTS = (
    "*/[jt]sconfig*.json",
    "*/.vscode/*",
    "*/.zed/*",
    "*devcontainer.json",
    "*/.eslintrc.json",
)


async def syntax_note(path: Path, env: ExecutionEnv) -> str | None:
    language = _LANGUAGES.get(path.suffix.lower())
    if language is None or (
        language[0] == "JSON" and any(fnmatch.fnmatch(str(path), p) for p in _JSON_WITH_COMMENTS)
    ):
        return None
    name, parse = language
    try:
        data = await env.read_bytes(path, 0, MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            parse(data)
    except (OSError, RecursionError, MemoryError):
        return None
    except (SyntaxError, ValueError) as error:
        problem = str(error)
        if isinstance(error, SyntaxError):
            problem = f"{error.msg} (line {error.lineno})" if error.lineno else error.msg
        return (
            f"Warning: {path.name} was saved, but has a syntax error and does not parse as "
            f"{name}: {one_line(problem, 300)}"
        )
    return None


def _python(data: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        ast.parse(data)


def _json(data: bytes) -> None:
    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a JSON value")

    json.loads(decode_text(data), parse_constant=refuse, parse_int=str)


def _toml(data: bytes) -> None:
    tomllib.loads(decode_text(data))


_PYTHON = (f"Python {sys.version_info.major}.{sys.version_info.minor}", _python)
_LANGUAGES = {".py": _PYTHON, ".pyi": _PYTHON, ".json": ("JSON", _json), ".toml": ("TOML", _toml)}
