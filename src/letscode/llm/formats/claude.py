"""What Claude needs in whichever format it is reached: cache markers, and valid signatures."""

import hashlib
import re
from typing import Any

from letscode.core.model import Model
from letscode.llm.json_fields import Json
from letscode.util.json_text import to_json

_NAME = re.compile(r"claude|anthropic|\b(opus|sonnet|haiku|fable|mythos)\b", re.I)
# Said in words, because a change of `tool_choice` would void the cached messages.
NO_CALLS = "Answer in text alone. Do not call a tool."


def is_claude(model: Model) -> bool:
    """Whether the model is Claude, going by its name.

    Gateways write the name in many ways. A local model that borrows it does not count.
    """
    return not model.facts.server and bool(_NAME.search(model.id))


def wants_cache_markers(model: Model) -> bool:
    """Whether a request in Chat Completions should carry cache markers.

    The catalog's `cache` marks a Claude that goes by another name.
    """
    life = model.defaults.cache
    return life != "off" and bool(life or is_claude(model))


def cache_marker(model: Model) -> Json:
    return {"type": "ephemeral"} | ({"ttl": "1h"} if model.defaults.cache == "1h" else {})


class Signatures:
    """Tracks which of Claude's signed thoughts are still valid.

    Claude signs its thinking together with all that came before, which must be unchanged.
    Call `begin` for each request, and append each message to `written` as it is written.
    """

    def __init__(self) -> None:
        self._void: set[str] = set()
        self.begin(None)

    def begin(self, preamble: Any) -> None:
        self.written: list[Any] = []
        self._digest = hashlib.sha256()
        # Most models sign nothing, and then nothing is hashed.
        self._unhashed, self._hashed = [preamble], 0
        self._sent: set[str] = set()

    def prefix(self) -> str:
        """Return a digest of all that was written. A reply keeps it beside its signatures."""
        for piece in self._unhashed + self.written[self._hashed :]:
            self._digest.update(to_json(piece))
        self._unhashed, self._hashed = [], len(self.written)
        return self._digest.hexdigest()[:16]

    def may_send(self, prefix: str | None) -> bool:
        """Whether thinking that was signed after `prefix` is valid at this place."""
        if prefix is None or prefix in self._void or prefix != self.prefix():
            return False
        self._sent.add(prefix)
        return True

    def learn(self, complaint: str) -> bool:
        """Void the last request's signatures if the server refused them. True if it did."""
        if not self._sent or not re.search("signature|bound to a different", complaint):
            return False
        self._void |= self._sent
        return True


class CacheMarkers:
    """Marks a Chat Completions request for the cache, until the server refuses that.

    Claude caches only up to a marker, even through a gateway.
    """

    def __init__(self) -> None:
        self._accepted = True
        self._were_sent = False
        self._on_trial = False

    def marked(self, messages: list[Json], model: Model) -> list[Json]:
        """Return a copy, marked after the system prompt, after the last request, and at the end."""
        self._were_sent = self._accepted and wants_cache_markers(model)
        if not self._were_sent:
            return messages
        replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        # The last request's end is marked too: a marker finds a cache only 20 blocks back.
        places = {0, len(messages) - 1, *(at - 1 for at in replies[-1:])}
        return [
            _with_marker(message, model) if at in places else message
            for at, message in enumerate(messages)
        ]

    def learn(self, complaint: str) -> bool:
        """Stop adding the markers if the server refused them by name. True if it did."""
        if not self._were_sent or not re.search("cache.?control", complaint):
            return False
        self._accepted = False
        return True

    def guess(self, complaint: str) -> bool:
        """Try once without them. They come back if that fails too, since they save much."""
        if self._on_trial:
            self._accepted, self._on_trial = True, False
        elif self._were_sent and "image" not in complaint:
            self._accepted, self._on_trial = False, True
        return self._on_trial

    def note_success(self) -> None:
        self._on_trial = False


def _with_marker(message: Json, model: Model) -> Json:
    marker = {"cache_control": cache_marker(model)}
    # Anthropic refuses a marker inside a tool's result, and only OpenRouter moves it out.
    if message["role"] == "tool" and model.provider != "openrouter":
        return message | marker
    parts = _parts_of(message)
    return message | {"content": [*parts[:-1], parts[-1] | marker]}


def with_note(messages: list[Json], text: str) -> list[Json]:
    """Return a copy that ends in `text`, which comes after the last marker and so is not cached."""
    *earlier, last = messages
    note = {"type": "text", "text": text}
    if last["role"] == "user":
        return [*earlier, last | {"content": [*_parts_of(last), note]}]
    return [*messages, {"role": "user", "content": [note]}]


def _parts_of(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
