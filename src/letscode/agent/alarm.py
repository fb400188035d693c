"""A plugin's wish for a run that nobody has prompted."""

import asyncio
from collections.abc import Callable

MAX_WAKES = 10


class Alarm:
    """Holds the wish until a frontend acts on it, and sees to it that waking cannot loop."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._texts: list[str] = []
        self._rung = asyncio.Event()
        self._wakes = 0
        self._silenced = False

    def set(self, text: str) -> None:
        self._texts.append(text)
        self.ring()

    def ring(self) -> None:
        """End a frontend's `wait`, if a wish stands."""
        if self._texts and not self._silenced:
            self._rung.set()

    async def wait(self) -> None:
        await self._rung.wait()
        self._rung.clear()

    def take(self) -> str | None:
        """Return the text that the run is to begin with, or None if there is to be no run."""
        texts, self._texts = self._texts, []
        if not texts or self._silenced:
            return None
        self._wakes += 1
        if self._wakes > MAX_WAKES:
            self._notify(f"The model was woken {MAX_WAKES} times in a row, and now waits for you.")
            self.silence()
            return None
        return "\n".join(dict.fromkeys(texts))

    def silence(self) -> None:
        """Wake nobody until the next prompt."""
        self._silenced = True

    def reset(self) -> None:
        self._texts, self._wakes, self._silenced = [], 0, False
