"""A project's `.mcp.json`, which other programs share, each in its own dialect."""

import json
from pathlib import Path
from typing import Any

from letscode import read_unicode
from letscode_mcp.config.entries import Entry, OAuth

_LISTS = ("mcpServers", "servers", "mcp")
_OUR_NAMES = {
    "environment": "env",
    "serverUrl": "url",
    "httpUrl": "url",
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "callbackPort": "callback_port",
    "scope": "scopes",
}
_LEAST_MILLISECONDS = 1_000


def entries_in(path: Path) -> dict[str, Any]:
    """Read the servers by name, with our own config's keys. Raises `OSError` or `ValueError`."""
    if not path.exists():
        return {}
    try:
        found = json.loads(read_unicode(path).strip() or "{}", object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"{error}; JSON allows no comments and no comma at an end") from None
    while isinstance(found, dict) and (key := _list_in(found)):
        found = found[key]
    if not isinstance(found, dict):
        raise ValueError('it must have the form {"mcpServers": {"NAME": {...}}}')
    return {
        name: _translated(entry) if isinstance(entry, dict) else entry
        for name, entry in found.items()
        if name not in ("$schema", "inputs")
    }


def _list_in(document: dict[str, Any]) -> str | None:
    """Find the key that holds the servers, one of which may be called `mcp` or `servers`."""
    return next((key for key in _LISTS if key in document and not _is_entry(document[key])), None)


def _is_entry(value: object) -> bool:
    return isinstance(value, dict) and any(
        isinstance(value.get(key), str | list) for key in ("command", "url", "type")
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise ValueError(f"{key!r} is given twice")
        found[key] = value
    return {key: value for key, value in found.items() if value is not None}


def _translated(given: dict[str, Any]) -> dict[str, Any]:
    entry = _known_keys(given, Entry.__struct_fields__)
    match entry:
        case {"command": [program, *arguments]} if "args" not in entry:
            entry |= {"command": program, "args": arguments}
    # Some programs count seconds here and most milliseconds. Nobody means less than a second.
    match entry:
        case {"timeout": int(timeout) | float(timeout)} if timeout >= _LEAST_MILLISECONDS:
            entry["timeout"] = min(timeout / 1_000, 86_400)
    if isinstance(entry.get("oauth"), dict):
        oauth = entry["oauth"] = _known_keys(entry["oauth"], OAuth.__struct_fields__)
        if isinstance(oauth.get("scopes"), str):
            oauth["scopes"] = oauth["scopes"].split()
    return entry


def _known_keys(given: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    """Drop unknown keys without a word, since here they are another program's."""
    renamed = {_OUR_NAMES.get(key, key): value for key, value in given.items()}
    return {key: value for key, value in renamed.items() if key in known}
