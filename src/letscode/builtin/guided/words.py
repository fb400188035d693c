"""What a text holds by its form alone, in any language: terms, values, symbols and paths."""

import re
from difflib import SequenceMatcher

from pygments.lexers import TextLexer, find_lexer_class_for_filename

QUOTED = re.compile(r"(?<!\w)b?(?:\"([^\"\n]+)\"|'([^'\n]+)'|[“„«‘] ?(.{1,200}?) ?[”“»’])(?!\w)")
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*")
PLACEHOLDER = re.compile(r"%[sdr]|\{[\w.]*\}")
CALL = re.compile(r"(?<![\w.])(\w+)\(")
_TERM = re.compile(r"[A-Z]{2,}(?=s\b)|[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+(?:\.\d+)*")
_SYMBOL = re.compile(r"`([\w$]+)|(?<=[\w)]\.)(\w+)|\b(\w+)\(|\b(?=\w*(?:_|[a-z][A-Z]))(\w+)")
_AFTER_A_KEY = re.compile(r"\]?\s*[:=]\s*\S")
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


def code_lines(lines: list[str], name: str) -> dict[int, str]:
    """Give the lines that hold code by their position, with one kind of quotes and no comments."""
    bare = blanked("\n".join(lines), name).replace('"', "'").split("\n")
    return {at: line.rstrip() for at, line in enumerate(bare) if line.strip()}


def differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    hunks = SequenceMatcher(None, old, new).get_opcodes()
    return [hunk[1:] for hunk in hunks if hunk[0] != "equal"]


def terms_of(text: str) -> set[str]:
    """Give the words in lower case, with `max_size` and `maxSize` taken apart."""
    return {word.lower() for word in _TERM.findall(text)}


def are_alike(word: str, term: str) -> bool:
    """Say whether the term is the word, an abbreviation of it or another form of it."""
    if word == term or not word.isalpha():
        return word == term
    stem = word[: max(4, len(word) - 3)] if len(word) > 3 else f"{word}s"
    return stem in term or (len(term) > 2 and word.startswith(term))


def quotes_in(text: str) -> list[str]:
    return ["".join(found) for found in QUOTED.findall(text)]


def values_in(text: str) -> list[str]:
    """List the quotations, and the numbers outside them."""
    return [*quotes_in(text), *NUMBER.findall(QUOTED.sub(" ", text))]


def has_value(text: str, value: str) -> bool:
    """Say whether the text holds it, and not merely a longer word or number."""
    return bool(re.search(rf"(?<![\w.]){re.escape(value)}(?!\d|\.0*[1-9]|(?<=\D)\w)", text))


def slots_for(value: str, line: str) -> list[tuple[int, int]]:
    """Find the line's numbers for a number, and the insides of its strings for a text."""
    form = NUMBER if NUMBER.fullmatch(value) else QUOTED
    values = (found for found in form.finditer(line) if not _AFTER_A_KEY.match(line, found.end()))
    return [found.span(found.lastindex or 0) for found in values]


def forms_of(value: str) -> list[str]:
    """Give the value, and the same amount in smaller units."""
    units = _UNITS if value.replace(".", "", 1).isdecimal() else ()
    return [value, *(f"{float(value) * factor:.15g}" for factor in units)]


def symbols_in(text: str) -> set[str]:
    """Give the words that are written like code: `a`, x.b, c(), d_e and fG."""
    return {"".join(found) for found in _SYMBOL.findall(text)}


def paths_in(text: str) -> list[str]:
    """List the words that could be a file's name."""
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w.~/+-]+", text))
    return [word for word in dict.fromkeys(words) if re.search(r"\.[A-Za-z]|[\w~]/\w|^[A-Z]", word)]


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
