"""How a plugin talks to the person, whatever the frontend."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Literal, Protocol

Level = Literal["info", "warning", "error"]
Format = Literal["text", "markdown", "diff"]
"""How a UI draws a text. A diff is a unified one."""


class UI(Protocol):
    """All text is shown as text. With nobody to ask, every question gets False or None.

    A UI may also have the methods `offer_draft(text)`, `pin_lines(name, lines)` and
    `terminal_lender()`. Plugins reach them through the functions of the same names.

    Built-in plugins look for two more members. `async choose_or_type(question, options)` returns
    the key of an option, or any text that was typed. `full_screen = True` says that what was shown
    is out of sight while the terminal is lent.
    """

    @property
    def interactive(self) -> bool:
        """Whether someone can answer."""

    def notify(self, text: str, level: Level = "info") -> None:
        """An aside. Print mode sends it to stderr."""

    def show(self, text: str, format: Format = "text") -> None:
        """What a command was asked for. Print mode sends it to stdout."""

    async def confirm(self, question: str, *, detail: str = "", format: Format = "text") -> bool:
        """Yes or no, after showing `detail` in full."""

    async def select(
        self,
        question: str,
        options: Mapping[str, str],
        *,
        detail: str = "",
        format: Format = "text",
    ) -> str | None:
        """Choose among labels and return the key. Keys that are all single letters are hotkeys."""

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        """One line of text."""

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        """Let the person change `text` in an editor."""


def offer_draft(ui: UI, text: str) -> bool:
    """Put `text` where the next message is typed, to be changed or sent. False if there is no
    such place. What had been typed there goes to the input history."""
    return bool(ui.offer_draft(text)) if hasattr(ui, "offer_draft") else False


def pin_lines(ui: UI, name: str, lines: Sequence[str]) -> None:
    """Keep a few lines in view above the prompt, in place of those last pinned under `name`.

    No lines removes them. A frontend without a prompt shows nothing.
    """
    if hasattr(ui, "pin_lines"):
        ui.pin_lines(name, lines)


def terminal_lender(ui: UI) -> Callable[[], AbstractAsyncContextManager[None]] | None:
    """None if nobody is at a terminal. Otherwise, inside `async with lender():` the terminal is
    as the shell left it, and the frontend neither draws on it nor reads its keys."""
    return ui.terminal_lender() if hasattr(ui, "terminal_lender") else None
