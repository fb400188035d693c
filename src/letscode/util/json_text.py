"""JSON that survives what models, servers and plugins put in it."""

import json
import re
from typing import Any

import msgspec

from letscode.util.text import well_formed


def to_json(value: object) -> bytes:
    """Encode anything, even with lone surrogates or a plugin's own objects inside."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        return msgspec.json.encode(_mended(msgspec.to_builtins(value, enc_hook=str)))


def from_json(data: bytes | str) -> Any:
    """Decode JSON, replacing lone surrogates and bad UTF-8. Raises `ValueError`."""
    text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return _mended(json.loads(text, strict=False))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def from_commented_json(text: str) -> Any:
    """Decode JSON that may have comments and trailing commas. Raises `ValueError` with the line."""
    import pyjson5

    try:
        return pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        place = re.search(r"near (\d+)", error.args[0])
        line = text.count("\n", 0, int(place[1]) - 1 if place and place[1] != "0" else 0) + 1
        raise ValueError(f"the JSON has a mistake at or after line {line}") from None


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mended(item) for item in value]
    return value
