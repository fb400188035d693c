"""The words of a text that matter to a search, in any language."""

import functools
import re
import unicodedata

from Stemmer import Stemmer

from letscode_memory.text.word_lists import word_list

_STOP_WORDS = word_list("stop")
_PLEASANTRIES = word_list("small_talk")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_UNSPACED_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_TOKEN = re.compile(r"\w+")
_INNER_BOUNDARY = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ENGLISH = Stemmer("english")
_MAX_QUERY_CHARS = 20_000
_MAX_QUERY_WORDS = 64
_MAX_WORD_CHARS = 40


def words(text: str) -> list[str]:
    """Split a text into words, without case, accents or stop words.

    An identifier counts whole and in its parts. Each character of Chinese, Japanese, Korean or Thai
    is a word.
    """
    if not text.isascii():
        text = _UNSPACED_CHARACTER.sub(r" \g<0> ", _without_accents(text))
    return [word for token in _TOKEN.findall(text) for word in _split(token)]


def query_words(text: str) -> list[str]:
    """Take the distinct words from both ends, since a long prompt has its question at one end."""
    found = list(dict.fromkeys(words(both_ends(text))))
    del found[_MAX_QUERY_WORDS // 2 : -_MAX_QUERY_WORDS // 2]
    return found


def both_ends(text: str) -> str:
    """Cut the middle out of a long text."""
    half = _MAX_QUERY_CHARS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"


def is_small_talk(text: str) -> bool:
    """Say whether a prompt names no subject, like "Thanks, go ahead"."""
    return _PLEASANTRIES.issuperset(query_words(text))


def pieces(found: list[str], text: str) -> list[str]:
    """Cut the words `found` in `text` into parts, which inflected and compound forms share."""
    pairs = [] if text.isascii() else _UNSPACED_PAIR.findall(_without_accents(text))
    return [piece for word in found for piece in _pieces(word)] + pairs


def any_of(terms: list[str]) -> str:
    """Build an FTS5 query. Terms are letters and digits, and quoted, so none is ever syntax."""
    return " OR ".join(f'"{term}"' for term in dict.fromkeys(terms))


def stem(word: str) -> str:
    """Remove an English ending."""
    return str(_ENGLISH.stemWord(word))


def _without_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text)
    letters = (letter for letter in decomposed if unicodedata.category(letter)[0] != "M")
    return unicodedata.normalize("NFC", "".join(letters))


@functools.lru_cache(maxsize=20_000)
def _split(token: str) -> tuple[str, ...]:
    parts = [part.casefold() for part in _INNER_BOUNDARY.split(token) if part]
    whole = ["".join(parts)] if len(parts) > 1 else []
    return tuple(word for word in (*whole, *parts) if word not in _STOP_WORDS)


@functools.lru_cache(maxsize=20_000)
def _pieces(word: str) -> tuple[str, ...]:
    if not (word.isalpha() and 4 <= len(word) <= _MAX_WORD_CHARS):
        return ()
    start = word[:4] if word.isascii() else word[:3]
    runs = [word[place : place + 5] for place in range(len(word) - 4)]
    end = [word[-4:]] if len(word) >= 8 else []
    return (start, *runs, *end)
