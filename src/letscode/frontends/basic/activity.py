"""The row that says what is being waited for."""

import math
import time

from letscode.core.events import Retry
from letscode.frontends.basic.style import duration

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
TICK_SECONDS = 0.1


class Activity:
    def __init__(self, label: str) -> None:
        self.label = label
        self._began = self._attended = time.monotonic()
        self._retry: tuple[Retry, float] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def unattended(self) -> float:
        """Seconds since the person was last known to be looking."""
        return time.monotonic() - self._attended

    def attend(self) -> None:
        self._attended = time.monotonic()

    def count_down(self, retry: Retry) -> None:
        self.label = "Waiting for the model"
        self._retry = retry, self.seconds + retry.delay_seconds

    def describe(self) -> tuple[str, str]:
        """The spinner's current frame, and the words beside it."""
        label = self.label
        if self._retry and (left := self._retry[1] - self.seconds) > 0:
            retry = self._retry[0]
            attempt = f"attempt {retry.attempt} of {retry.total_attempts}"
            label = f"Retrying in {math.ceil(left)}s ({attempt})"
        frame = _SPINNER[int(self.seconds / TICK_SECONDS) % len(_SPINNER)]
        return frame, f"{label} · {duration(self.seconds)}"
