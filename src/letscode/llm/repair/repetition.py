"""Noticing a reply that says the same thing without end.

In an answer only an exact cycle counts, so rows and records that differ in any way never do. How
long a cycle may go round depends on what it is, since a blank grid is a fair answer. It is measured
in both characters and seconds, because models differ a hundredfold in speed.
"""

import re
import time
from collections import deque
from typing import NamedTuple

from letscode.core.errors import ProviderError
from letscode.util.fences import missing_fence
from letscode.util.text import one_line


class Limit(NamedTuple):
    """How long a cycle may go round. It is reached when both the characters and seconds are."""

    chars: int
    seconds: float


# No model writes this much in four seconds. It bounds a faulty server, and spares a test's filler.
_AT_ANY_SPEED = Limit(500_000, 0)
_FOR_DATA = (Limit(600, 120), Limit(16_000, 4), _AT_ANY_SPEED)
_FOR_CODE = (Limit(600, 10), *_FOR_DATA)
_FOR_PROSE = (Limit(240, 4), _AT_ANY_SPEED)
_FOR_COUNTING = (Limit(4_000, 10),)
_SECONDS_AT_OUTPUT_LIMIT = 10
_ROUNDS = 5
_LONGEST_CYCLE = 6_000
_PROBE_CHARS = (60, 300)  # The short one is quick to notice. A long cycle may hold it twice.
_LOOK_EVERY = 40
_SIGN_OF_A_ROW = re.compile(r"""\||\S\t|["']:|\S,\S|["'], """)
_COUNTER = "#"
_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,9}(?![0-9])")
_NUMBERS_IN_A_ROUND = 12


class RunawayError(ProviderError):
    def __init__(self, cycle: str) -> None:
        super().__init__(f"The model repeated itself without end: {one_line(repr(cycle), 80)}.")


class _Repeat(NamedTuple):
    """A cycle that is going round, the place where it began, and when it was noticed."""

    cycle: str
    start: int
    noticed: float
    limits: tuple[Limit, ...]


class RepetitionWatch:
    """Follows one stream of text. `patience` multiplies the characters that may repeat."""

    def __init__(self, patience: int = 1) -> None:
        self._patience = patience
        self._seen: list[str] = []
        self._length = 0
        self._fresh = ""
        self._tail = ""
        self._repeat: _Repeat | None = None

    def add(self, piece: str) -> None:
        """Take the next piece. Raises `RunawayError` if a cycle has gone on too long."""
        self._fresh += piece
        if len(self._fresh) < _LOOK_EVERY:
            return
        fresh, self._fresh = self._fresh, ""
        self._seen.append(fresh)
        self._length += len(fresh)
        self._tail = (self._tail + fresh)[-_ROUNDS * _LONGEST_CYCLE :]
        if not (self._repeat and self._goes_on(self._repeat, fresh)):
            self._repeat = self._new_repeat()
        if self._repeat:
            self._judge(self._repeat, time.monotonic() - self._repeat.noticed)

    def note_output_limit(self) -> None:
        """Raise `RunawayError` if the reply was in a cycle that only the limit has ended."""
        if self._repeat:
            self._judge(self._repeat, _SECONDS_AT_OUTPUT_LIMIT)

    def _judge(self, repeat: _Repeat, seconds: float) -> None:
        chars = (self._length - repeat.start) // self._patience
        if any(chars >= limit.chars and seconds >= limit.seconds for limit in repeat.limits):
            raise RunawayError(repeat.cycle)

    def _goes_on(self, repeat: _Repeat, fresh: str) -> bool:
        done = (self._length - len(fresh) - repeat.start) % len(repeat.cycle)
        return (repeat.cycle * (len(fresh) // len(repeat.cycle) + 2)).startswith(fresh, done)

    def _new_repeat(self) -> _Repeat | None:
        for probe_chars in _PROBE_CHARS:
            cycle = _last_cycle(self._tail, probe_chars)
            if cycle and self._tail.endswith(cycle * _ROUNDS):
                start = self._length - _chars_repeated(self._tail, cycle)
                return _Repeat(cycle, start, time.monotonic(), self._limits_for(cycle))
        return None

    def _limits_for(self, cycle: str) -> tuple[Limit, ...]:
        if cycle.isspace() or (len(cycle) == 1 and not cycle.isalnum()):
            return _FOR_PROSE
        if _is_prose(cycle) and not missing_fence("".join(self._seen)):
            return _FOR_PROSE
        has_words = sum(map(str.isalpha, cycle)) >= 0.3 * len(cycle)
        return _FOR_CODE if has_words and not _SIGN_OF_A_ROW.search(cycle * 2) else _FOR_DATA


class CountingWatch(RepetitionWatch):
    """Notices reasoning that repeats with only a counter changed, as in "Try 41: ...".

    It is not for answers, where the same text may be a list or test data that the user wants.
    """

    def __init__(self, patience: int = 1) -> None:
        super().__init__(patience)
        self._unread = ""
        self._numbers: deque[int] = deque(maxlen=_NUMBERS_IN_A_ROUND)

    def add(self, piece: str) -> None:
        self._unread += piece
        may_end_in_half_a_number = self._unread[-1:].isdigit()
        if len(self._unread) >= 5 * _LOOK_EVERY and not may_end_in_half_a_number:
            text, self._unread = self._unread, ""
            super().add(_NUMBER.sub(self._hide_if_counted, text))

    def _hide_if_counted(self, found: re.Match[str]) -> str:
        is_counted = int(found[0]) - 1 in self._numbers
        self._numbers.append(int(found[0]))
        return _COUNTER if is_counted else found[0]

    def _limits_for(self, cycle: str) -> tuple[Limit, ...]:
        is_prose = super()._limits_for(cycle) == _FOR_PROSE
        return _FOR_COUNTING if is_prose and _COUNTER in cycle else ()


def _last_cycle(text: str, probe_chars: int) -> str:
    """Return what came since the end of `text` was last said."""
    probe = text[-probe_chars:]
    earlier = text.rfind(probe, max(len(text) - probe_chars - _LONGEST_CYCLE, 0), len(text) - 1)
    return text[earlier + len(probe) :] if earlier >= 0 else ""


def _chars_repeated(text: str, cycle: str) -> int:
    start = len(text)
    while text.endswith(cycle, 0, start):
        start -= len(cycle)
    return len(text) - start


def _is_prose(cycle: str) -> bool:
    in_words = sum(character.isalpha() or character == " " for character in cycle)
    has_words = " " in cycle or not cycle.isascii() or cycle.strip().rstrip(".!?").isalpha()
    has_structure = any(sign in cycle for sign in "|\t{")
    return has_words and in_words >= 0.7 * len(cycle) and not (has_structure and len(cycle) < 200)
