"""JSON that survives what models, servers and plugins put in it."""

import json
import re
from collections.abc import Callable
from typing import Any

import msgspec

from letscode.util.text import well_formed


def to_json(value: object) -> bytes:
    """Encode anything, even with lone surrogates or a plugin's own objects inside."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        plain = msgspec.to_builtins(value, enc_hook=str)
        return msgspec.json.encode(map_strings(plain, well_formed))


def from_json(data: bytes | str) -> Any:
    """Decode JSON, replacing lone surrogates and bad UTF-8. Raises `ValueError`."""
    text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return map_strings(json.loads(text, strict=False), well_formed)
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


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Copy decoded JSON with each of its strings changed, the keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value
