"""Characters and file names that a model, or a person, cannot tell from the plain ones."""

import difflib
import re
import unicodedata
from pathlib import Path

from letscode.core.env import ExecutionEnv
from letscode.core.errors import ToolError
from letscode.util.text import well_formed

MARKS = "\u0300-\u036f\u3099\u309a"
"""The accents that macOS stores apart from their letters, as a character class."""
_NO_BREAK_SPACES = "\u00a0\u2007\u202f"
_SPACED = str.maketrans(dict.fromkeys(_NO_BREAK_SPACES, " "))
_CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_SPACE_BETWEEN_SCRIPTS = f"(?<=[{_CJK}]) +(?=[!-~])|(?<=[!-~]) +(?=[{_CJK}])"
_STRAIGHT = str.maketrans("‘’‚‛“”„‟", "''''\"\"\"\"")


def straight(text: str) -> str:
    """Replace typographic quotes with plain ones."""
    return text if text.isascii() else text.translate(_STRAIGHT)


def as_typed(text: str) -> str:
    """Replace no-break spaces with plain ones, and join each accent to its letter."""
    return unicodedata.normalize("NFC", text).translate(_SPACED)


def any_spelling(text: str) -> re.Pattern[str]:
    """Make a pattern that finds whatever looks like `text`."""
    special = {" ": f"[ {_NO_BREAK_SPACES}]", "\n": r"\r?\n"}
    pieces = []
    for character in as_typed(text):
        apart = unicodedata.normalize("NFD", character)
        spellings = re.escape(character) if apart == character else f"(?:{character}|{apart})"
        pieces.append(special.get(character, spellings))
    return re.compile("".join(pieces) + f"(?![{MARKS}])")


def invisible_names(text: str) -> list[str]:
    """The name of each character in `text` that is easily overlooked."""
    return [
        f"U+{ord(character):04X} {unicodedata.name(character, '')}"
        for character in dict.fromkeys(text)
        if character != " " and unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf", "Mn")
    ]


async def find_path(env: ExecutionEnv, given: str) -> Path:
    """Like `env.resolve`, but a name that does not exist gives way to the one that looks the same.

    macOS puts no-break spaces, curly apostrophes and separate accents in the names of screenshots.
    Some models cannot write Chinese next to Latin letters without a space between them.
    """
    path = env.resolve(given)
    if await env.stat(path):
        return path
    return env.resolve(str(await _lookalike(env, path)))


async def find_entry(env: ExecutionEnv, given: str) -> Path:
    """Like `find_path`, but a symbolic link at the end is not followed."""
    folder = await find_path(env, str(Path(given).parent))
    return await _lookalike(env, folder / Path(given).name)


async def not_found(env: ExecutionEnv, path: Path, given: str) -> ToolError:
    """The error for a file that does not exist, which suggests similar names."""
    try:
        names = await env.list_folder(path.parent)
    except PermissionError:
        names = []
    except OSError:
        return ToolError(f"{given} does not exist, nor does the folder {path.parent}.")
    near = difflib.get_close_matches(path.name, names[:5_000])
    return ToolError(f"{given} does not exist." + (f" Similar: {', '.join(near)}" if near else ""))


async def _lookalike(env: ExecutionEnv, path: Path) -> Path:
    wanted = _as_seen(path.name)
    if path == path.parent or await env.stat(path):
        return path
    folder = await _lookalike(env, path.parent)
    if wanted.isascii() and not re.search("[ '\"]", wanted) and wanted == path.name:
        return folder / path.name  # It has no other spelling.
    try:
        names = [name.removesuffix("/") for name in await env.list_folder(folder)]
    except OSError:
        names = []
    alike = [name for name in names if _as_seen(name) == wanted]
    return folder / (alike[0] if len(alike) == 1 else path.name)


def _as_seen(name: str) -> str:
    """A name as the model would type it. A byte that is not UTF-8 reaches the model as U+FFFD."""
    typed = straight(as_typed(well_formed(name)))
    return typed if typed.isascii() else re.sub(_SPACE_BETWEEN_SCRIPTS, "", typed)
