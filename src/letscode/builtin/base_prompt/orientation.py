"""What a model would otherwise spend its first calls on finding out, in a few lines.

The facts that take another program are fetched while letscode starts. Nothing here grows with the
size of the project, and a fact that is slow to come is left out.
"""

import asyncio
import contextlib
import itertools
import json
import os
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

from letscode import ROOMY_WINDOW, Context, git_folders, one_line, shown_path
from letscode.builtin.base_prompt.toolchains import toolchains
from letscode.workspace.git import uncommitted_files
from letscode.workspace.shell.program import find_bash

_LOCAL_SECONDS = 0.15
_REMOTE_SECONDS = 2
_FRESH_SECONDS = 60
_GIT_CHARS = 100
_MAX_ENTRIES = 1_000
_MAX_NAME_CHARS = 60
_MAX_INDEX_BYTES = 300_000  # About 3,000 files. The time of `git status` grows with them.
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_OLD_BASH = (
    " (no mapfile, declare -A, |& or globstar; a here-document breaks inside $(...), "
    "so commit with -F -)"
)


class Survey:
    """Asks git and bash in the background."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._begun = ctx, time.monotonic()
        self._answers = asyncio.gather(_git(ctx, _GIT_CHARS), _shell(ctx))

    @property
    def is_fresh(self) -> bool:
        """Whether it is recent. After an old "clean", the user's changes would seem the model's."""
        return time.monotonic() - self._begun < _FRESH_SECONDS

    async def orientation(self) -> str:
        ctx = self._ctx
        tree = await _tree(ctx, 450 if ctx.agent.window >= ROOMY_WINDOW else 170)
        lines = [*tree, *await asyncio.shield(self._answers), _sandbox(ctx)]
        return "\n".join(filter(None, lines))

    async def stop(self) -> None:
        self._answers.cancel()
        await asyncio.gather(self._answers, return_exceptions=True)


def _listed(names: Iterable[str], room: int) -> str:
    """Join as many names as fit. One that is not a plain word is quoted, as it is outside text."""
    names, shown = list(names), []
    for name in names:
        word = name if re.fullmatch(r"[\w.@+/~-]+", name) else json.dumps(name, ensure_ascii=False)
        if name.isprintable() and len(name) <= _MAX_NAME_CHARS and len(word.encode()) < room:
            shown.append(word)
            room -= len(word.encode()) + 1
    return " ".join([*shown, *(["(and more)"] if len(shown) < len(names) else [])])


async def _tree(ctx: Context, room: int) -> list[str]:
    root = ctx.settings.project_root
    labels = {root: "Top of the project"}
    labels.setdefault(ctx.cwd, f"In {_listed([shown_path(ctx.cwd, root)], room)}")
    lines, everything = [], []
    for folder, label in labels.items():
        if (names := await _names_in(ctx, folder)) is not None:
            everything += names
            visible = (name for name in names if not name.startswith("."))
            folders_first = sorted(visible, key=lambda name: (not name.endswith("/"), name))
            lines.append(f"{label}: {_listed(folders_first, room // len(labels)) or '(empty)'}")
    if found := toolchains(everything):
        lines.append(f"Uses: {one_line(', '.join(found), room // 3)}")
    return lines


async def _names_in(ctx: Context, folder: Path) -> list[str] | None:
    with contextlib.suppress(OSError):
        if not ctx.agent.local:
            return await asyncio.wait_for(ctx.env.list_folder(folder), _REMOTE_SECONDS)
        with os.scandir(folder) as entries:  # `list_folder` would go through a folder of any size.
            some = itertools.islice(entries, _MAX_ENTRIES)
            return [f"{entry.name}/" if entry.is_dir() else entry.name for entry in some]
    return None


async def _git(ctx: Context, room: int) -> str:
    root = ctx.settings.project_root
    if not ctx.agent.local:
        return await _git_elsewhere(ctx, root)
    folder = git_folders(root)[0]
    if not os.path.exists(folder):
        return "Git: not a repository"
    facts = [f"a {v} is under way" for k, v in _UNDER_WAY.items() if os.path.exists(folder / k)]
    index = folder / "index"
    if os.path.isfile(index) and os.path.getsize(index) <= _MAX_INDEX_BYTES:
        changed = await asyncio.to_thread(uncommitted_files, root, _LOCAL_SECONDS)
        if changed is not None:
            facts.append(f"uncommitted: {_listed(changed, room)}" if changed else "clean")
    return f"Git: {'; '.join(facts)}" if facts else ""


async def _git_elsewhere(ctx: Context, root: Path) -> str:
    """Give only the branch, since git would run there whatever the repository's config names."""
    with contextlib.suppress(OSError):
        reading = ctx.env.read_bytes(root / ".git/HEAD", 0, 200)
        head = (await asyncio.wait_for(reading, _REMOTE_SECONDS)).decode(errors="replace")
        if branch := head.partition("ref: refs/heads/")[2].strip():
            return f"Git: on {_listed([branch], _MAX_NAME_CHARS)}"
    return ""


async def _shell(ctx: Context) -> str:
    answer = ""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if ctx.agent.local:
            answer = await asyncio.to_thread(_version_of_bash, ctx.settings.project_root)
        else:
            answer = (await ctx.env.run("bash --version", timeout=_REMOTE_SECONDS)).output
    if not (found := re.search(r"(\d+)\.(\d+)\.\d.*", answer)):
        return ""
    caveat = _OLD_BASH if int(found[1]) < 4 else ""
    tools = ", BSD tools" if re.search("darwin|bsd", found[0]) else ""
    return f"Shell: bash {found[1]}.{found[2]}{tools}{caveat}"


def _version_of_bash(root: Path) -> str:
    """Ask bash for its version, unless it lies in the project: this is outside the sandbox."""
    bash = find_bash()
    if bash is None or any(Path(p).is_relative_to(root) for p in _spellings(bash)):
        return ""
    answer = subprocess.run(
        [bash, "--version"], input=b"", capture_output=True, timeout=_LOCAL_SECONDS, env={}
    )
    return answer.stdout.decode(errors="replace")


def _spellings(path: str) -> tuple[str, str]:
    return os.path.abspath(path), os.path.realpath(path)


def _sandbox(ctx: Context) -> str:
    # Here, the trial of the sandbox is left to the first command, which is asked about if it fails.
    sandbox = ctx.env.sandbox
    if sandbox is None or (not ctx.agent.local and ctx.env.sandbox_problem()):
        return "Sandbox: none"
    # Only a read-only sandbox sets TMPDIR, and the mode may change after this is written.
    places = "the project, /tmp and package caches" if sandbox.writable else "${TMPDIR:-/tmp}"
    if not sandbox.network:
        network = "no network"
    elif sandbox.limits and sandbox.limits.judge_host:
        network = "hosts other than localhost and package registries may need the user's approval"
    else:
        network = "the network is open"
    return f"Sandbox: commands write only in {places}; {network}"
