"""The colours of code. Importing this loads Pygments, so do that on first use."""

import functools
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound

MAX_LINE = 1_000

_STYLES = {
    Token.Comment: "dim",
    Token.Comment.Preproc: "magenta",
    Token.Comment.PreprocFile: "green",
    Token.Generic.Deleted: "red",
    Token.Generic.Heading: "bold",
    Token.Generic.Inserted: "green",
    Token.Generic.Prompt: "dim",
    Token.Generic.Subheading: "cyan",
    Token.Keyword: "magenta",
    Token.Keyword.Constant: "cyan",
    Token.Keyword.Type: "cyan",
    Token.Name.Attribute: "cyan",
    Token.Name.Builtin: "cyan",
    Token.Name.Class: "bright_blue",
    Token.Name.Decorator: "bright_blue",
    Token.Name.Function: "bright_blue",
    Token.Name.Tag: "bright_blue",
    Token.Number: "cyan",
    Token.Operator.Word: "magenta",
    Token.String: "green",
}


def styles_of_lines(lines: list[str], file: str) -> list[list[str]] | None:
    """Give the style of each character in some neighbouring lines of `file`, if that is known."""
    lexer = lexer_for(_language_of(PurePath(file)))
    if not lexer or any(len(line) > MAX_LINE for line in lines):
        return None
    tokens = tokens_of("\n".join(lines) + "\n", lexer)
    styles = [style for token, value in tokens for style in [style_of(token)] * len(value)]
    rows, start = [], 0
    for line in lines:
        rows.append(styles[start : start + len(line)])
        start += len(line) + 1
    return rows


def tokens_of(text: str, lexer: Lexer) -> list[tuple[_TokenType, str]]:
    """Split `text` into tokens. It stays one plain token if the lexer drops or invents text."""
    tokens = [(token, value) for _, token, value in lexer.get_tokens_unprocessed(text)]
    return tokens if "".join(value for _, value in tokens) == text else [(Token.Text, text)]


@functools.lru_cache(256)
def _language_of(file: PurePath) -> str:
    """Look the name up plainly. Pygments' own search compiles a pattern for every language."""
    found = [
        aliases
        for _, aliases, patterns, _ in get_all_lexers(plugins=False)
        if aliases and (file.name in patterns or f"*{file.suffix}" in patterns)
    ]
    named_alike = (aliases for aliases in found if file.suffix[1:] in aliases)
    return next(named_alike, found[0])[0] if found else ""


@functools.lru_cache(64)
def lexer_for(language: str) -> Lexer | None:
    if language in ("", "text", "txt", "plain", "plaintext", "raw"):
        return None
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@functools.cache
def style_of(token: _TokenType) -> str:
    return next((_STYLES[kind] for kind in reversed(token.split()) if kind in _STYLES), "")
