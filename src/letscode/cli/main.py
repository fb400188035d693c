"""The entry point: whatever happens, the user gets a message and an exit code."""

import gc
import os
import sys
from typing import NoReturn

from letscode.core.errors import LetscodeError, describe


def main() -> NoReturn:
    # Start-up makes many objects and no garbage; `launch` turns the collector back on.
    gc.disable()
    words = sys.argv[1:]
    try:
        from letscode.cli.launch import launch

        code = launch(words)
    except KeyboardInterrupt:
        code = 130
    except Exception as error:
        if "--debug" in words:
            import traceback

            traceback.print_exc()
        code = _report(error)
    _settle_output()
    sys.exit(code)


def _report(error: Exception) -> int:
    from letscode.agent.unattended import UnattendedUI

    expected = isinstance(error, LetscodeError | OSError)
    hint = "" if expected else " (this is a bug; --debug shows where)"
    UnattendedUI().notify(describe(error) + hint, "error")
    return error.exit_code if isinstance(error, LetscodeError) else 1


def _settle_output() -> None:
    """A closed pipe or terminal must not make the interpreter's last flush fail aloud."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
