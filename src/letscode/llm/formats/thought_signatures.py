"""Gemini's thought signatures, which its server may refuse though it made them."""

from collections import Counter

from letscode.llm.json_fields import Json
from letscode.util.json_text import to_json

_PLACEHOLDER = "skip_thought_signature_validator"
UNSIGNED_CALLS = {"0": {"google": {"thought_signature": _PLACEHOLDER}}}
_SIGNED_PARTS = ("message", "calls", "signature")
# How many refusals lead to each step. The first is often a passing fault, and changes nothing.
_REPLACED, _LEFT_OUT = 2, 3


class ThoughtSignatures:
    """Counts the refusals of each reply's signatures, and decides what is sent for them.

    A refusal does not say which one is at fault, so it counts against the newest that were sent.
    Call `begin` for each request, and `to_send` for each reply in it.
    """

    def __init__(self) -> None:
        self._refusals: Counter[int] = Counter()
        self._sent: set[int] = set()

    def begin(self) -> None:
        self._sent = set()

    def to_send(self, replay: Json) -> Json:
        """Return what was kept with a reply: whole, with placeholders, or without signatures."""
        if replay.keys().isdisjoint(_SIGNED_PARTS):
            return replay
        key = hash(to_json(replay))
        self._sent.add(key)
        if self._refusals[key] < _REPLACED:
            return replay
        unsigned = {part: value for part, value in replay.items() if part not in _SIGNED_PARTS}
        return unsigned | _placeholders(replay) if self._refusals[key] < _LEFT_OUT else unsigned

    def learn(self, complaint: str) -> bool:
        """Count a refusal of the signatures. True if there is still something to try."""
        fewest = min((self._refusals[key] for key in self._sent), default=_LEFT_OUT)
        if fewest == _LEFT_OUT or "signature" not in complaint:
            return False
        self._refusals.update([key for key in self._sent if self._refusals[key] == fewest])
        return True

    def note_success(self) -> None:
        """Forget the refusals that a second try has shown to be passing faults."""
        self._refusals = Counter({k: n for k, n in self._refusals.items() if n >= _REPLACED})


def _placeholders(replay: Json) -> Json:
    """Put Google's word for "not signed" where the signatures were, in its form or OpenRouter's."""
    if "calls" in replay:
        return {"calls": UNSIGNED_CALLS}
    details = replay.get("message", {}).get("reasoning_details", [])
    encrypted = [
        d | {"data": _PLACEHOLDER} for d in details if d.get("type") == "reasoning.encrypted"
    ]
    return {"message": {"reasoning_details": encrypted}} if encrypted else {}
