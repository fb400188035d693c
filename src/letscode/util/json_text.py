"""JSON that survives what models, servers and plugins put in it."""

import json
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


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mended(item) for item in value]
    return value
