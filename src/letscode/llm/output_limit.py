"""How many tokens a reply may have."""

import re

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.model import Model, Request

_WHEN_UNKNOWN = 32_000
_SMALLEST = 256
_FIELD = r"max_?(completion_?|output_?|new_?)?tokens|(output|completion) tokens"


def usual_limit(model: Model) -> int:
    return min(model.facts.max_output or _WHEN_UNKNOWN, model.context_window // 4)


class OutputLimit:
    """Unless the format requires one, a limit that nobody asked for goes when it is refused."""

    def __init__(self, *, required: bool) -> None:
        self._required = required
        self._volunteers = True
        self._ceiling: int | None = None
        self._affordable: int | None = None

    def for_request(self, request: Request, usual: int | None) -> int | None:
        asked = request.max_tokens or (usual if self._volunteers else None)
        ceilings = (asked and request.model.facts.max_output, self._ceiling, self._affordable)
        return min(filter(None, (asked, *ceilings)), default=None)

    def note_cut_off(self) -> None:
        """The balance may have been topped up, and asking again costs nothing."""
        self._affordable = None

    def learn(self, error: ProviderError, sent: int | None, asked: int | None) -> bool:
        """True if the next request will differ."""
        complaint = re.sub(r"(?<=\d),(?=\d{3})|\(http \d+\)", "", str(error).lower())
        if balance := re.search(r"can only afford (\d{1,9})", complaint):
            self._affordable = int(balance[1]) * 9 // 10  # This reply lowers the balance further.
            lower = sent is None or self._affordable < sent
            if self._affordable < _SMALLEST or not lower:
                self._affordable = None
            return self._affordable is not None
        if sent is None:
            return False
        if isinstance(error, ContextOverflowError):
            # Some servers count the limit as part of the request.
            counted = str(sent) in complaint or "requested" in complaint
            return counted and self._withdraw(asked)
        if error.status not in (400, 422) or not re.search(_FIELD, complaint):
            return False
        numbers = map(int, re.findall(r"(?<![\w.-])\d{3,9}(?![\w-])", complaint))
        if lower_limits := [number for number in numbers if _SMALLEST <= number < sent]:
            self._ceiling = max(lower_limits) - ("exclusive" in complaint)
            return True
        return self._withdraw(asked)

    def _withdraw(self, asked: int | None) -> bool:
        if self._required or asked or not self._volunteers:
            return False
        self._volunteers, self._ceiling = False, None
        return True
