"""What Claude needs in whichever format it is reached: cache markers, and valid signatures."""

import hashlib
import re
from typing import Any

from letscode.core.model import Model
from letscode.llm.reply import Json
from letscode.util.json_text import to_json

_NAME = re.compile(r"claude|anthropic|\b(opus|sonnet|haiku|fable|mythos)\b", re.I)
# Said in words, because a change of `tool_choice` would void the cached messages.
NO_CALLS = "Answer in text alone. Do not call a tool."


def is_claude(model: Model) -> bool:
    """Gateways write the name in many ways. A local model that borrows it does not count."""
    return not model.facts.server and bool(_NAME.search(model.id))


def wants_cache_markers(model: Model) -> bool:
    """In Chat Completions. The catalog's `cache` marks a Claude that goes by another name."""
    life = model.defaults.cache
    return life != "off" and bool(life or is_claude(model))


def cache_marker(model: Model) -> Json:
    return {"type": "ephemeral"} | ({"ttl": "1h"} if model.defaults.cache == "1h" else {})


class Signatures:
    """Claude signs its thinking together with all that came before, which must be unchanged.

    Call `begin` for each request, and `add` with each message as it is written.
    """

    def __init__(self) -> None:
        self._void: set[str] = set()
        self.begin(None)

    def begin(self, preamble: Any) -> None:
        self._digest = hashlib.sha256()
        self._unhashed = [preamble]  # Most models sign nothing, and then nothing is hashed.
        self._sent: set[str] = set()

    def add(self, written: Any) -> None:
        self._unhashed.append(written)

    def prefix(self) -> str:
        """A digest of all that was added. A reply keeps it beside its signatures."""
        for written in self._unhashed:
            self._digest.update(to_json(written))
        self._unhashed.clear()
        return self._digest.hexdigest()[:16]

    def may_send(self, prefix: str | None) -> bool:
        """Whether thinking that was signed after `prefix` is valid at this place."""
        if prefix is None or prefix in self._void or prefix != self.prefix():
            return False
        self._sent.add(prefix)
        return True

    def learn(self, complaint: str) -> bool:
        """True if the server refused the signatures of the last request, which are now void."""
        if not self._sent or not re.search("signature|bound to a different", complaint):
            return False
        self._void |= self._sent
        return True
