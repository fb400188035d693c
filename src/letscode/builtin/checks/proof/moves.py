"""The definitions that a job moved to another file, and the imports that merely followed them."""

import re
from collections.abc import Iterable
from pathlib import Path

from letscode.builtin.checks.proof.renames import defined_in

Homes = dict[bytes, set[bytes]]
"""By name, the modules that have gained a definition which another has lost."""

_WORD = re.compile(rb"\w+")
_KEYWORDS = {b"as", b"type"}
_IMPORT = re.compile(
    rb"""^from[ ]+(?P<module>[\w.]+)[ ]+import[ ]+(?P<names>\([^()]*\)|[^#\n]*)
        | ^import[ ]+(?P<items>[\w\s{},*$]{1,5000}?)\s+from[ ]+["'](?P<path>[^"'\n]+)["'];?""",
    re.MULTILINE | re.VERBOSE,
)


def new_homes(files: Iterable[tuple[Path, bytes, bytes]]) -> Homes:
    """Find the moves, given the old and the new content of each changed file."""
    lost: set[bytes] = set()
    gained: Homes = {}
    for path, old, new in files:
        before, after = defined_in([(path, old)]), defined_in([(path, new)])
        lost |= before - after
        module = path.parent.name if path.stem in ("__init__", "index") else path.stem
        for name in after - before:
            gained.setdefault(name, set()).add(module.encode(errors="replace"))
    return {name: gained[name] for name in lost & gained.keys()}


def followed(old: bytes, new: bytes, homes: Homes) -> bytes:
    """Give the test `old` with those imports of `new` that differ only by where a name now is."""
    if not homes:
        return old
    current = {name: found for found in _IMPORT.finditer(new) for name in _names(found)}

    def updated(found: re.Match[bytes]) -> bytes:
        names = _names(found)
        if not all(name in current for name in names):
            return found[0]
        elsewhere = [name for name in names if _source(current[name]) != _source(found)]
        if elsewhere and all(_is_from_home(name, current[name], homes) for name in elsewhere):
            return b"\n".join(dict.fromkeys(current[name][0] for name in names))
        return found[0]

    return _IMPORT.sub(updated, old)


def _names(found: re.Match[bytes]) -> list[bytes]:
    words = _WORD.findall(found["names"] or found["items"] or b"")
    return [word for word in words if word not in _KEYWORDS]


def _source(found: re.Match[bytes]) -> bytes:
    return found["module"] or found["path"]


def _is_from_home(name: bytes, found: re.Match[bytes], homes: Homes) -> bool:
    return not homes.get(name, set()).isdisjoint(re.split(rb"[./]", _source(found)))
