"""TOML, with errors that name the line and the likely cause."""

import re
from typing import Any

# Causes that are hard to see in an editor, or that the parser does not name.
_HINTS = {
    "[\u00a0\u2000-\u200b\u202f\u3000\ufeff]": "retype it without the no-break space",
    "[\u2018\u2019\u201c\u201d]": "use straight quotes",
    r"=\s*(True|False)\b": "write true and false in lower case",
    r"^[^=]*=\s*(?!true|false)[A-Za-z/~]": "text needs quotes",
}


def from_toml(text: str) -> dict[str, Any]:
    """Parse TOML. Raises a `ValueError` whose message starts with the line."""
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r" \(at (?:line (\d+).*|end of document)\)$", str(error))
        line = (place and place[1]) or text.rstrip().count("\n") + 1
        reason = str(error).removesuffix(place[0] if place else "")
        faulty = "".join(text.split("\n")[int(line) - 1 : int(line)])
        hint = next((f"; {hint}" for mark, hint in _HINTS.items() if re.search(mark, faulty)), "")
        raise ValueError(f"line {line}: {reason}{hint}") from None
