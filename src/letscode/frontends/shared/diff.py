"""How a diff looks: numbered lines in the colours of their language, file by file."""

import itertools
from collections.abc import Iterator

from letscode.frontends.shared.changed_words import changed_words
from letscode.frontends.shared.style import Paint, cells, row_starts
from letscode.frontends.shared.unified_diff import File, Line, counts, files_of
from letscode.util.text import plural

MAX_COLOURED_LINES = 400
_LEAST_LINES_OF_A_FILE = 4
_LONGEST_FOLDED_LINE = 1_000
_NARROWEST_TEXT = 8
_STYLES = {"+": "green", "-": "red", " ": "dim"}

Row = list[tuple[str, str]]


def diff_layout(
    diff: str, width: int, *, limit: int | None = None, named: bool = True, hint: str = ""
) -> list[list[tuple[str, str]]]:
    """Lay a unified diff out in rows of at most `width` columns, as pairs of text and style.

    A style is words such as "dim magenta". The files share `limit` lines, and each gets some;
    `hint` follows the count of those left out. Without `named`, a single file has no heading.
    """
    files = files_of(diff)
    rows: list[Row] = []
    coloured = 0
    for file, share in zip(files, _shares(files, limit), strict=True):
        if file.name and (named or len(files) > 1):
            rows += _heading(file, width)
        lines, left_out = (file.lines, 0) if limit is None else _folded(file.lines, share)
        lines = [line._replace(text=line.text.expandtabs(4)) for line in lines]
        fine = lines[: max(MAX_COLOURED_LINES - coloured, 0)]
        coloured += len(fine)
        rows += _numbered(lines, _styles(fine, file.name), width)
        if left_out:
            rows.append([(f"… {plural(left_out, 'more line')}{hint}", "dim")])
    return rows


def painted(rows: list[Row], paint: Paint, indent: str = "") -> list[str]:
    return [indent + "".join(paint(*piece) for piece in row) for row in rows]


def _shares(files: list[File], limit: int | None) -> list[int]:
    """Share the lines out evenly. What a short file does not need goes to the longer ones."""
    shares = [len(file.lines) for file in files]
    if limit is not None:
        for done, index in enumerate(sorted(range(len(files)), key=shares.__getitem__)):
            even = max(limit // (len(files) - done), _LEAST_LINES_OF_A_FILE)
            shares[index] = min(shares[index], even)
            limit -= shares[index]
    return shares


def _folded(lines: list[Line], share: int) -> tuple[list[Line], int]:
    """Choose the lines to show, and count the others. Unchanged lines are the first to go."""
    if len(lines) > share + 1:
        lines = [line for line in lines if line.sign != " "]
    kept = lines[:share] if len(lines) > share + 1 else lines
    shown = [
        line._replace(text=line.text[:_LONGEST_FOLDED_LINE] + "…")
        if len(line.text) > _LONGEST_FOLDED_LINE
        else line
        for line in kept
    ]
    return shown, sum(line.sign != "@" for line in lines[len(kept) :])


def _heading(file: File, width: int) -> Iterator[Row]:
    facts = [file.note, counts([line.sign for line in file.changes])]
    rest = "".join(f" · {fact}" for fact in facts if fact)
    return _wrapped(file.name + rest, ["bold"] * len(file.name) + ["dim"] * len(rest), width)


def _styles(lines: list[Line], name: str) -> dict[int, list[str]]:
    """Style each character of the lines that have syntax colours or changed words, by index."""
    styles = dict(_syntax(lines, name)) if name and lines else {}
    marked = changed_words([line.sign + line.text if line.sign else "\\" for line in lines])
    for index, spans in marked.items():
        usual = _STYLES[lines[index].sign]
        each = styles.setdefault(index, [usual] * len(lines[index].text))
        for start, end in spans:
            each[start - 1 : end - 1] = [f"{usual} reverse"] * (end - start)
    return styles


def _syntax(lines: list[Line], name: str) -> Iterator[tuple[int, list[str]]]:
    """Colour the file as it now reads, hunk by hunk. What was removed stays red."""
    from letscode.frontends.shared.syntax import styles_of_lines

    present = (index for index, line in enumerate(lines) if line.sign in ("+", " ", "@"))
    for is_gap, run in itertools.groupby(present, lambda index: lines[index].sign == "@"):
        hunk = list(run)
        if not is_gap and (found := styles_of_lines([lines[index].text for index in hunk], name)):
            for index, each in zip(hunk, found, strict=True):
                is_added = lines[index].sign == "+"
                yield index, [(s or "green") if is_added else f"dim {s}".strip() for s in each]


def _numbered(lines: list[Line], styles: dict[int, list[str]], width: int) -> Iterator[Row]:
    digits = len(str(max((line.number or 0 for line in lines), default=0) or ""))
    for index, (sign, text, number) in enumerate(lines):
        style = _STYLES.get(sign, "")
        if sign == "@":
            yield [("⋮".rjust(digits), "dim")]
            continue
        gutter = sign if number is None else f"{number:>{digits}} {sign}"
        gutter_style = style if sign == " " else f"bold {style}"
        for row in _wrapped(text, styles.get(index, style), width - len(gutter)):
            yield [(gutter, gutter_style), *row]
            gutter = " " * len(gutter)


def _wrapped(text: str, styles: str | list[str], width: int) -> Iterator[Row]:
    """Wrap text that has one style, or one for each character."""
    width = max(width, _NARROWEST_TEXT)
    starts = [0] if cells(text) <= width else row_starts(text, width)
    for start, end in itertools.pairwise([*starts, len(text)]):
        if isinstance(styles, str):
            yield [(text[start:end], styles)]
        else:
            runs = itertools.groupby(range(start, end), styles.__getitem__)
            yield [("".join(text[at] for at in run), style) for style, run in runs]
