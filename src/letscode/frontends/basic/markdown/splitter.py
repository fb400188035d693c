"""Cuts streaming Markdown into blocks that later text cannot change.

It goes line by line and holds back a bounded amount, so the work for a delta does not grow with
the reply, and the blocks are the same however the text was cut into deltas.

markdown-it's block parser cannot be resumed, so it would read a long list item or quote again at
every frame. It is also stricter than models are: one line of code that lacks its list's indent
would turn the rest of the reply into code.
"""

import copy
import re
from typing import Literal

from msgspec import Struct

from letscode.util.text import printable

MAX_TEXT = 2_000
MAX_TEXT_LINES = 8
MAX_TABLE_ROWS = 30

_QUOTE = re.compile(r"(?! *>>> )(?: {0,3}>(?: |$|(?=>)))+")
_ITEM = re.compile(r"([-*+]|\d{1,9}[.)])(?: +|$)")
_FENCE = re.compile(r"(`{3,})([^`]*)$|(~{3,})([^~]*)$")
_HEADING = re.compile(r"(#{1,6}) +(?=\S)")
_RULE = re.compile(r"([-*_])(?: *\1){2,}$")
_TABLE_RULE = re.compile(r"(?=.*\|)\|?(?: *:?-+:? *(?:\||$))+$")
_UNDECIDED = re.compile(r"[\s>#`~*_+=|:-]*$")

Kind = Literal["text", "heading", "rule", "table", "code"]


class Block(Struct):
    """A paragraph or list item, a heading, a rule, some rows of a table, or one line of code.

    `marker` is a list item's bullet, a heading's hashes, a table's delimiter row or the code's
    language. `spaced` asks for a blank line above; `continued` goes on with the last block.
    """

    kind: Kind
    lines: list[str]
    marker: str = ""
    indent: int = 0
    quotes: int = 0
    spaced: bool = False
    continued: bool = False

    @property
    def margin(self) -> int:
        return self.indent + (len(self.marker) + 1 if self.marker else 0)


class _Fence(Struct, frozen=True):
    mark: str
    language: str
    indent: int
    quoted: bool


