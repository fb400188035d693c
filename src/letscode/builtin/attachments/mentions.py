"""Finding the files that the user means in what they typed: `@path`, and dropped images."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from letscode import fenced_lines

_MAX_PATH = 1_024
_MAX_READINGS = 24
_MAX_LINE = 20_000  # A longer one is pasted data.
# Chinese, Japanese and Korean, which put no space between a name and the next word.
_CJK = "\u1100-\u11ff\u3000-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_START = rf"""(?<![^\s(\[{{<,;:"'“‘{_CJK}])"""
# Not `\S`: the name of a macOS screenshot holds a no-break space, which no terminal escapes.
_WORD = r"(?:\\.|[^ \t\u3000\r])"
_CODE_OR_MENTION = re.compile(
    rf"""`[^`]{{0,1000}}`|{_START}@(?:"([^"]{{1,1024}})"|'([^']{{1,1024}})'"""
    rf"|((?:(?!(?<=[,{_CJK}])@){_WORD})+))"
)
_BOUNDARY = re.compile(
    rf"""[.,;:!?#)\]}}>"'”’…\u00a0\u202f]|[\u3000-\u303f\uff00-\uff20]|(?<![{_CJK}/.])[{_CJK}]"""
)
_IMAGE = r"\.(?i:png|jpe?g|gif|webp|avif|bmp|tiff?|hei[cf])"
_DROPPED = re.compile(
    rf"""`[^`]{{0,1000}}`|'(?P<single>~?/(?:'\\''|[^']){{1,1024}}?{_IMAGE})'"""
    rf"""|"(?P<double>~?/[^"]{{1,1024}}?{_IMAGE})"|{_START}"""
    rf"(?:file://(?:localhost)?(?P<address>/\S{{1,1024}}?{_IMAGE})"
    rf"|(?P<bare>~?/(?!/)(?:(?! ~?/| file:/).){{1,1024}}?{_IMAGE}))(?![A-Za-z0-9_/]|\.\w)"
)


def mentions(text: str) -> Iterator[list[str]]:
    """List the paths that each mention outside code may stand for, the longest first."""
    for line, is_code in fenced_lines(text):
        if "@" in line and not is_code:
            for match in _CODE_OR_MENTION.finditer(line):
                if quoted := match[1] or match[2]:
                    yield [quoted]
                elif match[3] and len(match[3]) <= _MAX_PATH:
                    yield _readings(match[3].replace("\\ ", " "))


def _readings(word: str) -> list[str]:
    """List what a word may name: `a.py:12,` may be `a.py`, but `pytest.fixture` not `pytest`."""
    ends = [
        mark.start()
        for mark in _BOUNDARY.finditer(word)
        if mark[0] != "." or not re.match(r"\w", word[mark.end() :])
    ]
    # After `src/`, a sentence may go on at once, and may hold a slash of its own.
    ends += [slash.end() for slash in re.finditer(rf"/(?=[{_CJK}][^.]*$)", word)]
    ends = [end for end in sorted(ends) if "/" not in word[end:] or not word[end].isascii()]
    readings = [word, *(word[:end] for end in reversed(ends[:_MAX_READINGS]))]
    return [reading for reading in readings if reading.strip("./~") or reading == "./"]


def dropped_images(text: str) -> Iterator[list[str]]:
    """Find each whole path of an image, as terminals write one that is dragged in or pasted."""
    for line, is_code in fenced_lines(text):
        if is_code or len(line) > _MAX_LINE or not re.search(_IMAGE, line):
            continue
        for match in _DROPPED.finditer(line):
            if match["single"]:
                yield [match["single"].replace("'\\''", "'")]
            elif match["address"]:
                yield [unquote(match["address"], errors="surrogateescape")]
            elif path := match["double"] or match["bare"]:
                yield [re.sub(r"\\(.)", r"\1", path), path]
