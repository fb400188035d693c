"""The UI of a host at the other end of the protocol."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from letscode.agent.unattended import UnattendedUI
from letscode.core.errors import LetscodeError
from letscode.core.ui import Format, Level
from letscode.frontends.shared.stdio import JsonLinesOutput

_shown: ContextVar[list[dict[str, str]] | None] = ContextVar("shown", default=None)
_log = UnattendedUI().notify


class HostUI:
    """Talks to the host once `enabled`. Until then, text goes to stderr and nobody is asked."""

    def __init__(self, output: JsonLinesOutput, *, enabled: bool = False) -> None:
        self.enabled = enabled
        self.has_prompt_area = False
        self._output = output
        self._can_answer = True
        self._numbers = itertools.count(1)
        self._open: dict[str, tuple[asyncio.Future[Any], Callable[[Any], bool]]] = {}

    @property
    def interactive(self) -> bool:
        return self.enabled and self._can_answer

    def notify(self, text: str, level: Level = "info") -> None:
        if self.enabled:
            self._output.send({"type": "notice", "text": text, "level": level})
        else:
            _log(text)

    def show(self, text: str, format: Format = "text") -> None:
        if (shown := _shown.get()) is not None:
            shown.append({"text": text, "format": format})
        if self.enabled:
            self._output.send({"type": "output", "text": text, "format": format})
        elif shown is None:
            _log(text)

    def offer_draft(self, text: str) -> bool:
        if self.has_prompt_area:
            self._output.send({"type": "draft", "text": text})
        return self.has_prompt_area

    def pin_lines(self, name: str, lines: Sequence[str]) -> None:
        if self.has_prompt_area:
            self._output.send({"type": "pinned", "name": name, "lines": list(lines)})

    @contextlib.contextmanager
    def collecting(self) -> Iterator[list[dict[str, str]]]:
        """Gather what is shown by this task and those it starts, for a command's result."""
        shown: list[dict[str, str]] = []
        token = _shown.set(shown)
        try:
            yield shown
        finally:
            _shown.reset(token)

    async def confirm(self, question: str, *, detail: str = "", format: Format = "text") -> bool:
        request = {"method": "confirm", "question": question, "detail": detail, "format": format}
        return bool(await self._request(request, lambda value: isinstance(value, bool)))

    async def select(
        self,
        question: str,
        options: Mapping[str, str],
        *,
        detail: str = "",
        format: Format = "text",
    ) -> str | None:
        request = {"method": "select", "question": question, "detail": detail, "format": format}
        choices = [{"value": key, "label": label} for key, label in options.items()]
        return await self._text({**request, "options": choices}, options.__contains__)

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        return await self._text({"method": "ask", "question": question, "secret": secret})

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        return await self._text({"method": "edit", "text": text, "suffix": suffix})

    async def _text(
        self, request: Mapping[str, Any], allowed: Callable[[str], bool] = lambda _: True
    ) -> str | None:
        answer: str | None = await self._request(
            request, lambda value: isinstance(value, str) and allowed(value)
        )
        return answer

    async def _request(self, request: Mapping[str, Any], fits: Callable[[Any], bool]) -> Any:
        if not self.interactive:
            return None
        request_id = f"ui-{next(self._numbers)}"
        future = asyncio.get_running_loop().create_future()
        self._open[request_id] = (future, fits)
        self._output.send({"type": "ui_request", "request_id": request_id, **request})
        try:
            return await future
        finally:
            if self._open.pop(request_id, None):
                self._output.send({"type": "ui_cancel", "request_id": request_id})

    def answer(self, request_id: str, value: Any) -> None:
        if request_id not in self._open or self._open[request_id][0].done():
            raise LetscodeError(f"no open ui_request {request_id[:80]!r}")
        future, fits = self._open[request_id]
        if value is not None and not fits(value):
            raise LetscodeError(f"that value does not answer {request_id}, which stays open")
        del self._open[request_id]
        future.set_result(value)

    def hang_up(self) -> None:
        """Leave every question unanswered, now and later, since no answer can come any more."""
        self._can_answer = False
        self.dismiss()

    def dismiss(self) -> None:
        for future, _ in self._open.values():
            if not future.done():
                future.set_result(None)
