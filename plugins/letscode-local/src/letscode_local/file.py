"""A file of a Hugging Face repository."""

from typing import NamedTuple


class File(NamedTuple):
    name: str
    size: int
    sha256: str | None = None
