"""A model that makes the same call again and again is warned, and then stopped."""

import re
import time
from collections import Counter

from letscode import (
    Advice,
    CommandDetails,
    Context,
    Image,
    Text,
    ToolCall,
    ToolMessage,
    one_line,
    to_json,
)

WARN_AT = 3
STOP_AT = 6
SHORTEST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 30 * 60
_WARNING_START = "[This same call has now given this same result"
_WAITS = r"(?i)(?<![a-z])(sleep|wait|watch)(?![a-z])"
_TIMES = r"""(?xi)
    \b\d{4}-\d\d-\d\d[T\ _]\d\d[:-]?\d\d[\d:.,-]*
  | (?<!\d)\d?\d:\d\d:\d\d(?:[.,]\d+)?
  | (?<![\w:.])\d?\d:\d\d(?:\.\d+)?
  | \b(?:\d+(?:[.,]\d+)?\ ?(?:[nµμum]?s|(?:milli)?sec(?:ond)?s?|m|min(?:ute)?s?|h|hours?)\ ?)+\b
  | \b[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b
  | \b(?:duration|elapsed|time|took|real|user|sys)\w{0,12}["':=\ \t]{1,8}\d+(?:\.\d+)?
"""


class Loops:
    """Counts the turns that had each outcome, which is a hash of a call and its result."""

    def __init__(self) -> None:
        self.started: dict[str, float] = {}
        self._first_results: dict[int, ToolMessage] = {}
        self._seen: set[int] = set()
        self._this_turn: set[int] = set()
        self._repeats: Counter[int] = Counter()
        self._waited = 0.0
        self._stuck_on = ""

    def after_call(self, call: ToolCall, result: ToolMessage, ctx: Context) -> ToolMessage | None:
        """The result with a warning added, if the same call has given it too often."""
        texts = (part.text for part in result.content if isinstance(part, Text))
        if any(text.startswith(_WARNING_START) for text in texts):
            return None  # The tool passed on the result of an inner call, which was counted.
        arguments = to_json(dict(sorted(call.arguments.items()))).decode()
        outcome = self._outcome(hash((call.name, arguments)), result)
        if outcome not in self._seen:  # A new result is progress.
            self._seen.add(outcome)
            self._waited = 0
            self._reset_counts()
        if seconds := self._seconds_waited(call, ctx):
            self._waited += seconds
            if self._waited < LONGEST_WAIT_SECONDS:
                self._reset_counts()
        if outcome not in self._this_turn:
            self._this_turn.add(outcome)
            self._repeats[outcome] += 1
        if (times := self._repeats[outcome]) < WARN_AT:
            return None
        if times >= STOP_AT:
            self._stuck_on = f"{call.name} {one_line(arguments, 100)}"
        warning = (
            f"{_WARNING_START} {times} times. Repeating it will not help: try something else, "
            "or tell the user what is in the way.]"
        )
        return Advice([warning]).added_to(result)

    def after_turn(self, ctx: Context) -> None:
        self._this_turn.clear()
        if self._stuck_on:
            ctx.agent.give_up(
                f"Stopped: the model is in a loop. It repeated {self._stuck_on} {STOP_AT} times "
                "with the same result. Give it a hint, or try another model with /model."
            )

    def _outcome(self, call: int, result: ToolMessage) -> int:
        """Hash a call with its result.

        Most calls are made once, and then the result need not be searched for times.
        """
        first = self._first_results.setdefault(call, result)
        if first is result or (lasting := _lasting(result)) == _lasting(first):
            return call
        return hash((call, lasting))

    def _reset_counts(self) -> None:
        self._repeats.clear()
        self._stuck_on = ""

    def _seconds_waited(self, call: ToolCall, ctx: Context) -> float:
        """How long a call spent in deliberate waiting.

        A call that is merely slow, such as a failing test run, is not waiting.
        """
        now = time.monotonic()
        seconds = now - self.started.pop(call.id, now)
        if seconds < SHORTEST_WAIT_SECONDS:
            return 0
        effects = ctx.agent.effects_of(call)
        return seconds if re.search(_WAITS, effects.command or effects.subject) else 0


def _lasting(result: ToolMessage) -> tuple[str | Image, ...]:
    """The result without its times, log file and job number, which differ on every call."""
    text = result.text
    if command := CommandDetails.of(result):
        text = text.replace(command.log or "", "").replace(str(command.job or ""), "")
    return re.sub(_TIMES, "", text), *(part for part in result.content if isinstance(part, Image))
