"""Suggestions for the text before the cursor: commands, their arguments and `@paths`."""

import re
from collections.abc import Callable

from letscode.core.context import Agent
from letscode.frontends.basic.menu import Menu
from letscode.frontends.basic.paths import PathIndex

MAX_PATHS_OFFERED = 50
_COMMAND = re.compile(r"/([^\s/]*)(?: +([^\n]*))?\Z")
_MENTION = re.compile(r'(?:^|(?<=[\s(]))@(?:"([^"\n]*)|([^\s"]*))\Z')


class Suggestions(Menu):
    """Each of `insertions` would replace the last `replaces` characters."""

    def __init__(self, replaces: int, found: list[tuple[str, str, str]]) -> None:
        super().__init__([(label, note) for _, label, note in found])
        self.replaces = replaces
        self.insertions = [insertion for insertion, _, _ in found]


class Completer:
    def __init__(self, agent: Agent, on_paths_loaded: Callable[[], None]) -> None:
        self.paths = PathIndex(agent.settings.cwd, on_paths_loaded)
        self._agent = agent
        self._arguments: tuple[str, list[str]] = ("", [])

    def suggest(self, text: str) -> Suggestions | None:
        if mention := _MENTION.search(text, max(len(text) - 1_000, 0)):
            self.paths.refresh()
            paths = self.paths.search(mention[1] or mention[2] or "", MAX_PATHS_OFFERED)
            found = Suggestions(len(mention[0]), [(_mention(path), path, "") for path in paths])
        elif not (command := _COMMAND.match(text)):
            return None
        elif command[2] is None:
            self._arguments = ("", [])
            found = Suggestions(len(text), self._commands(command[1]))
        else:
            words = _matching(self._arguments_of(command[1]), command[2])
            found = Suggestions(len(command[2]), [(word, word, "") for word in words])
        return found if found.items else None

    def _commands(self, typed: str) -> list[tuple[str, str, str]]:
        commands = self._agent.commands
        names = _matching(sorted(name for name in commands if name != "!"), typed)
        return [(f"/{n} ", f"/{n} {commands[n].usage}".rstrip(), commands[n].help) for n in names]

    def _arguments_of(self, name: str) -> list[str]:
        """Asked for once as the command is typed, not at every key."""
        if self._arguments[0] != name:
            self._arguments = name, self._agent.completions(name)
        return self._arguments[1]


def _matching(words: list[str], typed: str) -> list[str]:
    typed = typed.lower()
    found = [word for word in words if typed in word.lower()]
    return sorted(found, key=lambda word: not word.lower().startswith(typed))


def _mention(path: str) -> str:
    quote = '"' if " " in path else ""
    return f"@{quote}{path}" if path.endswith("/") else f"@{quote}{path}{quote} "
