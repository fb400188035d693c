"""The question before a command that would destroy git history of which there is no copy.

Where a command is neither watched nor compared, its words are all that tells what it will do.
"""

import re
from fnmatch import fnmatchcase

from letscode import Block, Context
from letscode.workspace.shell.script import parse_script

_ERASES = re.compile(
    r"git (reflog (expire|delete|drop)|gc .*--prune=(now|all)|prune|stash clear"
    r"|filter-branch|filter-repo)( |$)"
)
_REMOVES = re.compile(r"(rm|rmdir|shred) |find .* (-delete|rm)( |$)")


async def ask_about_loss(command: str, ctx: Context) -> Block | None:
    if ctx.agent.permission_mode in ("yolo", "plan"):
        return None
    problem = "may destroy git history, of which /undo cannot keep a copy here"
    if await ctx.ui.confirm(f"Run this command, which {problem}?", detail=command):
        return None
    return Block(f"Not run, since it {problem}. That takes the user's yes, or --yolo.")


def destroys_history(command: str) -> bool:
    for words in parse_script(command).readings():
        texts = [word.text for word in words]
        line = " ".join(texts)
        if _ERASES.match(line) or (_REMOVES.match(line) and any(map(_names_history, texts))):
            return True
    return False


def _names_history(path: str) -> bool:
    hidden = (name for name in path.split("/") if name.startswith("."))
    return not path.endswith(".lock") and any(fnmatchcase(".git", name) for name in hidden)
