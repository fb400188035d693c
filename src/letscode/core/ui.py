"""How a plugin talks to the person, whatever the frontend."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Literal, Protocol, runtime_checkable

Level = Literal["info", "warning", "error"]
Format = Literal["text", "markdown", "diff"]
"""How a UI draws a text. A diff is a unified one."""


class UI(Protocol):
    """Shows text and asks questions. All text is shown as text.

    With nobody to ask, every question gets False or None. That is also what a subclass answers
    to each question that it does not override, and its `confirm` is a `select` of yes and no.

    A UI may also have the methods `offer_draft(text)`, `pin_lines(name, lines)`,
    `terminal_lender()` and `async choose_or_type(question, options)`, and set
    `full_screen = True`. Plugins reach these through the functions of the same names, which work
    with any UI.
    """

    @property
    def interactive(self) -> bool:
        """Whether someone can answer."""

    def notify(self, text: str, level: Level = "info") -> None:
        """Make a remark. Print mode sends it to stderr."""
        return

    def show(self, text: str, format: Format = "text") -> None:
        """Show what a command was asked for. Print mode sends it to stdout."""
        return

    async def confirm(self, question: str, *, detail: str = "", format: Format = "text") -> bool:
        """Ask for a yes or a no, after showing `detail` in full."""
        options = {"y": "yes", "n": "no"}
        return await self.select(question, options, detail=detail, format=format) == "y"

    async def select(
        self,
        question: str,
        options: Mapping[str, str],
        *,
        detail: str = "",
        format: Format = "text",
    ) -> str | None:
        """Choose among labels and return the key. Keys that are all single letters are hotkeys."""
        return None

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        """Ask for one line of text."""
        return None

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        """Let the person change `text` in an editor."""
        return None


# What a UI may have besides. Each is optional by itself: an RPC host has a draft but no terminal.


@runtime_checkable
class _HasDraft(Protocol):
    def offer_draft(self, text: str) -> bool: ...


@runtime_checkable
class _HasPinnedLines(Protocol):
    def pin_lines(self, name: str, lines: Sequence[str]) -> None: ...


@runtime_checkable
class _HasOpenChoice(Protocol):
    async def choose_or_type(self, question: str, options: Mapping[str, str]) -> str | None: ...


@runtime_checkable
class _HasTerminal(Protocol):
    def terminal_lender(self) -> Callable[[], AbstractAsyncContextManager[None]] | None: ...


@runtime_checkable
class _HasOwnScreen(Protocol):
    full_screen: bool


def offer_draft(ui: UI, text: str) -> bool:
    """Put `text` where the next message is typed, to be changed or sent. False if there is no
    such place. What had been typed there goes to the input history."""
    return isinstance(ui, _HasDraft) and bool(ui.offer_draft(text))


def pin_lines(ui: UI, name: str, lines: Sequence[str]) -> None:
    """Keep a few lines in view above the prompt, in place of those last pinned under `name`.

    No lines removes them. A frontend without a prompt shows nothing.
    """
    if isinstance(ui, _HasPinnedLines):
        ui.pin_lines(name, lines)


async def choose_or_type(ui: UI, question: str, options: Mapping[str, str]) -> str | None:
    """Ask for an option or for the person's own words, and return the key or those words.

    A UI that cannot take both at once gets one more option, and then a second question.
    """
    if isinstance(ui, _HasOpenChoice):
        return await ui.choose_or_type(question, options)
    other = "other"
    while other in options:
        other += "_"
    picked = await ui.select(question, {**options, other: "Something else"})
    return await ui.ask("Your answer:") if picked == other else picked


def terminal_lender(ui: UI) -> Callable[[], AbstractAsyncContextManager[None]] | None:
    """Return the way to borrow the terminal, or None if nobody is at one.

    Inside `async with lender():` the terminal is as the shell left it, and the frontend neither
    draws on it nor reads its keys.
    """
    return ui.terminal_lender() if isinstance(ui, _HasTerminal) else None


def full_screen(ui: UI) -> bool:
    """Say whether what the UI has shown is out of sight while the terminal is lent."""
    return isinstance(ui, _HasOwnScreen) and ui.full_screen
