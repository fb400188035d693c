"""A model's usual mistakes in new text: placeholder comments and copied line numbers."""

import re
from collections.abc import Sequence

from letscode import (
    FileChange,
    FileDetails,
    Message,
    ToolError,
    ToolMessage,
    changed_blocks,
    one_line,
    readable_text,
)

_NUMBERED = re.compile(r" *\d{1,9}[\t→](.*)")
_MAY_BE_A_TABLE = ("", ".csv", ".dat", ".log", ".out", ".tab", ".tsv", ".txt")
_COMMENT = re.compile(r"(?:^|[\s{(\[])(?:#+|//+|/\*+|<!--|--|;+|%+|\(\*|\"\"\")(.*)")
_CONTENT = (
    r"(?:code|file|contents?|class(?:es)?|functions?|methods?|implementation|imports|tests|lines"
    r"|logic|body|document|sections?|config\w*|component|module|script|styles|text)"
    r"(?: goes)?(?: here)?"
)
_UNTOUCHED = (
    r"(?:unchanged|unmodified|untouched|omitted|snip(?:ped)?|elided|for brevity|as before"
    r"|as[ -]is|as above|(?:remains?|stays?|are|is) the same|no changes?(?: here| below| above)?)"
)
_STANDS_IN = re.compile(
    rf"(?:keep |the )*(?:rest|remainder) of (?:\S+ ){{0,2}}{_CONTENT}$"
    rf"|(?:keep |the |your )*(?:existing|previous|original|remaining|other) {_CONTENT}$"
    rf"|(?:\S+ ){{0,7}}{_UNTOUCHED}(?: {_CONTENT}| below| above| here)?$"
    r"|.{0,20}(?:保持不变|其余.*不变|省略|変更なし|без изменений|sin cambios|unverändert)$",
    re.IGNORECASE,
)
_NOTE_OF_A_REPEAT = re.compile(r"\s*\[\d+ lines not repeated: ")
_ELLIPSIS = ("...", "…")


def refuse_placeholders(change: FileChange) -> None:
    """Raise `ToolError` if a comment such as "rest unchanged" stands where lines vanish."""
    old, new = _lines(change.before), _lines(change.after)
    suspects = {line for line in set(new) - set(old) if _is_placeholder(line)}
    if not (old and suspects):
        return
    for removed, added in changed_blocks(_with_words(old), _with_words(new)):
        placeholder = next((line for line in added if line in suspects), None)
        removed = [line for line in removed if not _is_comment(line)]
        real = [line for line in added if line not in suspects or _has_code(line)]
        if placeholder and (len(removed) > len(real) or len(removed) >= 3):
            raise ToolError(
                f"`{one_line(placeholder, 80)}` would be saved as it is, in place of the lines "
                f"from `{one_line(removed[0], 80)}` on.",
                advice="Write those lines out, or use edit on only the lines that change. To "
                "remove them, leave that comment out.",
            )


def _lines(data: bytes | None) -> list[str]:
    return re.split("[\r\n]", readable_text(data) or "") if data else []


def _is_placeholder(line: str) -> bool:
    if _NOTE_OF_A_REPEAT.match(line):
        return True
    if len(line) > 200:
        return False
    comment = _COMMENT.search(line)
    remark = (comment[1] if comment else line).strip().lstrip("([<").rstrip('*/->)]}" ')
    words = remark.strip(" .…()[]")
    if comment and remark.startswith(_ELLIPSIS):
        return True
    # Outside a comment, only `[rest unchanged]` and `... rest unchanged` are not plain prose.
    set_apart = comment or line.strip().startswith(("(", "[", *_ELLIPSIS))
    return bool(set_apart and _STANDS_IN.match(words))


def _is_comment(line: str) -> bool:
    return _COMMENT.match(line.lstrip()) is not None


def _has_code(line: str) -> bool:
    """Whether code stands before the comment, as in `x = 1  # unchanged`."""
    comment = _COMMENT.search(line)
    return comment is not None and re.search(r"\w", line[: comment.start()]) is not None


def _with_words(lines: list[str]) -> list[str]:
    """Drop blank lines and lone braces, which must not part a comment from what it replaces."""
    return [line for line in lines if re.search(r"\w|\.\.\.|…", line)]


def refuse_line_numbers(change: FileChange, messages: Sequence[Message] = ()) -> None:
    """Raise `ToolError` if new lines carry the numbers that `read` adds.

    They are told from a table's first column by where else the lines occur.
    """
    old = set(_lines(change.before))
    added = [line for line in _lines(change.after) if line.strip() and line not in old]
    numbered = [found for line in added if (found := _NUMBERED.match(line))]
    if not numbered:
        return
    read = _lines_read(messages)
    copied = [n for n in numbered if n[1].strip() and (n[1] in old or n[0].lstrip() in read)]
    is_table = change.path.suffix.lower() in _MAY_BE_A_TABLE or any(map(_NUMBERED.match, old))
    mostly_numbered = 2 * len(numbered) > len(added)
    if 2 * len(copied) >= len(numbered) or (mostly_numbered and not is_table):
        raise ToolError(
            f"The new text has line numbers, as in `{one_line(numbered[0][0], 60)}`.",
            advice="read adds them; they are not part of the file. Send the text without them. "
            "If the numbers are meant as data, write the file with bash.",
        )


def _lines_read(messages: Sequence[Message]) -> set[str]:
    results = (message for message in messages if isinstance(message, ToolMessage))
    return {
        line for result in results if FileDetails.of(result) for line in result.text.split("\n")
    }


def is_rework(change: FileChange) -> bool:
    """Whether most of the new lines are the file's own, or their beginnings."""
    old = {line[:200] for line in _lines(change.before)}
    new = [line[:200] for line in _lines(change.after) if line.strip()]
    return 2 * sum(line in old for line in new) > len(new)
