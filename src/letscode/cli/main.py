"""The entry point: whatever happens, the user gets a message and an exit code."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Start-up makes many objects and no garbage; `supervised` turns the collector back on.
    gc.disable()
    words = sys.argv[1:]
    try:
        _prepare_streams()
        from letscode.cli.launch import launch

        code = launch(words)
    except KeyboardInterrupt:
        code = 130
    except Exception as error:
        if "--debug" in words:
            import traceback

            traceback.print_exc()
        code = _report(error)
    _flush_output()
    sys.exit(code)


def _prepare_streams() -> None:
    """Reopen a closed stream, or a session file would get its number. Make pipes blocking."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
        elif not os.isatty(number):
            os.set_blocking(number, True)


def _report(error: Exception) -> int:
    from letscode.agent.unattended import UnattendedUI
    from letscode.core.errors import LetscodeError, describe_error

    expected = isinstance(error, LetscodeError | OSError)
    hint = "" if expected else " (this is a bug; --debug shows where)"
    UnattendedUI().notify(describe_error(error) + hint, "error")
    return error.exit_code if isinstance(error, LetscodeError) else 1


def _flush_output() -> None:
    """Flush now, so that a closed pipe cannot make the interpreter's last flush fail aloud."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
