"""The `---` header of a Markdown file, as people really write it."""

import re
from typing import Any

MAX_HEADER_CHARS = 64_000
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_FIELD = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:(.*)")
_YAML_SYNTAX = tuple("\"'[{|>")


def split_header(text: str) -> tuple[dict[str, Any], str]:
    """Return the header's fields, with lower-case keys, and the body.

    Values are strings, or lists and dicts of them. A value that is not valid YAML, such as one
    with an unquoted colon, is taken as written. Text without a header is all body.
    """
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end(), opening.end() + MAX_HEADER_CHARS)
    if not opening or not closing:
        return {}, text
    fields: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for line in text[opening.end() : closing.start()].split("\n"):
        if field := _FIELD.fullmatch(line):
            lines = fields[field[1].lower()] = [field[2].strip()]
        elif not line.startswith("#"):
            if lines is not None:
                lines.append(line)
            elif line.strip():
                return {}, text  # Prose between two rules.
    return {key: _value(lines) for key, lines in fields.items()}, text[closing.end() :]


def _value(lines: list[str]) -> Any:
    written = " ".join(filter(None, map(str.strip, lines)))
    if not written or (lines[0] and not lines[0].startswith(_YAML_SYNTAX)):
        return written  # Most headers never pay for importing PyYAML.
    import yaml

    source = "value: " + "\n".join(lines)
    try:
        # Aliases can describe a value of exponential size.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(source)):
            return written
        value = yaml.load(source, yaml.BaseLoader)["value"]
    except (yaml.YAMLError, RecursionError):
        return written
    return value.strip() if isinstance(value, str) else value
