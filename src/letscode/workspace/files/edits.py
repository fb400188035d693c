"""What an edit or a write makes of a file's bytes."""

import difflib
import re
from collections.abc import Callable

from msgspec import Struct

from letscode.core.errors import ToolError
from letscode.workspace.files.diffs import common_length
from letscode.workspace.files.lookalikes import MARKS, as_typed, straight
from letscode.workspace.files.matches import INVISIBLE, Lines, Match
from letscode.workspace.files.near_matches import locate
from letscode.workspace.files.textfile import TextFile, encoded, shown, text_codec

_MAX_ALIGNED_LINES = 2_000
_QUOTE = re.compile("['\"‘-‟]")
_TOKEN = re.compile(rf"[\w{MARKS}]+|\W")


class Edited(Struct):
    """The bytes of a file after an edit.

    `lines` are those on which a match began; `tolerance` is what had to be overlooked.
    """

    data: bytes
    lines: list[int]
    tolerance: str


def edit_bytes(data: bytes, old: str, new: str, *, replace_all: bool = False) -> Edited:
    """A file's bytes with `old` replaced by `new`, matched as the `edit` tool matches.

    Every byte outside the match stays. A `ToolError` helps the model to try again.
    """
    source = TextFile(data)
    if not old and source.text:
        raise ToolError("old_string is empty.", advice="Give the text to replace, or use write.")
    file = Lines(shown(source.text))
    old, new = (_with_lf(text, source) for text in (old, new))
    matches, old, new = locate(file, old, new, every=replace_all)
    numbers = [file.row_at(match.start) + 1 for match in matches]
    if len(matches) > 1 and not replace_all:
        places = ", ".join(map(str, numbers[:20])) + (", …" if len(numbers) > 20 else "")
        raise ToolError(
            f"old_string matches {len(matches)} times, at lines {places}.",
            advice="Add surrounding lines to make it unique, or set replace_all.",
        )
    pieces, lines, done = [], [], 0
    for match, number in zip(matches, numbers, strict=True):
        if match.start >= done:
            pieces += [source.text[done : match.start], _fitted(source, file, match, old, new)]
            lines.append(number)
            done = match.end
    result = source.encode("".join(pieces) + source.text[done:])
    if result == data:
        raise ToolError("new_string is the same as the text it would replace.")
    return Edited(result, lines, matches[0].tolerance)


def rewrite_bytes(data: bytes, content: str) -> bytes:
    """`content` in the encoding and line endings of the file, `data`, that it replaces.

    Raises `ToolError` if that encoding lacks a character: a file is never converted on a guess.
    """
    source = TextFile(data if text_codec(data) else b"")
    source.refuse_lost_bytes(content)
    source.refuse_second_encoding(content)
    if "\r" not in content:
        content = content.replace("\n", source.newline)
    if source.bom:
        return source.bom + encoded(content.removeprefix("\ufeff"), source.codec)
    declared = _declared_codec(content)
    return encoded(content, source.codec if declared == _declared_codec(source.text) else declared)


def _declared_codec(text: str) -> str:
    """The encoding that the text's own `# coding:` or XML declaration names, or else UTF-8."""
    return text_codec(text[:400].replace("\0", "").encode("ascii", "replace")) or "utf-8"


def _with_lf(text: str, source: TextFile) -> str:
    text = text.replace("\r\n", "\n")
    text = text.removeprefix("\ufeff") if source.bom else text
    return text.replace("\r", "\n") if source.newline == "\r" else text


def _fitted(source: TextFile, file: Lines, match: Match, old: str, new: str) -> str:
    """`new` in the file's style. What the edit only repeats keeps the file's own bytes."""
    pieces = file.ending.split(source.text[match.start : match.end])
    real, endings = pieces[::2], pieces[1::2]
    row = file.row_at(match.end)
    endings.append(file.endings[row] or (endings[-1] if endings else source.newline))
    matched = file.text[match.start : match.end].replace("\r\n", "\n")
    if "quote" in match.tolerance:
        old, new = _requoted(matched, old, new)
    elif match.tolerance == INVISIBLE:
        old, new = matched, _as_spelled(matched, new, as_typed)
    before, after = _reindented(old, match), _reindented(new, match)
    lines = []
    for text, origin, paired in _aligned(before, after):
        origin = min(origin, len(real) - 1)
        if paired:
            line = _merged(source, real[origin], before[origin], text)
        else:
            line = source.checked(text)
        lines += [line, endings[origin]]
    return "".join(lines[:-1])


def _requoted(real: str, old: str, new: str) -> tuple[str, str]:
    """Give `old` and `new` the file's own quotes, since a straight quote may end a string."""
    if real == straight(real):
        return straight(old), straight(new)
    quotes = iter(_QUOTE.findall(real))
    own = _QUOTE.sub(lambda _: next(quotes), old)
    return own, _as_spelled(own, new, straight)


def _as_spelled(real: str, new: str, plain: Callable[[str], str]) -> str:
    """`new`, in which whatever repeats `real` has the characters of `real`."""
    own, tokens = _TOKEN.findall(real), _TOKEN.findall(new)
    matcher = difflib.SequenceMatcher(None, list(map(plain, own)), list(map(plain, tokens)))
    for start, at, size in matcher.get_matching_blocks():
        tokens[at : at + size] = own[start : start + size]
    return "".join(tokens)


def _reindented(text: str, match: Match) -> list[str]:
    lines = []
    for line in text.split("\n"):
        if (moved := match.reindent(line) if line.strip() else line) is None:
            raise ToolError(
                "old_string is indented more than the file, and new_string cannot move left by "
                "as much.",
                advice="Use the file's own indentation.",
            )
        lines.append(moved)
    return lines


def _aligned(before: list[str], after: list[str]) -> list[tuple[str, int, bool]]:
    """Each new line, the old line at its place, and whether it is a version of that line."""
    if max(len(before), len(after)) > _MAX_ALIGNED_LINES or len(before) == 1:
        blocks = [(0, len(before), 0, len(after))]
    else:
        blocks = [code[1:] for code in difflib.SequenceMatcher(None, before, after).get_opcodes()]
    return [
        (line, max(min(start + n, stop - 1), 0), start + n < stop)
        for start, stop, new_start, new_stop in blocks
        for n, line in enumerate(after[new_start:new_stop])
    ]


def _merged(source: TextFile, real: str, before: str, after: str) -> str:
    """The line `after`. Where its ends repeat `before`, they keep the bytes of the `real` line."""
    if before == after:
        return real
    body = real.rstrip(" \t")
    if shown(body) != before:
        return source.checked(after)
    head = common_length(before, after)
    tail = common_length(before[head:][::-1], after[head:][::-1])
    return body[:head] + source.checked(after[head : len(after) - tail]) + body[len(body) - tail :]
