"""Whether two notes say the same, say nearly the same, or one corrects the other."""

import functools
import itertools
import re

from letscode_memory.text.words import stem, words

Stems = frozenset[str]

_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|switched|moved|migrated|replaced|renamed|changed"
    r"|dropped|retired|correction|actually|jetzt|nicht mehr|statt|maintenant|désormais|ahora)\b"
)
_GIVEN_UP = re.compile(
    r"\b(?:from|instead of|no longer (?:uses?|on|in)|not|replaced|dropped|retired|statt) (\S+)",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:not|no(?!,)|never|avoid|stop|dont|nicht|nie|pas|nunca)\b|n['’]t\b", re.I
)
_REWORDED_SHARE = 0.65
_LONGEST_WORDS = 5


def restates(new: str, old: str) -> bool:
    """Say whether only articles, punctuation and spacing differ, since any word may decide."""
    return wording(new) == wording(old)


def rewords(new: str, old: str) -> bool:
    """Say whether one text is the other with a few words more, or in another order."""
    fewer, more = sorted((stems(new), stems(old)), key=len)
    alike = fewer <= more and len(fewer) >= max(2, _REWORDED_SHARE * len(more))
    return alike and is_negative(new) == is_negative(old)


def is_negative(text: str) -> bool:
    return _NEGATION.search(text) is not None


def wording(text: str) -> list[str]:
    """List the words without articles, punctuation or case."""
    bare = (word.strip("\"'`“”‘’").rstrip(".,;:!。") for word in text.split())
    folded = [word.lower() if word.isalpha() else word for word in bare]
    if folded[:2] == ["the", "user"]:
        del folded[:2]
    opening = 1 if folded[:1] in (["a"], ["an"]) else 0
    return [word for word in folded[opening:] if word not in ("", "the")]


@functools.lru_cache(maxsize=1_000)
def stems(text: str) -> Stems:
    return frozenset(map(stem, words(text)))


def closeness(ours: Stems, theirs: Stems) -> float:
    """Measure the share of words in common, or give 0 if the subjects seem to differ."""
    shared, either = len(ours & theirs), len(ours | theirs)
    one_word_apart = _differences(ours, theirs) <= 1 and _differences(theirs, ours) <= 1
    mostly_shared = shared >= max(2, 0.6 * min(len(ours), len(theirs)), 0.3 * either)
    return shared / either if shared and (one_word_apart or mostly_shared) else 0


def _differences(ours: Stems, theirs: Stems) -> int:
    """Count the stems that only `ours` has. The parts of numbers, as in 10:30, count as one."""
    return len({"0" if word[0].isdigit() else word for word in ours - theirs})


def announces_change(text: str) -> bool:
    return _CHANGE.search(text.lower()) is not None


def given_up(text: str) -> Stems:
    """Find what a change leaves behind: "npm" in "moved from npm to pnpm"."""
    return stems(" ".join(_GIVEN_UP.findall(text))) if announces_change(text) else frozenset()


def may_correct(new: str, old: str) -> bool:
    """Say whether the new text is close to the old, or announces a change to its subject."""
    ours, theirs = stems(new), stems(old)
    if closeness(ours, theirs) or given_up(new) & theirs:
        return True
    return announces_change(new) and len(ours & theirs) >= max(2, len(theirs) / 3)


def supersedes(new: str, old: str) -> bool:
    """Say whether a text that may correct another very likely does.

    Close texts that differ near their start are about different things, as in "the billing tests
    need Docker" and "the search tests need Docker".
    """
    ours, theirs = stems(new), [stem(word) for word in words(old)]
    if announces_change(new):
        gives_it_up = given_up(new).difference(given_up(old)).intersection(theirs)
        if gives_it_up and len(ours.intersection(theirs)) >= 2:
            return True
    subject = theirs[: max((len(theirs) + 1) // 2, 2)]
    return ours.issuperset(subject) and _differences(frozenset(theirs), ours) <= 1


def fingerprints(found: Stems) -> list[str]:
    """Pair the longest stems. Close notes nearly always share a pair, so few need comparing."""
    longest = sorted(found, key=lambda word: (-len(word), word))[:_LONGEST_WORDS]
    pairs = [" ".join(pair) for pair in itertools.combinations(longest, 2)]
    return pairs + longest if len(longest) <= 2 else pairs
