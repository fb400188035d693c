"""How long a request that keeps failing is tried again."""

import random

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.events import Retry
from letscode.core.model import Request
from letscode.llm.failures import ConnectionLostError, SilenceError, UnreachableError, is_passing

ATTEMPTS = 6
ATTEMPTS_WHEN_UNREACHABLE = 4
LONGEST_DELAY = 30
_YEAR = 365 * 24 * 3600  # `retry_for` may be infinite.


class Retries:
    """Counts the failures of one request, and says how long to wait after each.

    An outage is waited out until the waits add up to the request's `retry_for`. Any other failure
    gets only a few attempts, since time does not mend it and each attempt may be billed.
    """

    def __init__(self, request: Request, first_delay: float) -> None:
        self._request, self._first_delay = request, first_delay
        self._seconds_left = request.retry_for
        self._outages = self._others = 0

    @property
    def next_attempt(self) -> int:
        return self._outages + self._others + 2

    def after(self, error: ProviderError) -> Retry:
        """Work out the wait before another attempt, or raise if there is to be none."""
        if not error.retryable or isinstance(error, ContextOverflowError):
            raise error
        attempt = self.next_attempt
        if self._is_outage(error):
            longest_waits = int(min(self._request.retry_for, _YEAR) // LONGEST_DELAY)
            total = self._others + ATTEMPTS + longest_waits
            self._outages += 1
        else:
            few = ATTEMPTS_WHEN_UNREACHABLE if isinstance(error, UnreachableError) else ATTEMPTS
            total = self._outages + few
            self._others += 1
        if attempt > total or self._seconds_left <= 0:
            raise error
        asked = error.retry_after or 0
        if asked > self._seconds_left:
            message = f"{error}. The server asks for {asked:,.0f} s, more than --retry-for allows."
            raise ProviderError(message, status=error.status, retry_after=asked) from error
        growing = self._first_delay * 2 ** min(attempt - 2, 10) * random.uniform(0.8, 1)
        delay = max(asked, min(round(growing, 2), LONGEST_DELAY, self._seconds_left))
        self._seconds_left -= delay
        return Retry(attempt, total, delay, str(error))

    def _is_outage(self, error: ProviderError) -> bool:
        if isinstance(error, SilenceError):
            return False
        if isinstance(error, UnreachableError | ConnectionLostError):
            # A server that has never answered is not restarting, but absent.
            return self._request.model.facts._has_answered
        return is_passing(error.status or 0)
