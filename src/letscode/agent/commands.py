"""Telling a command from a prompt, and finding the one that was meant."""

import os
import re

from letscode.core.errors import UsageError
from letscode.core.registry import CommandRegistry

_COMMAND = re.compile(r"/([^\s/]+)(?:\s+(.*))?", re.DOTALL)


def split_command(line: str, commands: CommandRegistry) -> tuple[str, str] | None:
    """The name and the arguments, or None for a prompt, such as one that starts with a path."""
    line = line.strip()
    if line.startswith("!") and "!" in commands:
        return "!", line[1:]
    found = _COMMAND.fullmatch(line)
    if not found or (found[1] not in commands and os.path.exists(f"/{found[1]}")):
        return None
    return found[1], found[2] or ""


def unknown_command(name: str, commands: CommandRegistry) -> UsageError:
    import difflib

    near = difflib.get_close_matches(name.lower(), commands, 1)
    hint = f"Did you mean /{near[0]}?" if near else "/help lists them."
    return UsageError(f"Unknown command /{name}. {hint}")
