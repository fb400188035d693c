"""A provider's default model: the newest that it lists in the line of the one that we ship."""

import contextlib
import time
from pathlib import Path

import msgspec

from letscode.llm.addresses import shown_url
from letscode.llm.models.facts import Facts
from letscode.llm.models.lineage import line_of, newest
from letscode.llm.models.presets import Service
from letscode.util.files import user_folder, write_atomically
from letscode.util.stored import stored

_LASTS_SECONDS = 24 * 3600


class _Found(msgspec.Struct):
    model: str
    checked: float = 0


def default_model(service: Service) -> str:
    """Return what the provider's list gave when it was last read, or else the shipped default."""
    return _found(service).model


def is_due(service: Service) -> bool:
    return time.time() - _found(service).checked > _LASTS_SECONDS


def choose_default(service: Service, listing: dict[str, Facts]) -> str:
    """Pick the default from the provider's list, and remember it for later launches."""
    shipped = service.default_model
    stated_line = listing.get(shipped, Facts()).line
    in_line = [
        name
        for name, facts in listing.items()
        if line_of(name) == line_of(shipped) or (stated_line and facts.line == stated_line)
    ]
    lasting = [name for name in in_line if not listing[name].retiring]
    chosen = newest(lasting or in_line) or shipped
    with contextlib.suppress(OSError):  # The list will be read again.
        found = _all() | {_key(service): _Found(chosen, time.time())}
        write_atomically(_path(), msgspec.json.encode(found), durable=False)
    return chosen


def _found(service: Service) -> _Found:
    return _all().get(_key(service)) or _Found(service.default_model)


def _key(service: Service) -> str:
    return f"{shown_url(service.base_url)} {service.default_model}"


def _path() -> Path:
    return user_folder() / "cache" / "default_models.json"


def _all() -> dict[str, _Found]:
    return stored(_path(), dict[str, _Found]) or {}
