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
    """The limit to send to one server, as its refusals have shaped it.

    `_ceiling` is the most that the server takes, and `_affordable` the most that the account's
    balance covers. The usual limit is dropped if the server refuses it, unless it is `required`.
    """

    def __init__(self, *, required: bool) -> None:
        self._required = required
        self._sends_usual = True
        self._ceiling: int | None = None
        self._affordable: int | None = None

    def for_request(self, request: Request, usual: int | None) -> int | None:
        asked = request.max_tokens or (usual if self._sends_usual else None)
        models_own = request.model.facts.max_output if asked else None
        return min(filter(None, (asked, models_own, self._ceiling, self._affordable)), default=None)

    def note_cut_off(self) -> None:
        """Try the full limit next time: the balance may have grown, and a refusal is free."""
        self._affordable = None

    def learn(self, error: ProviderError, sent: int | None, asked: int | None) -> bool:
        """Lower or drop the limit if that is what was refused. True if the next request differs."""
        complaint = re.sub(r"(?<=\d),(?=\d{3})|\(http \d+\)", "", str(error).lower())
        if balance := re.search(r"can only afford (\d{1,9})", complaint):
            affordable = int(balance[1]) * 9 // 10  # This reply lowers the balance further.
            helps = affordable >= _SMALLEST and (sent is None or affordable < sent)
            self._affordable = affordable if helps else None
            return helps
        if sent is None:
            return False
        if isinstance(error, ContextOverflowError):
            # Some servers count the limit as part of the request.
            counted = str(sent) in complaint or "requested" in complaint
            return counted and self._drop_usual(asked)
        if error.status not in (400, 422) or not re.search(_FIELD, complaint):
            return False
        numbers = map(int, re.findall(r"(?<![\w.-])\d{3,9}(?![\w-])", complaint))
        if lower_limits := [number for number in numbers if _SMALLEST <= number < sent]:
            self._ceiling = max(lower_limits) - (1 if "exclusive" in complaint else 0)
            return True
        return self._drop_usual(asked)

    def _drop_usual(self, asked: int | None) -> bool:
        if self._required or asked or not self._sends_usual:
            return False
        self._sends_usual, self._ceiling = False, None
        return True
