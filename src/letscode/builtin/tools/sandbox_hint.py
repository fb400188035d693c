"""Telling the model what the sandbox refused, since programs seldom give it as the cause."""

import re

from letscode import Sandbox, one_line
from letscode.util.text import some_of

_SHOWN = 4
_USERS_WILL = re.compile("the user said no|the user's rule|a rule of the user's")


def sandbox_hint(refusals: tuple[str, ...], sandbox: Sandbox | None) -> tuple[str, str]:
    """Say what was refused, and what the model should do about it."""
    listed = some_of([one_line(refusal, 300) for refusal in refusals], _SHOWN, "; ")
    if sandbox and not sandbox.writable:
        advice = "It is read-only while you plan, review or search."
    elif all(_USERS_WILL.search(refusal) for refusal in refusals):
        advice = "Do not try to get around that."
    else:
        advice = "Only if the task needs that, ask the user by running it with unsandboxed=true."
    return f"The sandbox refused {listed}.", advice
