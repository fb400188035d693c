"""The row that says what is being waited for."""

import time

from letscode.frontends.shared.style import duration

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
TICK_SECONDS = 0.1


class Activity:
    def __init__(self, label: str) -> None:
        self.label = label
        self._began = self._step_began = self._attended = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def unattended(self) -> float:
        """Seconds since the person was last known to be looking."""
        return time.monotonic() - self._attended

    def attend(self) -> None:
        self._attended = time.monotonic()

    def begin_step(self, label: str) -> None:
        """Restart the time shown, which is that of a step such as a tool call, not of the run."""
        self.label, self._step_began = label, time.monotonic()

    def describe(self, countdown: str | None) -> tuple[str, str]:
        """Return the spinner's current frame, and the words beside it."""
        frame = _SPINNER[int(self.seconds / TICK_SECONDS) % len(_SPINNER)]
        return frame, countdown or f"{self.label} · {duration(time.monotonic() - self._step_began)}"
