"""Which words of a text matter, and whether two texts say the same."""

import re

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be because been before being but by can
        could d did do does doing don doesn for from had has have he her here him his how i if in
        into is isn it its just let ll m may me might must my no not of on or our please re s shall
        she should so some such t than that the their them then there these they this those to too
        us ve very was we were what when where which while who whom why will with would you your""",
    )
)
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|avoid)\b|n['’]t\b")
_COMPARISON = re.compile(r"\b(\w++),? (?:over|not|than|before|after|instead of|rather than) (\w+)")
_UNSPACED_SCRIPT = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SAME_ENOUGH = 0.75


def spaced(text: str) -> str:
    """Make each Chinese, Japanese or Korean character a word."""
    return text if text.isascii() else _UNSPACED_SCRIPT.sub(r" \g<0> ", text)


def keywords(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", spaced(text).lower())
    return [word for word in dict.fromkeys(words) if word not in _STOP_WORDS]


def restates(new: str, old: str) -> bool:
    """Whether `new` adds next to nothing. Another number, a "not" or a swap is a correction."""
    new, old = new.lower(), old.lower()
    ours, theirs = _stems(new), _stems(old)
    if not ours:
        return new.split() == old.split()
    if (
        any(not word.isalpha() for word in ours - theirs)
        or bool(_NEGATION.search(new)) != bool(_NEGATION.search(old))
        or {pair[::-1] for pair in _COMPARISON.findall(new)} & set(_COMPARISON.findall(old))
    ):
        return False
    shared = len(ours & theirs)
    contained = ours <= theirs and shared >= max(3, len(theirs) / 3)
    return contained or shared / len(ours | theirs) >= _SAME_ENOUGH


def _stems(text: str) -> set[str]:
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in keywords(text)}
