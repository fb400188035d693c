"""A file taken apart by its indentation, into functions and the paragraphs between them."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

_FUNCTION = re.compile(
    r"""\s*(?:
        (?:[\w()]+\ ){0,3}?(?:def|function|func|fn|fun)\ (?:\([^)]*\)\ )?([\w$]+)(?:\ ?[(<\[{]|$)
      | (?:export\ )?(?:const|let|var)\ ([\w$]+)\ =\ (?:async\ )?(?:function|\(.*\)\ =>|\w+\ =>)
      | (?!(?:if|else|for|while|switch|catch|return)\b)
        (?:[\w<>\[\]*&:]+\ )*\*?([\w$]+)\ ?\([^()]*\)[^(){=]*\{\s*$
    )""",
    re.VERBOSE,
)
_OTHER_NAME = re.compile(r"(?:\w+ )?(?:class|type|const|let|var) ([\w$]+)|(\w+)(?:: \S+)? ?=(?!=)")
is_comment = re.compile(r"\s*(?:#|//|/?\*[ */]|<!--|-- )").match
_LONG_QUOTES = ('"""', "'''", 'r"""')
_LONG_STRING = re.compile(r"""(?s)("{3}|'{3}).*?\1|#[^\n]*|(["'])(?:\\[^\n]|(?!\2)[^\n\\])*\2""")


def function_in(line: str) -> str:
    """Give the name of the function that the line opens, if it does."""
    found = _FUNCTION.match(line[:300])
    return "".join(found.groups("")) if found else ""


def defined_in(line: str) -> str:
    """Give the name of the function, or of the top-level class or value, that the line defines."""
    found = _OTHER_NAME.match(line)
    return function_in(line) or ("".join(found.groups("")) if found else "")


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


class Source:
    """A file's lines, and how they nest."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.lines = text.removesuffix("\n").split("\n")
        self.depths = [len(margin_of(line)) for line in self.lines]
        marked = _LONG_STRING.sub(lambda found: found[0].replace("\n", "\n\0"), text).split("\n")
        self.in_string = {at for at, line in enumerate(marked) if line.startswith("\0")}
        """The lines that continue a triple-quoted string."""

    def is_prose(self, at: int) -> bool:
        line = self.lines[at].lstrip()
        return at in self.in_string or line.startswith(_LONG_QUOTES) or bool(is_comment(line))

    def _starts_something(self, at: int) -> bool:
        line = self.lines[at].strip()
        return not (line[:1] in ")]}" or line in ("{", "end") or self.is_prose(at))

    @cached_property
    def parents(self) -> list[list[int]]:
        """For each line, those that it is indented under, the outermost first."""
        parents: list[list[int]] = []
        open_lines: list[int] = []
        for at, depth in enumerate(self.depths):
            parents.append([above for above in open_lines if self.depths[above] < depth])
            if self._starts_something(at):
                open_lines = [*parents[at], at]
        return parents

    def block_end(self, start: int) -> int:
        """Find the end of what is indented below the line, with the bracket that closes it."""
        depth, end = self.depths[start], start + 1
        for at in (at for at in range(start + 1, len(self.lines)) if self.lines[at].strip()):
            if at in self.in_string or self.depths[at] > depth:
                end = at + 1
            elif not is_comment(self.lines[at]):
                if self._starts_something(at) or self.depths[at] < depth:
                    break
                end = at + 1
        return end

    def places(self) -> Iterator["Place"]:
        at = 0
        while at < len(self.lines):
            end = at + 1
            if self.lines[at].strip() or len(self.lines) == 1:
                end = self.block_end(at) if function_in(self.lines[at]) else self._paragraph_end(at)
                yield Place(self, at, end, at)
            at = end

    def _paragraph_end(self, start: int) -> int:
        lines = ((at, self.lines[at]) for at in range(start + 1, len(self.lines)))
        breaks = (at for at, line in lines if function_in(line) or not line.strip())
        return next((at for at in breaks if at not in self.in_string), len(self.lines))

    def text_of(self, lines: Iterable[int]) -> str:
        return textwrap.dedent("\n".join(self.lines[at] for at in lines))

    def text_with(self, start: int, end: int, lines: list[str]) -> str:
        ending = "\n" if self.text.endswith("\n") or not self.text else ""
        return "\n".join([*self.lines[:start], *lines, *self.lines[end:]]) + ending


@dataclass(frozen=True)
class Place:
    """The function or paragraph from `start` to `end`, whose line `focus` matches a request."""

    source: Source
    start: int
    end: int
    focus: int
    score: float = 0

    @property
    def line(self) -> str:
        return self.source.lines[self.focus]

    @property
    def function(self) -> str:
        return function_in(self.source.lines[self.start])

    @property
    def docstring(self) -> range:
        lines = self.source.lines
        filled = pairwise(at for at in range(self.start, self.end) if lines[at].strip())
        start = end = next((at for up, at in filled if lines[up].rstrip()[-1] == ":"), self.end)
        if self.function and start < self.end and lines[start].lstrip().startswith(_LONG_QUOTES):
            end += 1
            while end in self.source.in_string:
                end += 1
        return range(start, end)

    @property
    def code(self) -> list[int]:
        """List its lines, without those that the model need not copy."""
        filled = (at for at in range(self.start, self.end) if self.source.lines[at].strip())
        return sorted(set(filled).difference(self.docstring))

    def around_focus(self, chars: int) -> list[int]:
        """List the nearest lines up to so many characters, and those that they stand under."""
        lines, near = self.source.lines, sorted(self.code, key=lambda at: abs(at - self.focus))
        sizes = accumulate(len(lines[at].strip()) for at in near)
        kept = {self.focus, *(at for at, size in zip(near, sizes, strict=True) if size <= chars)}
        heads = (at for at in self.source.parents[min(kept)] if lines[at].rstrip()[-1] not in ",(")
        return sorted(kept.union(at for at in heads if at >= self.start or not self.function))