class Splitter:
    def __init__(self) -> None:
        self._finished: list[Block] = []
        self._open: Block | None = None
        self._partial = ""
        self._overflow: list[str] = []  # the start of a long line of code, which is never cut
        self._mid_line = False
        self._fence: _Fence | None = None
        self._last: Kind | None = None
        self._spaced = False
        self._in_list = False

    def feed(self, text: str) -> None:
        *whole, rest = text.split("\n")
        for piece in whole:
            self._extend(piece)
            self._end_line()
        self._extend(rest)

    def take(self) -> list[Block]:
        """Return the blocks that were finished since the last call."""
        finished, self._finished = self._finished, []
        return finished

    def close(self) -> None:
        """Finish whatever is open, since the text is over."""
        if self._partial or self._overflow:
            self._end_line()
        self._finish()

    def peek(self) -> list[Block]:
        """Return what is still open, as it would be if the text ended here."""
        twin = copy.copy(self)
        twin._finished, twin._overflow = [], self._overflow[:1]
        if self._open:
            twin._open = copy.copy(self._open)
            twin._open.lines = list(self._open.lines)
        if _UNDECIDED.match(self._partial):
            twin._partial = ""
        twin.close()
        return twin._finished

    def _extend(self, piece: str) -> None:
        line, start = self._partial + piece, 0
        while len(line) - start > MAX_TEXT:
            end = start + MAX_TEXT
            if self._fence:
                self._overflow.append(line[start:end])
            else:
                middle = start + MAX_TEXT // 2
                end = line.rfind(". ", middle, end) + 1 or line.rfind(" ", middle, end) + 1 or end
                self._read(printable(line[start:end]))
                self._mid_line = True
            start = end
        self._partial = line[start:]

    def _end_line(self) -> None:
        line = printable("".join(self._overflow) + self._partial)
        self._overflow, self._partial = [], ""
        self._read(line)
        self._mid_line = False

    def _read(self, line: str) -> None:
        if self._fence and self._read_code(line, self._fence):
            return
        if self._mid_line:
            self._begin(Block("text", [line.strip()]))
            return
        quote = _QUOTE.match(line)
        quotes = quote[0].count(">") if quote else 0
        line = line[quote.end() :] if quote else line
        text = line.strip()
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
        if not text:
            self._finish()
            self._spaced = True
        elif not self._read_table(text, quotes) and not self._read_marked(text, indent, quotes):
            self._read_text(line, indent, quotes)

    def _read_code(self, line: str, fence: _Fence) -> bool:
        if fence.quoted:
            if not (quote := _QUOTE.match(line)):
                self._fence, self._spaced = None, True
                return False
            line = line[quote.end() :]
        text, indent = line.strip(), len(line) - len(line.lstrip(" "))
        closes = text.startswith(fence.mark) and not text.strip(fence.mark[0])
        if closes and indent < fence.indent + 4:
            self._fence, self._last, self._spaced = None, None, True
        else:
            self._code(line[min(indent, fence.indent) :], fence.language)
        return True

    def _read_table(self, text: str, quotes: int) -> bool:
        block = self._open
        if not block or block.quotes != quotes or "|" not in text:
            return False
        if block.kind == "table":
            if len(block.lines) < MAX_TABLE_ROWS:
                block.lines.append(text)
            else:
                self._begin(Block("table", [text], block.marker, quotes=quotes, continued=True))
            return True
        if "|" not in block.lines[-1] or not _TABLE_RULE.match(text):
            return False
        header = block.lines.pop().strip()
        if not block.lines:
            self._open = None
        self._begin(Block("table", [header], text, quotes=quotes, spaced=True))
        return True

    def _read_marked(self, text: str, indent: int, quotes: int) -> bool:
        if indent >= 4 and not self._in_list:
            return False
        if self._open_fence(text, indent, quotes):
            return True
        if heading := _HEADING.match(text):
            title = re.sub(r" #+$", "", text[heading.end() :])
            self._alone(Block("heading", [title], heading[1], quotes=quotes))
        elif _RULE.match(text):
            self._alone(Block("rule", [], quotes=quotes))
        elif item := _ITEM.match(text):
            self._in_list, rest = True, text[item.end() :]
            fenced = bool(_FENCE.match(rest))
            self._begin(Block("text", ["" if fenced else rest], item[1], indent, quotes))
            self._open_fence(rest, indent + item.end(), quotes)
        else:
            return False
        return True

    def _read_text(self, line: str, indent: int, quotes: int) -> None:
        block, text = self._open, line.strip()
        if block and block.kind == "text" and block.quotes == quotes:
            if len(text) >= 3 and not text.strip("=") and not block.marker:
                self._open = None
                self._alone(Block("heading", block.lines, "#", quotes=quotes))
            elif len(block.lines) < MAX_TEXT_LINES and sum(map(len, block.lines)) < MAX_TEXT:
                block.lines.append(" " * (indent - block.margin) + text)
            else:
                self._begin(Block("text", [text], indent=max(indent, block.margin), quotes=quotes))
        elif indent >= 4 and not self._in_list:
            self._code(line.removeprefix("\t" if line[0] == "\t" else "    "), "")
        else:
            self._in_list = self._in_list and indent > 0
            self._begin(Block("text", [text], indent=indent, quotes=quotes))

    def _open_fence(self, text: str, indent: int, quotes: int) -> bool:
        if not (found := _FENCE.match(text)):
            return False
        self._finish()
        language = re.split(r"[\s:,{]", (found[2] or found[4] or "").strip())[0]
        self._fence = _Fence(found[1] or found[3], language.lower(), indent, quotes > 0)
        self._last, self._spaced = None, True
        return True

    def _code(self, line: str, language: str) -> None:
        self._begin(Block("code", [line], language, continued=self._last == "code"))
        self._finish()

    def _alone(self, block: Block) -> None:
        block.spaced = True
        self._begin(block)
        self._finish()
        self._spaced, self._in_list = True, False

    def _begin(self, block: Block) -> None:
        self._finish()
        block.spaced |= self._spaced or (self._last in ("code", "table") and not block.continued)
        self._open, self._last, self._spaced = block, block.kind, False

    def _finish(self) -> None:
        if self._open:
            self._finished.append(self._open)
            self._open = None
