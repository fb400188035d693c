"""The one matcher of file patterns such as `src/**/*.py`."""

import re
import unicodedata

_MAX_CHOICES = 1_000
_SPACE_IN_BRACES = re.compile(r"(?<=[{,]) +| (?=[,}])")


def path_matches(pattern: str, path: str, *, choices: bool = False) -> bool:
    """Say whether `path`, or a folder above it, matches from its start, case and all.

    `*`, `?` and `**` are special, and match hidden names too. With `choices`, so are `{a,b}` and
    `[ab]`, and a pattern with over a thousand of them matches everything. Without, those are
    plain characters, as stored permission rules expect: `app/[id]/` must not allow `app/i/`.
    """
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    # The shared first name lets the pattern or the path be empty.
    pattern, path = f"top/{pattern}/**".replace("\\", "\\\\"), f"top/{path}/"
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    patterns = [pattern.replace("[", r"\[")]
    if choices:
        flags |= glob.BRACE
        patterns = [_SPACE_IN_BRACES.sub("", each) for each in (*patterns, pattern)]
    try:
        return glob.globmatch(path, patterns, flags=flags, limit=2 * _MAX_CHOICES)
    except PatternLimitException:
        return True


def anchored(pattern: str) -> str:
    """Make a pattern start at the project's root. One without a slash matches in any folder."""
    pattern = pattern.removeprefix("./")
    return pattern if "/" in pattern else f"**/{pattern}"


def folded(name: str) -> str:
    """Give the form in which a file system that ignores case compares names."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())
