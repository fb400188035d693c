"""Signing in, which for letscode means having a model."""

import os
import sys
from typing import NoReturn

from acp import schema

from letscode_acp.errors import refusal

SET_UP_WORD = "set-up"
"""What an editor adds to our command line when it runs that in a terminal."""
_SAVED, _TERMINAL = "saved", "terminal"


def methods(
    editor: schema.ClientCapabilities,
) -> list[schema.AuthMethodAgent | schema.TerminalAuthMethod]:
    saved = schema.AuthMethodAgent(
        id=_SAVED,
        name="Use the saved model",
        description="Run `letscode` in a terminal to choose a model and enter its key, "
        "or put the key in this agent's environment.",
    )
    if not (editor.auth and editor.auth.terminal):
        return [saved]
    terminal = schema.TerminalAuthMethod(
        type="terminal",
        id=_TERMINAL,
        name="Set up a model",
        description="Choose a provider, a server or a local model, in a terminal.",
        args=[SET_UP_WORD],
    )
    return [terminal, saved]


def check_method(method: str) -> None:
    if method not in (_SAVED, _TERMINAL):
        raise refusal(f"There is no way to sign in called {method!r}.")


def set_up_in_terminal() -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-P", "-m", "letscode", "/model"])
