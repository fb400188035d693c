"""A text as the protocol addresses it: by line and UTF-16 unit."""

import bisect
import re
from collections.abc import Iterable

from letscode_lsp.protocol import Position

_LINE_END = re.compile(r"\r\n|\r|\n")


def whole_words(words: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, words)) or "(?!)"
    return re.compile(rf"(?<![\w$])(?:{choices})(?![\w$])")


class Lines:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = _LINE_END.split(text)
        self._starts = [0, *(end.end() for end in _LINE_END.finditer(text))]

    def __getitem__(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def offset(self, position: Position) -> int:
        if position.line >= len(self.lines):
            return len(self.text)
        if self[position.line].isascii():
            return self._starts[position.line] + min(position.character, len(self[position.line]))
        units = self[position.line].encode("utf-16-le")[: position.character * 2]
        return self._starts[position.line] + len(units.decode("utf-16-le", "ignore"))

    def position(self, offset: int) -> Position:
        line = bisect.bisect_right(self._starts, offset) - 1
        if self[line].isascii():
            return Position(line, offset - self._starts[line])
        return Position(line, len(self.text[self._starts[line] : offset].encode("utf-16-le")) // 2)

    def occurrences(self, word: str) -> list[Position]:
        return [self.position(found.start()) for found in whole_words([word]).finditer(self.text)]
