"""A file taken apart by its indentation, into functions and the paragraphs between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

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
_COMMENT = re.compile(r"\s*(?:#|//|/?\*[ */]|<!--|-- )")
_LONG_STRING = re.compile(r"(?s)(\"\"\"|''').*?\1")


def function_in(line: str) -> str:
    """Give the name of the function that the line opens, if it does."""
    found = _FUNCTION.match(line[:300])
    return "".join(found.groups("")) if found else ""


def defined_in(line: str) -> str:
    """Give the name of the function, or of the top-level class or value, that the line defines."""
    found = _OTHER_NAME.match(line)
    return function_in(line) or ("".join(found.groups("")) if found else "")


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


class Source:
    """A file's lines, and how they nest."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.lines = text.removesuffix("\n").split("\n")
        marked = _LONG_STRING.sub(lambda found: found[0].replace("\n", "\n\0"), text).split("\n")
        self.in_string = {at for at, line in enumerate(marked) if line.startswith("\0")}
        """The lines that continue a triple-quoted string."""

    def depth(self, at: int) -> int:
        return len(margin_of(self.lines[at]))

    def is_prose(self, at: int) -> bool:
        line = self.lines[at].lstrip()
        return at in self.in_string or is_comment(line) or line.startswith(('"""', "'''", 'r"""'))

    def _starts_something(self, at: int) -> bool:
        line = self.lines[at].strip()
        return not (line[:1] in ")]}" or line in ("{", "end") or self.is_prose(at))

    def parents(self, at: int) -> list[int]:
        """List the lines that this one is indented under, the outermost first."""
        found, depth = [], self.depth(at)
        while depth and (at := at - 1) >= 0:
            if self.depth(at) < depth and self._starts_something(at):
                found.append(at)
                depth = self.depth(at)
        return found[::-1]

    def block_end(self, start: int) -> int:
        """Find the end of what is indented below the line, with the bracket that closes it."""
        depth, end = self.depth(start), start + 1
        for at in (at for at in range(start + 1, len(self.lines)) if self.lines[at].strip()):
            if at in self.in_string or self.depth(at) > depth:
                end = at + 1
            elif not is_comment(self.lines[at]):
                if self._starts_something(at) or self.depth(at) < depth:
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

    def text_with(self, start: int, end: int, lines: list[str]) -> str:
        ending = "\n" if self.text.endswith("\n") or not self.text else ""
        return "\n".join([*self.lines[:start], *lines, *self.lines[end:]]) + ending


@dataclass(frozen=True)
class Place:
    """Lines `start` to `end` of a file, of which `focus` matches the request best.

    The lines in `hidden` are a docstring, which the model need not copy.
    """

    source: Source
    start: int
    end: int
    focus: int
    hidden: range = range(0)
    score: float = 0

    @property
    def lines(self) -> list[str]:
        return self.source.lines[self.start : self.end]

    @property
    def function(self) -> str:
        return function_in(self.source.lines[self.start])

    @property
    def margin(self) -> str:
        return margin_of(self.source.lines[self.start])

    @property
    def shown(self) -> list[int]:
        return [at for at in range(self.start, self.end) if at not in self.hidden]

    @property
    def text(self) -> str:
        return "\n".join(self.source.lines[at].removeprefix(self.margin) for at in self.shown)

    def without_docstring(self) -> "Place":
        source = self.source
        heads = (at for at in self.shown if source.lines[at].rstrip().endswith(":"))
        start = end = next(heads, self.end) + 1
        if self.function and start < self.end and source.is_prose(start):
            end += not is_comment(source.lines[start])
            while end in source.in_string:
                end += 1
        return replace(self, hidden=range(start, end))

    def within(self, chars: int) -> "Place":
        """Narrow it to about so many characters around the focus."""
        if len(self.text) <= chars:
            return self
        source, focus = self.source, self.start if self.focus in self.hidden else self.focus
        filled = [at for at in self.shown if source.lines[at].strip()]
        start, size = focus, 0
        for at in reversed([at for at in filled if at < focus]):
            if (size := size + len(source.lines[at].strip())) > chars // 3:
                break
            start = at if source.depth(at) <= source.depth(start) else start
        end, size = focus + 1, 0
        for at in (at for at in filled if at > focus):
            size += len(source.lines[at].strip())
            if size > chars // 3 or source.depth(at) < source.depth(start):
                break
            end = at + 1
        hidden = self.hidden if start < self.hidden.start < end else range(0)
        return replace(self, start=start, end=end, focus=focus, hidden=hidden)
