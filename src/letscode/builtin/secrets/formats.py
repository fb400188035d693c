"""The names and values in a file of secrets.

Every program reads `.env` in its own way, so each likely reading of a value is given, spelled as
the file has it.
"""

import re
from collections.abc import Iterator

from letscode.util.charsets import decode_text, decode_unicode

_ASSIGNMENT = re.compile(
    r"""^(?:[^\n=]{0,300}?[^\w\n.-])??(?P<name>[\w.-]{1,200}+)["'\]]?[^\S\n]*+(?:[?:]?=|:(?=\s))
    [^\S\n]*+(?:
        (?P<quote>\"\"\"|'''|["'`])(?P<quoted>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)
            (?=[^\S\n]*+(?:[#;,]|$))
      | (?P<bare>[^\n]*)
    )""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
# A shell's line may hold several. This only looks ahead, so it also finds those inside an alias.
# In a comment, a sentence's punctuation may follow a value.
_WITHIN_A_LINE = re.compile(
    r"""(?<=[ \t"'])(?=(\w{1,200}+)=("[^"\n]*+"|'[^'\n]*+'|[^\s;"'`]+(?<![,.)])))"""
)
_ALIAS = r"(?m)^[ \t]*+alias +[\w.-]+="  # Its name may be `pin` or `auth`, but it holds a command.
_PASSWORDS = {
    "netrc": r"""\bpassword\s+"?([^\s"]+)""",
    "pgpass": r"(?m)^(?:[^:\n]*:){4}(.+)",
    "settings": r"<pass(?:word|phrase)>([^<]+)<",
}


def assignments(data: bytes, format: str) -> list[tuple[str, str]] | None:
    """List the names and values, those in comments too. None if the file is not text."""
    try:
        text = decode_unicode(data)
    except UnicodeDecodeError:  # As `read` shows it, and as a command's output does.
        text = f"{decode_text(data)}\n{data.decode(errors='replace')}".replace("\r", "")
    if "\0" in text:
        return None
    if format == "key":
        return [("PRIVATE_KEY", text)]
    text = re.sub(_ALIAS, "alias=", text)
    passwords = re.findall(_PASSWORDS[format], text) if format in _PASSWORDS else []
    return [*dict.fromkeys([*(("PASSWORD", each) for each in passwords), *_assignments(text)])]


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    for name, value in _WITHIN_A_LINE.findall(text):
        yield name, value.strip("\"'")
    done, rest = 0, []
    for found in _ASSIGNMENT.finditer(text):
        name, bare, quoted = found["name"], found["bare"], found["quoted"]
        rest.append(text[done : found.start("name")])
        done = found.end()
        if bare is None:
            yield name, quoted
            yield name, re.sub(r"""\\(["'\\$])""", r"\1", quoted)
        elif len(name) > 15 and not bare.strip("= "):
            rest.append(name)  # The last line of Base64 ends in "=".
        else:
            value, *comment = re.split(r"\s#", bare, maxsplit=1)
            yield name, value.strip().strip("\"'“”‘’")
            rest += comment
    # A key may also stand alone on a line, or in a comment.
    for line in filter(None, "\n".join([*rest, text[done:]]).split("\n")):
        yield "VALUE", line
