"""Questions that are open below the scrollback."""

import asyncio
from collections.abc import Mapping

from letscode.frontends.basic.live.menu import Menu
from letscode.frontends.shared.choices import Choices


class Question:
    """Every kind looks the same: its `menu` of answers, and below that a line to type in."""

    def __init__(self) -> None:
        self.menu = Menu([])
        self.answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()

    def settle(self, answer: str | None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class Hotkeys(Question):
    """Answered by one letter. The draft stays in place below it."""

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__()
        self.choices = Choices(options)
        self.menu = _keyed_menu(self.choices, chosen=False)  # A stray Enter approves nothing.

    @property
    def selected(self) -> str | None:
        at = self.menu.selected
        return None if at is None else list(self.choices.options)[at]


class Field(Question):
    """Answered by a line of text, which takes the draft's place meanwhile."""

    placeholder = "Enter answers, Esc cancels"

    def __init__(self, *, secret: bool = False) -> None:
        super().__init__()
        self.secret = secret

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
        self.menu = _keyed_menu(Choices(options), chosen=True)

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
        self._choices = Choices(options)
        self._keys: list[str] = []
        self.on_text("")

    def on_text(self, text: str) -> None:
        self._keys = self._choices.matching(text)
        self.matches = bool(self._keys)
        self._keys = self._keys or list(self._options)
        self.menu = Menu([(self._options[key], "") for key in self._keys], chosen=self.matches)

    def enter(self, text: str) -> None:
        if self._keys and self.menu.selected is not None:
            self.settle(self._keys[self.menu.selected])


def _keyed_menu(choices: Choices, *, chosen: bool) -> Menu:
    return Menu([(choices.with_key(key), "") for key in choices.options], chosen=chosen, whole=True)
