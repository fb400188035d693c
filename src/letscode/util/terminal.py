"""What can be done with the user's terminal."""

import os


def takes_styles() -> bool:
    """Say whether the terminal understands control sequences, going by `TERM`."""
    return os.environ.get("TERM") not in ("dumb", "unknown")


def in_foreground(terminal: int) -> bool:
    """Say whether this is its foreground job. Another would be suspended for reading keys."""
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:  # Not the controlling terminal, so job control does not apply.
        return True
