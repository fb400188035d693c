"""Noticing a reply that says the same thing without end.

Only an exact cycle counts, so rows and records that differ in any way never do. What looks like
code or data may go round for much longer than prose, since a blank grid is a fair answer. And a
reply that soon ends of its own accord is left alone, whatever it repeats.
"""

import time

from letscode.core.errors import ProviderError
from letscode.core.fences import missing_fence
from letscode.core.text import one_line

SECONDS = 4.0
PROSE_CHARS = 600
DATA_CHARS = 16_000
_ROUNDS = 5
_LONGEST_CYCLE = 6_000
_PROBE_CHARS = 300
_LOOK_EVERY = 100


class RunawayError(ProviderError):
    def __init__(self, cycle: str) -> None:
        super().__init__(f"The model repeated itself without end: {one_line(repr(cycle), 80)}.")


class RepetitionWatch:
    """Follows one stream of text. `patience` multiplies how long prose may repeat."""

    def __init__(self, patience: int = 1) -> None:
        self._prose_chars = PROSE_CHARS * patience
        self._seen: list[str] = []
        self._fresh = ""
        self._tail = ""
        self._repeating_since: float | None = None

    def add(self, piece: str) -> None:
        """Raises `RunawayError`."""
        self._fresh += piece
        if len(self._fresh) < _LOOK_EVERY:
            return
        self._seen.append(self._fresh)
        self._tail = (self._tail + self._fresh)[-_ROUNDS * _LONGEST_CYCLE :]
        self._fresh = ""
        if not _last_cycle(self._tail):
            self._repeating_since = None
            return
        if self._repeating_since is None:
            self._repeating_since = time.monotonic()
        if time.monotonic() - self._repeating_since >= SECONDS:
            self.judge()

    def judge(self) -> None:
        """Raises `RunawayError` if the text so far ends in more repetition than is fair."""
        cycle = _last_cycle(self._tail)
        if not (cycle and self._has_repeated(cycle, self._prose_chars)):
            return
        if _is_stutter(cycle) or self._has_repeated(cycle, DATA_CHARS):
            raise RunawayError(cycle)
        if _is_prose(cycle) and not missing_fence("".join(self._seen)):
            raise RunawayError(cycle)

    def _has_repeated(self, cycle: str, chars: int) -> bool:
        rounds = max(_ROUNDS, chars // len(cycle))
        return self._tail.endswith(cycle * rounds)


def _last_cycle(text: str) -> str:
    """What came since the end of `text` was last said."""
    probe = text[-_PROBE_CHARS:]
    earlier = text.rfind(probe, max(len(text) - _PROBE_CHARS - _LONGEST_CYCLE, 0), len(text) - 1)
    return text[earlier + len(probe) :] if earlier >= 0 else ""


def _is_stutter(cycle: str) -> bool:
    """One token over and over, such as "!" or a line break."""
    return cycle.isspace() or (len(cycle) == 1 and not cycle.isalnum())


def _is_prose(cycle: str) -> bool:
    in_words = sum(character.isalpha() or character == " " for character in cycle)
    has_words = " " in cycle or not cycle.isascii() or cycle.strip().rstrip(".!?").isalpha()
    has_structure = any(sign in cycle for sign in "|\t{")
    return has_words and in_words >= 0.7 * len(cycle) and not (has_structure and len(cycle) < 200)
