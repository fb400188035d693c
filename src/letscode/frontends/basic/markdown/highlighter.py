"""Colours for code that arrives a few lines at a time."""

from pygments.lexer import Lexer
from pygments.token import Token

from letscode.frontends.shared.style import Paint
from letscode.frontends.shared.syntax import MAX_LINE, lexer_for, style_of, tokens_of

MAX_CONTEXT_LINES = 12

_SPANNING = {Token.String, Token.Comment.Multiline}


class Highlighter:
    """Colours one block of code.

    A lexer cannot be resumed, so each batch is read after a few of the lines before it: the line
    that opened the current construct, and the latest ones.
    """

    def __init__(self, language: str, paint: Paint) -> None:
        self._lexer = lexer_for(language) if paint.coloured else None
        self._paint = paint
        self._context: list[str] = []

    def colour(self, lines: list[str], *, remember: bool = True) -> list[str]:
        if not self._lexer or any(len(line) > MAX_LINE for line in lines):
            return [self._paint(line, "" if self._lexer else "cyan") for line in lines]
        source = self._context + lines
        rows, anchor = self._lex(self._lexer, source)
        if remember:
            head, *rest = source[anchor:]
            self._context = [head, *rest[-MAX_CONTEXT_LINES:]]
        return rows[len(source) - len(lines) :]

    def _lex(self, lexer: Lexer, source: list[str]) -> tuple[list[str], int]:
        """Return the coloured lines, and the last one from which reading can start again."""
        rows, anchor = [""], 0
        # Many lexers know a comment only by its end, which may not have arrived yet.
        for token, value in tokens_of("\n".join(source) + "\n*/\n", lexer):
            style = style_of(token)
            first, *others = value.split("\n")
            rows[-1] += self._paint(first, style)
            for piece in others:
                number = len(rows)
                inside = not _SPANNING.isdisjoint(token.split())
                if number < len(source) and not inside and _is_landmark(source[number]):
                    anchor = number
                rows.append(self._paint(piece, style))
        return rows[: len(source)], anchor


def _is_landmark(line: str) -> bool:
    return line[:1].isalpha() or '"""' in line or "/*" in line
