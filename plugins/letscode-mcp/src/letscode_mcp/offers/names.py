"""Names that every provider accepts, from names that may be anything."""

import hashlib
import re
from collections.abc import Container

_MAX_LENGTH = 64


def plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def unique(wanted: str, identity: tuple[str, str], taken: Container[str]) -> str:
    """Return `wanted` if it fits and is free, or else its start with a mark from `identity`."""
    name, seed = wanted, repr(identity)
    while len(name) > _MAX_LENGTH or name in taken:
        seed = hashlib.sha256(seed.encode()).hexdigest()
        name = f"{wanted[: _MAX_LENGTH - 7]}_{seed[:6]}"
    return name
