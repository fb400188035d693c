"""A file of a Hugging Face repository, in a module that does not import the hub's client."""

from typing import NamedTuple


class File(NamedTuple):
    name: str
    size: int
    sha256: str | None = None
