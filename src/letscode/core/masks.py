"""Secret values, and the masks that stand for them in all that is sent, saved or logged."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

OPENING = "[secret:"
_MASK = r"\[secret:([\w.-]+)(?:#\d+)?\]"
_CUT_MARKS = ("\n", "…", "...")
_SHORTEST_PIECE = 10
_SHORTEST_HELD_BACK = 3
_SEARCHED_ONE_BY_ONE = 300


class Masks:
    """An agent's secrets. Each value is replaced by a mask such as `[secret:STRIPE_KEY]`.

    That happens to commands' output as it arrives, and to every result, saved message and request.
    A helper shares the masks of the agent that started it.
    """

    def __init__(self) -> None:
        self.finder: Callable[[str, Iterable[Path], bool], None] | None = None
        """What does the work of `look`. The plugin `secrets` sets it."""
        self.files: set[Path] = set()
        """The files whose secrets have all been added."""
        self._masks: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._replacements: dict[str, str] = {}
        self._longest_first: list[str] = []
        self._cuttable: dict[str, str] = {}
        self._ends: set[str] = set()

    def add(self, name: str, value: str, *, after: str = "") -> None:
        """Mask `value` from now on. One that is also a word is masked only `after` some text."""
        if not value or OPENING in value or after + value in self._replacements:
            return
        self._replacements[after + value] = after + self._mask_for(name, value)
        self._longest_first = []
        if not after and len(value) > _SHORTEST_PIECE:
            self._cuttable[value] = name
            self._ends |= _ends_of(value)

    def apply(self, text: str) -> str:
        """Give `text` with a mask in the place of each secret."""
        if not text:
            return text
        self.look(text)
        return self._replace(text)

    def look(self, text: str = "", paths: Iterable[Path] = (), *, everywhere: bool = False) -> None:
        """Learn of new secrets: in `paths`, in files that `text` names, and in the usual places.

        `everywhere` takes in the project's subfolders.
        """
        if self.finder:
            self.finder(text, paths, everywhere)

    def covers(self, path: Path) -> bool:
        """Whether the secrets in this file are masked, so that the model may be shown it."""
        self.look(paths=[path])
        return path in self.files

    def _mask_for(self, name: str, value: str) -> str:
        """Give each value a mask of its own, so that a mask can be turned back."""
        if value not in self._masks:
            name = re.sub(r"[^\w.-]+", "_", name) or "SECRET"
            self._counts[name] += 1
            number = f"#{self._counts[name]}" if self._counts[name] > 1 else ""
            self._masks[value] = mask = f"{OPENING}{name}{number}]"
            self._values[mask] = value
        return self._masks[value]

    def _replace(self, text: str) -> str:
        if not self._longest_first:
            self._longest_first = sorted(self._replacements, key=len, reverse=True)
        secrets = self._worth_a_search(text)
        for secret in secrets:
            if secret in text:
                text = text.replace(secret, self._replacements[secret])
        for value in filter(self._cuttable.__contains__, secrets):
            name = self._cuttable[value]
            if value[:_SHORTEST_PIECE] in text:
                text = _with_starts_masked(text, value, self._piece_masker(name, 1))
            if value[-_SHORTEST_PIECE:] in text:  # An end is a start, read backwards.
                backwards = self._piece_masker(name, -1)
                text = _with_starts_masked(text[::-1], value[::-1], backwards)[::-1]
        return text

    def _worth_a_search(self, text: str) -> list[str]:
        """Of many secrets, such as the lines of a library's test keys, rule most out at once."""
        secrets = self._longest_first
        if len(secrets) <= _SEARCHED_ONE_BY_ONE:
            return secrets
        seen = self._ends.intersection(text[at : at + _SHORTEST_PIECE] for at in range(len(text)))
        return [each for each in secrets if each not in self._cuttable or seen & _ends_of(each)]

    def _piece_masker(self, name: str, direction: int) -> Callable[[str], str]:
        return lambda piece: self._mask_for(name, piece[::direction])[::direction]

    def settled(self, text: str) -> str:
        """Leave out an end of `text` that may yet grow into a secret."""
        end = len(text)
        for secret in self._replacements:
            at = text.find(secret[:_SHORTEST_HELD_BACK], max(len(text) - len(secret) + 1, 0))
            while at >= 0 and not secret.startswith(text[at:]):
                at = text.find(secret[:_SHORTEST_HELD_BACK], at + 1)
            end = end if at < 0 else min(end, at)
        return text[:end]

    def found_in(self, text: str) -> dict[str, str | None]:
        """Map each of our masks in `text` to its value, or to None if an earlier launch made it."""
        if OPENING not in text:
            return {}
        ours = (found[0] for found in re.finditer(_MASK, text) if found[1] in self._counts)
        return {mask: self._values.get(mask) for mask in ours}

    def values_in(self, text: str) -> dict[str, str]:
        """Map the mask of each secret that `text` holds to its value, even if that is a word."""
        return {mask: value for mask, value in self._values.items() if value in text}


def _ends_of(value: str) -> set[str]:
    return {value[:_SHORTEST_PIECE], value[-_SHORTEST_PIECE:]}


def _with_starts_masked(text: str, value: str, mask_for: Callable[[str], str]) -> str:
    """Mask each start of `value` that a cut has parted from the rest."""
    start = value[:_SHORTEST_PIECE]
    first, *others = text.split(start)
    pieces = [first]
    for number, other in enumerate(others, 1):
        piece = os.path.commonprefix([value, start + other[: len(value)]])  # noqa: RUF071
        rest = other[len(piece) - len(start) :]
        is_cut = rest.startswith(_CUT_MARKS) if rest else number == len(others)
        pieces += [mask_for(piece) if is_cut and not _is_wording(piece) else piece, rest]
    return "".join(pieces)


def _is_wording(piece: str) -> bool:
    """Tell words, as in the start of `development-4f9a…`, from what was drawn at random."""
    return not re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]|[A-Z][a-z].*[A-Z][a-z]", piece)
