"""Variables in a server's settings: `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `$NAME`."""

import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

# A bare name is in capitals and starts a word, which spares `pa$SWORD` and `?$filter=`.
_VARIABLE = re.compile(
    r"\$\{(?:env:)?(?P<braced>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}"
    r"|(?<![\w$\\])\$(?P<bare>[A-Z_][A-Z0-9_]*)\b"
    r"|\$\{input:(?P<input>[^}]*)\}"
)


class Variables:
    """Fills one entry's values. With `literal`, the values are taken as they are."""

    def __init__(self, root: Path, *, literal: bool = False) -> None:
        self.unset: list[str] = []
        """Bare names that were left as they are, since a `$` may be just a character."""
        self._literal = literal
        self._values = {
            **os.environ,
            "CLAUDE_PROJECT_DIR": str(root),
            "workspaceFolder": str(root),
            "workspaceFolderBasename": root.name,
            "userHome": os.path.expanduser("~"),
        }

    def fill(self, text: str) -> str:
        return text if self._literal else _VARIABLE.sub(self._value_of, text)

    def fill_word(self, word: str, own: Container[str]) -> str:
        """Fill a word of a command, which may be a script with names of its own or from `env`."""

        def value_of(match: re.Match[str]) -> str:
            in_a_script = match["bare"] and match[0] != word
            if in_a_script and (match["bare"] in own or match["bare"] not in self._values):
                return match[0]
            return self._value_of(match)

        return word if self._literal else _VARIABLE.sub(value_of, word)

    def fill_all(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.fill_all(inner) for key, inner in value.items()}
        return self.fill(value) if isinstance(value, str) else value

    def _value_of(self, match: re.Match[str]) -> str:
        if match["input"] is not None:
            raise ValueError(f"only VS Code can fill {match[0]}; use a variable, as in ${{TOKEN}}")
        name = match["braced"] or match["bare"]
        value = self._values.get(name)
        if match["default"] is not None:
            return value or match["default"]
        if value is not None:
            return value
        if match["braced"]:
            raise ValueError(f"set the variable {name}, or give a default as in ${{{name}:-value}}")
        self.unset.append(name)
        return match[0]
