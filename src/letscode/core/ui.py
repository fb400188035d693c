"""How a plugin talks to the person, whatever the frontend."""

from collections.abc import Mapping
from typing import Literal, Protocol

Level = Literal["info", "warning", "error"]
Format = Literal["text", "markdown", "diff"]


class UI(Protocol):
    """All text is shown as text. With nobody to ask, every question gets False or None."""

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
