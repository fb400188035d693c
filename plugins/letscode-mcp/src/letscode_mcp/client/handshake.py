"""Which handshake to try first. A server may know only one, and exit when it gets the other."""

import contextlib
import enum
import hashlib
from pathlib import Path

from letscode import read_unicode, user_folder, write_atomically
from letscode_mcp.config.entries import ServerConfig


class Opening(enum.StrEnum):
    EITHER = "either"
    MODERN = "modern"
    LEGACY = "legacy"
    SSE = "sse"


def first_opening(config: ServerConfig) -> Opening:
    if config.transport != "stdio":
        return Opening.SSE if config.transport == "sse" else Opening.EITHER
    try:
        return Opening(read_unicode(_note_on(config)))
    except (OSError, ValueError):
        return Opening.EITHER


def remember_opening(config: ServerConfig, opening: Opening) -> None:
    """Keep a note of it, so that the program need not be launched twice at every start."""
    if config.transport == "stdio" and opening is not first_opening(config):
        with contextlib.suppress(OSError):
            write_atomically(_note_on(config), opening.value, durable=False)


def _note_on(config: ServerConfig) -> Path:
    program = hashlib.sha256(ascii(config.argv).encode()).hexdigest()[:32]
    return user_folder() / "mcp" / "openings" / program
