"""The control sequences for a terminal's title, and for a notification on its desktop."""

import os

from letscode.util.text import one_line


def title(text: str) -> str:
    return f"\x1b]2;{one_line(text, 80)}\a"


def notification(text: str) -> str:
    """Use OSC 777 for the terminals that know only that, and OSC 9 for all others."""
    body = one_line(text, 200).replace(";", ",")
    if "VTE_VERSION" in os.environ or os.environ.get("TERM", "").startswith(("foot", "rxvt")):
        sequence = f"\x1b]777;notify;letscode;{body}\a"
    else:
        sequence = f"\x1b]9;letscode: {body}\a"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence
