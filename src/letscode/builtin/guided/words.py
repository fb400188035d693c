"""What a text holds by its form alone, in any language: terms, values, symbols and paths."""

import re

QUOTED = re.compile(r"(?<!\w)(?:\"([^\"\n]+)\"|'([^'\n]+)'|[“„«‘] ?(.{1,200}?) ?[”“»’])(?!\w)")
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*")
_TERM = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+(?:\.\d+)*")
_SYMBOL = re.compile(r"`([\w$]+)|(?<=[\w)]\.)(\w+)|\b(\w+)\(|\b(?=\w*(?:_|[a-z][A-Z]))(\w+)")


def names_in(text: str) -> list[str]:
    return re.findall(r"[\w$]+", text)


def terms_of(text: str) -> set[str]:
    """Give the words in lower case, with `max_size` and `maxSize` taken apart."""
    return {word.lower() for word in _TERM.findall(text)}


def quotes_in(text: str) -> list[str]:
    return ["".join(found) for found in QUOTED.findall(text)]


def values_in(text: str) -> list[str]:
    """List the quotations, and the numbers outside them."""
    return [*quotes_in(text), *NUMBER.findall(QUOTED.sub(" ", text))]


def has_value(text: str, value: str) -> bool:
    """Say whether the text holds it, and not merely a longer word or number."""
    return bool(re.search(rf"(?<![\w.]){re.escape(value)}(?!\d|\.0*[1-9]|(?<=\D)\w)", text))


def symbols_in(text: str) -> set[str]:
    """Give the words that are written like code: `a`, x.b, c(), d_e and fG."""
    return {"".join(found) for found in _SYMBOL.findall(text)}


def paths_in(text: str) -> list[str]:
    """List the words that could be a file's name."""
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w.~/+-]+", text))
    return [word for word in dict.fromkeys(words) if re.search(r"\.[A-Za-z]|[\w~]/\w|^[A-Z]", word)]


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
