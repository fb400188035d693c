"""The paths that the user types after /undo or /diff."""

import os
import shlex

from letscode import Context


def paths_in(text: str, ctx: Context) -> list[bytes]:
    """Take the whole text if it names a file, or else its words as a shell would split them."""
    text = text.strip()
    if not text:
        return []
    try:
        words = [text] if os.path.lexists(ctx.cwd / text) else shlex.split(text)
    except ValueError:
        words = [text]
    paths = []
    for word in words:
        # A link at the end is the thing meant, not what it leads to.
        folder, name = os.path.split(os.path.normpath(word.removeprefix("@")))
        resolve = ctx.env.resolve
        path = resolve(word) if name in ("", ".", "..", "~") else resolve(folder or ".") / name
        paths.append(os.fsencode(path))
    return paths
