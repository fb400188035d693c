"""Warnings that wait until a frontend has taken over."""

from collections.abc import Callable


class Warnings:
    """Shows each text once, and none before `release` has been given a way to show them."""

    def __init__(self) -> None:
        self._seen: dict[str, None] = {}
        self._show: Callable[[str], None] | None = None

    def add(self, text: str) -> None:
        if text not in self._seen:
            self._seen[text] = None
            if self._show:
                self._show(text)

    def release(self, show: Callable[[str], None]) -> None:
        if self._show is None:
            self._show = show
            for text in list(self._seen):
                show(text)

    def forget(self) -> None:
        self._seen.clear()
