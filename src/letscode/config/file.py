"""Reading one config file, with errors that name the file and the line."""

import re
from pathlib import Path
from typing import Any

import msgspec

from letscode.core.errors import LetscodeError, describe_error
from letscode.core.settings import Options
from letscode.util.files import read_unicode, user_folder
from letscode.util.toml_text import from_toml

OPTION_TYPES = {field.name: field.type for field in msgspec.structs.fields(Options)}
_POSITIVE = ("timeout", "context_window")


class ConfigError(LetscodeError):
    """A config file that cannot be used. `text` is its content, if it could be read at all."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


def user_config() -> Path:
    return user_folder() / "config.toml"


def read_config(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the text and the values of a config file; a missing one is empty."""
    try:
        text = read_unicode(path)
    except (FileNotFoundError, NotADirectoryError):
        return "", {}
    except OSError as error:
        raise ConfigError(describe_error(error)) from None
    try:
        return text, from_toml(text)
    except ValueError as error:
        raise ConfigError(f"{path}, {error}", text) from None


def checked_option(key: str, value: Any) -> Any:
    """Convert a top-level key's value to its type. Raises `ValueError` with the reason."""
    if key == "api_key":
        raise ValueError("keys are never read from the config; name a variable with api_key_env")
    if key not in OPTION_TYPES:
        import difflib

        near = difflib.get_close_matches(key, OPTION_TYPES, 1)
        raise ValueError(f"unknown key; did you mean {near[0]}?" if near else "unknown key")
    if key == "tools" and isinstance(value, str):
        value = value.replace(",", " ").split()
    if isinstance(value, str):
        value = value.strip().lower() if key == "thinking" else value.strip()
    try:
        value = msgspec.convert(value, OPTION_TYPES[key], strict=False)
    except msgspec.ValidationError as error:
        levels = "use off, minimal, low, medium, high, xhigh or max"
        raise ValueError(levels if key == "thinking" else str(error)) from None
    if key in _POSITIVE and not value > 0:
        raise ValueError("it must be greater than zero")
    if key == "retry_for" and not value >= 0:
        raise ValueError("it must be zero or more")
    return value


def line_of(key: str, text: str) -> int:
    found = re.search(rf"""^[ \t]*["']?{re.escape(key)}["']?[ \t]*=""", text, re.MULTILINE)
    return text.count("\n", 0, found.start() if found else 0) + 1
