"""Telling a command from a prompt, and finding the one that was meant."""

import os
import re

from letscode.core.errors import UsageError
from letscode.core.registry import CommandRegistry

_COMMAND = re.compile(r"/([^\s/]+)(?:\s+(.*))?", re.DOTALL)
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_:-]*")
# Markdown's images, `![alt](address)`, `![alt][label]` and `![[file]]`; and the operator `!=`.
_NOT_SHELL = re.compile(r"!\[.*\]\(|!\[[^\]]*\]\[|!\[\[\S|!=")


def split_command(line: str, commands: CommandRegistry) -> tuple[str, str] | None:
    """Split a command into name and arguments. Return None for a prompt, such as a path."""
    line = line.strip()
    if line.startswith("!") and "!" in commands and not _NOT_SHELL.match(line):
        return "!", line[1:]
    found = _COMMAND.fullmatch(line)
    if found and (found[1] in commands or _may_be_mistyped(found[1])):
        return found[1], found[2] or ""
    return None


def _may_be_mistyped(name: str) -> bool:
    """Tell `/hlep` from `/**`, `/index.html` and `/usr`, which start a prompt."""
    return bool(_NAME.fullmatch(name)) and not os.path.exists(f"/{name}")


def unknown_command(name: str, commands: CommandRegistry) -> UsageError:
    import difflib

    near = difflib.get_close_matches(name.lower(), commands, 1)
    hint = f"Did you mean /{near[0]}?" if near else "/help lists them."
    return UsageError(f"Unknown command /{name}. {hint}")
