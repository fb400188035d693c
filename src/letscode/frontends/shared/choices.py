"""The answers that a question offers, and which of them a person means by what they type."""

import re
from collections.abc import Mapping

from letscode.util.text import one_line

_LONGEST_LABEL = 400
_STARTS_WITH_A_WORD = re.compile(r"[a-z]+(?:[ ,]|$)")


class Choices:
    """A question's options, by key. Every terminal frontend lists and matches them this way."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = dict(options)
        self._folded = {key: label.lower() for key, label in options.items()}

    @property
    def are_hotkeys(self) -> bool:
        """Whether each key is one letter, which answers by itself."""
        return all(len(key) == 1 and key.isalpha() for key in self.options)

    def with_key(self, key: str) -> str:
        """Word an option that is chosen by its key, as in "[y] Yes"."""
        label = one_line(self.options[key], _LONGEST_LABEL)
        if key.isalpha() and _STARTS_WITH_A_WORD.match(label):
            label = label[0].upper() + label[1:]
        return f"[{one_line(key, 20)}] {label}"

    def meant_by(self, typed: str) -> str | None:
        """Find the one option that `typed` names: by its key, label or first word."""
        if typed in self.options:
            return typed
        word = typed.strip().lower()
        found = [
            key
            for key, label in self._folded.items()
            if word in (key.lower(), label, label.partition(" ")[0].rstrip(","))
        ]
        return found[0] if word and len(found) == 1 else None

    def matching(self, search: str) -> list[str]:
        """List the keys whose labels hold every word of `search`, after one that equals it."""
        words = search.lower().split()
        found = [key for key, label in self._folded.items() if all(w in label for w in words)]
        return list(dict.fromkeys([search, *found])) if search in self.options else found
