"""Models that succeed one another: their names differ only in the version."""

import re
from collections.abc import Iterable

# As in claude-sonnet-5-6, gpt-6.2-sol and kimi-k3p1-pro, but not the size in gpt-oss-20b.
_VERSION = re.compile(r"(?<!\d)(\d{1,2})(?:[-.p](\d{1,2}))?(?![\da-z])")
_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d$")


def version_of(name: str) -> tuple[int, int]:
    found = _VERSION.search(_undated(name))
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def line_of(name: str) -> str:
    """Return what a model's name has in common with its other versions, such as `gpt-*-sol`."""
    return _VERSION.sub("*", _undated(name), count=1)


def newest(names: Iterable[str]) -> str | None:
    """Pick the highest version, by its shortest name."""
    return max(names, key=lambda name: (version_of(name), -len(name)), default=None)


def _undated(name: str) -> str:
    return _DATE.sub("", name.lower())
