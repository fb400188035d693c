"""A `UI` that records what it is told and answers from a list."""

from collections.abc import Mapping
from typing import Any

from letscode.core.ui import Format, Level


class RecordingUI:
    """Records what it is told. Each question takes the next of `answers`, or else gets a no."""

    def __init__(self, *answers: bool | str | None, interactive: bool = True) -> None:
        self.answers = list(answers)
        self.interactive = interactive
        self.notices: list[str] = []
        self.shown: list[str] = []
        self.questions: list[str] = []

    @property
    def text(self) -> str:
        """The notices, what was shown and the questions, as one text to search."""
        return "\n".join([*self.notices, *self.shown, *self.questions])

    def notify(self, text: str, level: Level = "info") -> None:
        """Add to `notices`."""
        self.notices.append(text)

    def show(self, text: str, format: Format = "text") -> None:
        """Add to `shown`."""
        self.shown.append(text)

    async def confirm(self, question: str, *, detail: str = "", format: Format = "text") -> bool:
        """Add to `questions`, and answer with the truth of the next answer."""
        return bool(self._answer(question, detail))

    async def select(
        self,
        question: str,
        options: Mapping[str, str],
        *,
        detail: str = "",
        format: Format = "text",
    ) -> str | None:
        """Add to `questions`. The next answer must be None or a key of `options`."""
        key: str | None = self._answer(question, detail, *options.values())
        if key is not None and key not in options:
            raise AssertionError(f"{key!r} is not one of {list(options)}")
        return key

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        """Add to `questions`, and give the next answer."""
        line: str | None = self._answer(question)
        return line

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        """Add `text` to `questions`, and give the next answer as the edited text."""
        return await self.ask(text)

    def _answer(self, *shown: str) -> Any:
        if not self.interactive:
            return None
        self.questions.append("\n".join(filter(None, shown)))
        return self.answers.pop(0) if self.answers else None
