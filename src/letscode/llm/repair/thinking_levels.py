"""The level of thinking to ask for: the one wanted, or the nearest that the model has."""

import re
from collections.abc import Iterable
from typing import get_args

from letscode.core.model import Request, Thinking

LEVELS: tuple[Thinking, ...] = get_args(Thinking)
_OFF = "none|off|disabled|between_tools"
_ABOUT_A_LEVEL = r"effort|think|reasoning|unsupported value"
_ALWAYS_THINKS = r"mandatory|(cannot|can't) be (disabled|turned off)"
_LIST_OF_LEVELS = r"(?:supported (?:values|levels)|one of|(?:must|should) be)\b(.*)"


def nearest(level: Thinking | None, offered: Iterable[Thinking] | None) -> Thinking | None:
    """Pick the offered level nearest to `level`, or the higher of two.

    None leaves it to the model.
    """
    if level is None or offered is None:
        return level
    rank = LEVELS.index
    return min(offered, key=lambda own: (abs(rank(own) - rank(level)), -rank(own)), default=None)


class RefusedLevels:
    """The levels of thinking that one server has refused."""

    def __init__(self) -> None:
        self._refused: set[Thinking] = set()

    def for_request(self, request: Request) -> Thinking | None:
        if request.thinking not in self._refused:
            return request.thinking
        # A refused level never becomes "off", since some thinking was asked for.
        listed = request.model.facts.thinking_levels or LEVELS
        left = [level for level in listed if level not in self._refused and level != "off"]
        return nearest(request.thinking, left)

    def learn(self, complaint: str, sent: Thinking | None) -> bool:
        """Note a refusal of the level that was sent, not of the whole field. True if it is one."""
        if sent is None or not re.search(_ABOUT_A_LEVEL, complaint):
            return False
        listing = re.search(_LIST_OF_LEVELS, complaint)
        accepted = _named_in(listing[1]) if listing else set()
        cannot_stop = sent == "off" and re.search(_ALWAYS_THINKS, complaint)
        if not (accepted or cannot_stop or sent in _named_in(complaint)):
            return False
        self._refused.add(sent)
        if accepted:
            self._refused |= set(LEVELS) - accepted
        return True


def _named_in(text: str) -> set[Thinking]:
    return {level for level in LEVELS if re.search(rf"\b({_words_for(level)})\b", text)}


def _words_for(level: Thinking) -> str:
    return _OFF if level == "off" else level
