"""The ids and arguments of tool calls."""

import hashlib
import os
import re

from letscode.llm.json_fields import Json
from letscode.util.json_text import from_json
from letscode.util.text import one_line

CUT_OFF = (
    "The reply reached the output limit before this call was complete, so it was not run. "
    "Make the call again, in smaller steps if it was long."
)


def new_call_id() -> str:
    return os.urandom(5).hex()[:9]


def parse_arguments(text: str) -> Json:
    """Parse a call's arguments. Raises `ValueError` with words for the model."""
    try:
        value = from_json(text) if text.strip() else None
        if isinstance(value, str):  # Encoded twice.
            value = from_json(value)
    except ValueError as error:
        problem = f"not valid JSON ({error})"
    else:
        if value is None or isinstance(value, dict):
            return value or {}
        problem = "not a JSON object"
    raise ValueError(
        f"The call was not run: its arguments are {problem}. "
        f"Send it again with one JSON object. Received: {one_line(text, 200)}"
    )


def id_like(pattern: str, call_id: str) -> str:
    """Return the id if it fits `pattern`, and otherwise always the same stand-in for it."""
    return call_id if re.fullmatch(pattern, call_id) else short_id(call_id)


def short_id(seed: str) -> str:
    """Derive nine letters and digits, which every provider accepts as the id of a call."""
    return hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:9]
