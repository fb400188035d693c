"""Emphasis, code spans and links. What only looks like markup, as code often does, stays as is."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Span = tuple[str, str]
"""Text and its style."""

_MARKUP = re.compile(r"[*_`~\[\\]")
_ADDRESS = re.compile(r"[/#:]|\w\.\w{1,5}$")
_GLOB = re.compile(r"(?<=/)\*+(?=/|\.\w)|\*\*/\*")
_STYLES = {"em": "italic", "strong": "bold", "s": "strike", "a": "underline"}


class _Parser(MarkdownIt):
    """Leaves addresses as they are, neither encoded nor refused, since they are only shown."""

    def normalizeLink(self, url: str) -> str:
        return url

    def validateLink(self, url: str) -> bool:
        return True


def _glob(state: StateInline, silent: bool) -> bool:
    if found := _GLOB.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


_PARSER = _Parser("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
_PARSER.inline.ruler.before("emphasis", "glob", _glob)


def spans_of(text: str, style: str = "") -> list[Span]:
    text = text.expandtabs(4)
    if not _MARKUP.search(text):
        return [(text, style)]
    spans: list[Span] = []
    opened: list[tuple[str, Span]] = []  # a style, and what to show where it ends
    for token in _PARSER.parseInline(text)[0].children or []:
        current = " ".join([style, *(name for name, _ in opened)]).strip()
        if token.nesting > 0:
            in_word = bool(spans) and bool(re.match(r"[\w\])]", spans[-1][0][-1:]))
            before, name, after = _marks(token, in_word)
            spans.append((before, current))
            opened.append((name, after))
        elif token.nesting < 0:
            spans.append(opened.pop()[1])
        elif token.type == "code_inline":
            spans.append((token.content, f"{current} cyan".strip()))
        elif token.content:
            spans.append((token.content, current))
    return [span for span in spans if span[0]]


def _marks(token: Token, in_word: bool) -> tuple[str, str, Span]:
    """Return what to show before the content, its style, and what to show after it."""
    if token.tag == "a":
        address = str(token.attrs["href"])
        title = f' "{token.attrs["title"]}"' if "title" in token.attrs else ""
        if in_word or not _ADDRESS.search(address):  # handlers[name](event)
            return "[", "", (f"]({address}{title})", "")
        return "", "underline", (f" ({address}{title})", "dim")
    if token.markup == "__" or (in_word and token.markup == "*"):  # __init__, 2*3*4
        return token.markup, "", (token.markup, "")
    return "", _STYLES[token.tag], ("", "")
