"""/diff against a git branch, tag or commit.

The project's git runs in the sandbox, as any command does, since its config can name programs.
"""

import os
import shlex

from letscode import ChangedFile, Context, LetscodeError, one_line, printable
from letscode.builtin.undo.patches import MAX_PATCH_BYTES, file_list
from letscode.builtin.undo.store.paths import as_line

_GIT_SECONDS = 60
# New files count too, so they are announced in a copy of the index. `.git` is not written to.
_GIT_DIFF = """
set -e
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT
cp -p "$(git rev-parse --git-path index)" "$scratch/index" 2>/dev/null || true
objects=$(cd "$(git rev-parse --git-path objects)" && pwd)
mkdir "$scratch/info"; echo "$objects" > "$scratch/info/alternates"
export GIT_INDEX_FILE=$scratch/index GIT_OBJECT_DIRECTORY=$scratch
git -c core.splitIndex=false add --intent-to-add --ignore-errors -- :/ >/dev/null 2>&1 || true
git -c core.quotePath=false --literal-pathspecs diff --no-color --no-ext-diff --no-renames \\
    --raw --numstat --patch --src-prefix=a/ --dst-prefix=b/ {ref} -- {paths}
"""


async def is_git_ref(word: str, ctx: Context) -> bool:
    if word.startswith("-") or await ctx.env.stat(ctx.env.resolve(word)):
        return False
    command = f"git rev-parse {shlex.quote(word)} --"
    return (await ctx.env.run(command, timeout=_GIT_SECONDS)).exit_code == 0


async def git_complaint(ctx: Context) -> str:
    """Give git's reason for not working in this folder, or nothing if it works."""
    result = await ctx.env.run("git rev-parse --git-dir", timeout=_GIT_SECONDS)
    return "" if result.exit_code == 0 else result.output.strip()


async def show_git_diff(ref: str, paths: list[bytes], ctx: Context) -> None:
    command = _GIT_DIFF.format(ref=shlex.quote(ref), paths=shlex.join(map(os.fsdecode, paths)))
    result = await ctx.env.run(command, timeout=_GIT_SECONDS, max_chars=MAX_PATCH_BYTES)
    if result.exit_code != 0:
        raise LetscodeError(f"git diff failed: {one_line(result.output, 300)}")
    head, _, body = result.output.partition("\n\n")
    if files := _git_files(head.split("\n")):
        text = f"{file_list(files, len(files), set())}\n\n{printable(body).rstrip()}"
        ctx.ui.show(ctx.agent.masks.apply(text), "diff")
    else:
        ctx.ui.show(f"No files differ from {ref}.")


def _git_files(lines: list[str]) -> list[ChangedFile]:
    """List the files from git's raw lines, which say what happened, and its lines of counts."""
    rows = [line.split("\t") for line in lines]
    letters = {row[1]: row[0][-1] for row in rows if len(row) == 2}
    files = []
    for added, removed, path in (row for row in rows if len(row) == 3):
        file = ChangedFile(as_line(os.fsencode(path)), "modified")
        if letters.get(path) in ("A", "D"):
            file.change = "added" if letters[path] == "A" else "deleted"
        if added.isdecimal() and removed.isdecimal():
            file.added, file.removed = int(added), int(removed)
        files.append(file)
    return files
