"""Finding `@path` in what the user typed."""

import re
from collections.abc import Iterator

from letscode import fenced_lines

_MAX_PATH = 1_024
_CODE_OR_MENTION = re.compile(
    r"`[^`]{0,1000}`"
    r"""|(?<![^\s(\[{<,;:"'“‘（，：、])@(?:"([^"]{1,1024})"|'([^']{1,1024})'|((?:\\ |\S)+))"""
)
_PUNCTUATION = re.compile(r"""[.,;:!?#)\]}>"'”’…。，、；：！？）]""")


def mentions(text: str) -> Iterator[list[str]]:
    """For each mention outside code, the paths that it may stand for, the longest first."""
    for line, is_code in fenced_lines(text):
        if "@" in line and not is_code:
            for match in _CODE_OR_MENTION.finditer(line):
                if quoted := match[1] or match[2]:
                    yield [quoted]
                elif match[3] and len(match[3]) <= _MAX_PATH:
                    yield from map(_readings, match[3].replace("\\ ", " ").split(",@"))


def _readings(word: str) -> list[str]:
    """`a.py:12,` may be `a.py`; `pytest.fixture` is never the folder `pytest`."""
    ends = [
        mark.start()
        for mark in _PUNCTUATION.finditer(word)
        if mark[0] != "." or not word[mark.end() : mark.end() + 1].strip("./").isalnum()
    ]
    readings = [word, *(word[:end] for end in reversed(ends[-8:]) if not word[end:].count("/"))]
    return [reading for reading in readings if reading.strip("./~") or reading == "./"]
