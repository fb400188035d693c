"""Mentions such as `@path` in Markdown, outside code and e-mail addresses."""

import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import fenced_lines

MAX_MENTIONS = 2_000
_MENTION = re.compile(r'(?<![^\s(\[{<"\'*“‘])@(?:"([^"\n]{1,1024})"|((?:\\ |[^\s`]){1,1024}))')
_PUNCTUATION = ".,;:!?)]}>\"'*_”’…。，"


class Import(NamedTuple):
    """A mention of a file. `start` and `end` are its place in the text, its `@` included."""

    start: int
    end: int
    path: Path


def find_imports(text: str, importer: Path) -> Iterator[Import]:
    """Find the mentions in `text` that name a file."""
    # A linked file was written for the place where it really is.
    folders = dict.fromkeys([importer.parent, Path(os.path.realpath(importer)).parent])
    for start, readings in _mentions(text):
        for (end, name), folder in itertools.product(readings, folders):
            path = os.path.join(folder, os.path.expanduser(name) if name[:2] == "~/" else name)
            if os.path.isfile(path):
                tidy = os.path.normpath(path)
                # After a symlink, `..` does not lead where tidying would take it.
                same = tidy == path or os.path.realpath(tidy) == os.path.realpath(path)
                yield Import(start, end, Path(tidy if same else path))
                break


@functools.lru_cache(maxsize=32)
def _mentions(text: str) -> list[tuple[int, list[tuple[int, str]]]]:
    """List where each mention starts, with its possible ends and names, the longest first."""
    prose = "\n".join(" " * len(line) if code else line for line, code in fenced_lines(text))
    # A stray backtick must not reach past its own paragraph or list item.
    blocks = re.split(r"(\n(?=[ \t]*+(?:\n|[-*+#] |\d+[.)] )))", prose)
    found = _MENTION.finditer("".join(map(_without_code_spans, blocks)))
    return [(m.start(), _readings(m)) for m in itertools.islice(found, MAX_MENTIONS)]


def _without_code_spans(block: str) -> str:
    pieces = re.split("(`+)", block)
    last = {pieces[place]: place for place in range(1, len(pieces), 2)}
    opening = ""
    for place, piece in enumerate(pieces):
        if opening:
            pieces[place] = "`" * len(piece)
            opening = "" if piece == opening else opening
        elif place % 2 and last[piece] > place:
            opening = piece
    return "".join(pieces)


def _readings(mention: re.Match[str]) -> list[tuple[int, str]]:
    if mention[1]:
        return [(mention.end(), mention[1])]
    word = mention[2]
    forms = dict.fromkeys([word, word.rstrip(_PUNCTUATION), re.split(r"[#,;:)\]—]|'s", word)[0]])
    return [(mention.start(2) + len(form), form.replace("\\ ", " ")) for form in forms if form]
