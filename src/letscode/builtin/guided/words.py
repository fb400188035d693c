"""What a text holds by its form alone, in any language: terms, values, symbols and paths."""

import re

from pygments.lexers import TextLexer, find_lexer_class_for_filename

QUOTED = re.compile(r"(?<!\w)b?(?:\"([^\"\n]+)\"|'([^'\n]+)'|[“„«‘] ?(.{1,200}?) ?[”“»’])(?!\w)")
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*")
PLACEHOLDER = re.compile(r"%[sdr]|\{[\w.]*\}")
CALL = re.compile(r"(?<![\w.])(\w+)\(")
_TERM = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+(?:\.\d+)*")
_SYMBOL = re.compile(r"`([\w$]+)|(?<=[\w)]\.)(\w+)|\b(\w+)\(|\b(?=\w*(?:_|[a-z][A-Z]))(\w+)")
_UNITS = (60, 100, 1000, 1024, 3600)
_FRAME = re.compile(r'(?m)^ +(?:File "|at .*:\d).*\n?(?: {4}.*\n?)*')


def without_frames(text: str) -> str:
    """Leave out the frames of a traceback, whose numbers and words are not the user's."""
    return _FRAME.sub("", text)


def names_in(text: str) -> list[str]:
    return re.findall(r"[\w$]+", text)


def words_of(text: str) -> set[str]:
    """Give the whole words and the numbers, in lower case."""
    return set(re.findall(r"\d+(?:\.\d+)*|[^\W\d]\w*", text.lower()))


def tokens_of(code: str) -> list[str]:
    """Give its words and signs, without the brackets and quotation marks that are only style."""
    return re.findall(r"\w+|[^\s()]", code.replace('"', "'"))


def blanked(code: str, name: str, kinds: tuple[str, ...] = ("Comment", "Doc")) -> str:
    """Put spaces in place of the comments and docstrings, or other kinds, in a file's code."""
    lexer = (find_lexer_class_for_filename(name) or TextLexer)()
    parts = []
    for _, kind, text in lexer.get_tokens_unprocessed(f"{code}\n"):
        is_prose = "Preproc" not in kind[:] and any(part in kinds for part in kind)
        parts.append(re.sub(".", " ", text) if is_prose else text)
    return "".join(parts)[:-1]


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


def forms_of(value: str) -> list[str]:
    """Give the value, and the same amount in smaller units."""
    return [value, *(str(int(value) * factor) for factor in _UNITS if value.isdecimal())]


def is_written(value: str, code: str) -> bool:
    return any(has_value(code, form) for form in forms_of(value))


def symbols_in(text: str) -> set[str]:
    """Give the words that are written like code: `a`, x.b, c(), d_e and fG."""
    return {"".join(found) for found in _SYMBOL.findall(text)}


def paths_in(text: str) -> list[str]:
    """List the words that could be a file's name."""
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w.~/+-]+", text))
    return [word for word in dict.fromkeys(words) if re.search(r"\.[A-Za-z]|[\w~]/\w|^[A-Z]", word)]


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
