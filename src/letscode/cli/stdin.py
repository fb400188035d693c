"""Text piped into a one-shot run."""

import select
import sys

from letscode.agent.unattended import UnattendedUI
from letscode.core.errors import UsageError
from letscode.core.text import decode_text

MAX_PIPED_BYTES = 16 << 20
_PATIENCE_SECONDS = 3


def piped_text(message: str | None) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if message and not select.select([sys.stdin], [], [], _PATIENCE_SECONDS)[0]:
        UnattendedUI().notify("Waiting for piped input. If there is none, add </dev/null.")
    data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise UsageError("The piped input is over 16 MiB. Save it, and name the file instead.")
    text = decode_text(data)
    if "\0" in text:
        raise UsageError("The piped input is not text. Save it, and attach the file with @path.")
    return text if text.strip() else ""
