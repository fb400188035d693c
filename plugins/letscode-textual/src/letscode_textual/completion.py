"""What the word before the cursor could become: a command, its argument or an @path."""

import os
import re
from pathlib import Path

from letscode import Agent

_LAST_WORD = re.compile(r"(?<!\S)\S{0,500}\Z")


def completions(before: str, agent: Agent) -> tuple[str, dict[str, str]]:
    """The word, and each replacement for it with its description."""
    last = _LAST_WORD.search(before, max(len(before) - 500, 0))
    word = last[0] if last else ""
    offers: dict[str, str] = {}
    if word.startswith("@"):
        offers = dict.fromkeys((f"@{path}" for path in _paths(word[1:], agent.settings.cwd)), "")
    elif before.startswith("/") and before == word:
        named = sorted(name for name in agent.commands if name != "!")
        offers = {f"/{name}": agent.commands[name].help for name in named}
    elif before.startswith("/") and before.removesuffix(word).split()[1:] == []:
        offers = dict.fromkeys(agent.completions(before.split()[0][1:]), "")
    return word, {text: note for text, note in offers.items() if text.startswith(word)}


def _paths(typed: str, cwd: Path) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(cwd / os.path.expanduser(folder + slash)) as entries:
            return sorted(
                folder + slash + entry.name + "/" * entry.is_dir()
                for entry in entries
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            )
    except (OSError, ValueError):
        return []
