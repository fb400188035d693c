"""Questions that are open below the scrollback."""

import asyncio
from collections.abc import Mapping

from letscode.frontends.basic.live.menu import Menu
from letscode.frontends.shared.style import Paint, cells
from letscode.util.text import one_line


class Question:
    def __init__(self) -> None:
        self.answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()

    def settle(self, answer: str | None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class Hotkeys(Question):
    """Answered by one letter. The draft stays in place below it."""

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__()
        self.options = options

    def rows(self, paint: Paint, width: int) -> list[str]:
        labels = {key: one_line(label, width - 6) for key, label in self.options.items()}
        choices = [f"  {paint(f'[{key}]', 'bold cyan')} {label}" for key, label in labels.items()]
        fits = sum(cells(label) + 6 for label in labels.values()) <= width
        return ["".join(choices)] if fits else choices


class Field(Question):
    """Answered by a line of text, which takes the draft's place meanwhile."""

    placeholder = "Enter answers, Esc cancels"

    def __init__(self, *, secret: bool = False) -> None:
        super().__init__()
        self.secret = secret
        self.menu = Menu([])

    def on_text(self, text: str) -> None:
        pass

    def enter(self, text: str) -> None:
        self.settle(text)


class OpenChoice(Field):
    """Answered by an option's key, or in the person's own words."""

    placeholder = "Choose, or type an answer; Esc skips"

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__()
        self._keys = list(options)
        self.menu = Menu([(f"{key}. {label}", "") for key, label in options.items()], whole=True)

    def on_text(self, text: str) -> None:
        key = text.strip() or self._keys[0]
        self.menu.selected = self._keys.index(key) if key in self._keys else None

    def enter(self, text: str) -> None:
        self.settle(text if self.menu.selected is None else self._keys[self.menu.selected])


class Picker(Field):
    """A list that every typed word narrows. If nothing matches, all is shown, and none chosen."""

    placeholder = "Type to search; Enter chooses, Esc cancels"

    def __init__(self, options: Mapping[str, str], title: str = "") -> None:
        super().__init__()
        self.title = title
        self._options = options
        self._folded = {key: label.lower() for key, label in options.items()}
        self._keys: list[str] = []
        self.on_text("")

    def on_text(self, text: str) -> None:
        words = text.lower().split()
        self._keys = [key for key, label in self._folded.items() if all(w in label for w in words)]
        if text in self._options:
            self._keys = list(dict.fromkeys([text, *self._keys]))
        self.matches = bool(self._keys)
        self._keys = self._keys or list(self._options)
        self.menu = Menu([(self._options[key], "") for key in self._keys], chosen=self.matches)

    def enter(self, text: str) -> None:
        if self._keys and self.menu.selected is not None:
            self.settle(self._keys[self.menu.selected])
