"""Text piped into a one-shot run."""

import sys
import threading

from letscode.agent.unattended import UnattendedUI
from letscode.core.errors import UsageError
from letscode.util.charsets import decode_text

MAX_PIPED_BYTES = 16 << 20
_PATIENCE_SECONDS = 2
_WAITING = "Waiting for piped input to end. If there is none, add </dev/null."


def piped_text() -> str:
    if sys.stdin.isatty():
        return ""
    # A slow command cannot be told from a pipe that a parent left open, so the wait has no end.
    explain = threading.Timer(_PATIENCE_SECONDS, UnattendedUI().notify, [_WAITING])
    explain.start()
    try:
        data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    finally:
        explain.cancel()
    if not data:
        return ""
    if len(data) > MAX_PIPED_BYTES:
        raise UsageError("The piped input is over 16 MiB. Save it, and name the file instead.")
    text = decode_text(data)
    if "\0" in text:
        raise UsageError("The piped input is not text. Save it, and attach the file with @path.")
    return text if text.strip() else ""
