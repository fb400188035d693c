"""Making text safe, short and plain enough to show."""

import re
from collections.abc import Sequence
from pathlib import Path

_SURROGATE = "[\ud800-\udfff]"
_CONTROL = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # OSC and its relatives
    r"|\x1b(?:[()][0-9A-B]|[78=>cDEM])"  # character sets, saved cursors, resets
    "|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"  # controls, and text turned around
)


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no JSON parser need accept."""
    if text.isascii() or not re.search(_SURROGATE, text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Drop everything that could drive a terminal. Newlines and tabs stay."""
    return _CONTROL.sub("", well_formed(text))


def spelled_out(text: str) -> str:
    """Show control sequences as escapes. This is for text to approve, which must hide nothing."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int) -> str:
    """The printable start of `text` on a single line of at most `width` characters."""
    flat = " ".join(printable(text[: width * 8 + 64]).split())
    return flat if len(flat) <= width else flat[: max(width - 1, 0)] + "…"


def command_line(command: str, width: int) -> str:
    """Like `one_line`, but a line break shows: `rm -r a` and then `touch b` is not one command."""
    return one_line(command.strip().replace("\n", " ↵ "), width)


def cut_middle(text: str, limit: int) -> str:
    """Keep both ends of `text`, about `limit` characters in all, and say what went."""
    if len(text) <= limit:
        return text
    half = limit // 2
    gone = len(text) - 2 * half
    return f"{text[:half]}\n[… {gone:,} characters left out …]\n{text[len(text) - half :]}"


def plural(count: int, noun: str) -> str:
    """The count with a noun whose plural ends in s, as in "1 file" and "2,000 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown_path(path: Path, folder: Path) -> str:
    """`path` relative to `folder` if it lies inside, and otherwise whole."""
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def from_home(path: Path) -> str:
    """`path` with `~` for the home folder, if it lies inside."""
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def some_of(names: Sequence[str], limit: int = 10, separator: str = ", ") -> str:
    """The first `limit` names, and a count of the rest, as in "a, b and 3 more"."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + more


def short_count(count: int) -> str:
    """The count in a few characters, as in "950", "1.5k" and "2M"."""
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size * 0.99995:  # Else 999,999 would be "1000k".
            return f"{count / size:.1f}".removesuffix(".0") + unit
    return str(count)


def dollars(amount: float) -> str:
    """The amount in cents, or in hundredths of a cent if it is small."""
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
