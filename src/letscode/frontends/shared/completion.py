"""Suggestions for the text before the cursor: commands, their arguments and `@paths`."""

import re
from collections.abc import Callable

from msgspec import Struct

from letscode.core.context import Agent
from letscode.frontends.shared.path_index import PathIndex

MAX_PATHS_OFFERED = 50
_COMMAND = re.compile(r"/([^\s/]*)(?: +([^\n]*))?\Z")
_MENTION = re.compile(r'(?:^|(?<=[\s(]))@(?:"([^"\n]*)|([^\s"]*))\Z')


class Suggestion(Struct, frozen=True):
    """`text` would replace the last `replaces` characters. `label` and `note` are for a menu."""

    text: str
    replaces: int
    label: str
    note: str = ""


class Completer:
    """Suggests commands, their arguments and paths.

    Paths are listed in the background, so ask again when `on_paths_loaded` is called.
    """

    def __init__(self, agent: Agent, on_paths_loaded: Callable[[], None]) -> None:
        self._paths = PathIndex(agent.settings.cwd, on_paths_loaded)
        self._agent = agent
        self._arguments: tuple[str, list[str]] = ("", [])

    def files_changed(self) -> None:
        """List the paths again at the next `@`."""
        self._paths.stale = True

    def suggest(self, text: str) -> list[Suggestion]:
        """Suggest what may follow `text`, the best first."""
        if mention := _MENTION.search(text, max(len(text) - 1_000, 0)):
            self._paths.refresh()
            paths = self._paths.search(mention[1] or mention[2] or "", MAX_PATHS_OFFERED)
            return [Suggestion(_mention(path), len(mention[0]), path) for path in paths]
        if not (command := _COMMAND.match(text)):
            return []
        if command[2] is not None:
            words = _matching(self._arguments_of(command[1]), command[2])
            return [Suggestion(word, len(command[2]), word) for word in words]
        self._arguments = ("", [])
        known = self._agent.commands
        return [
            Suggestion(f"/{n} ", len(text), f"/{n} {known[n].usage}".rstrip(), known[n].help)
            for n in _matching(sorted(name for name in known if name != "!"), command[1])
        ]

    def _arguments_of(self, name: str) -> list[str]:
        """List a command's arguments. They are asked for once as it is typed, not at each key."""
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
