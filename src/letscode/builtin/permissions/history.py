"""The few commands that plainly destroy git history, which no checkpoint can bring back."""

import itertools
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from letscode.builtin.permissions.script import Script, Word

_HISTORY = ("objects", "refs", "logs", "packed-refs", "modules", "*")
_NOT_A_FILTER = ("-mindepth", "-depth", "-print", "-delete", "-exec", "-f", "-r", "-rf")
_REWRITES_THE_REMOTE = re.compile(r"--force|--mirror|--delete|-[a-z]*[fd][a-z]*|[+:].+")


def history_lost(script: Script, cwd: Path, root: Path) -> str | None:
    """What the script would destroy, as the words after "which"."""
    for program, *words in (reading for part in script.parts for reading in part.readings()):
        texts = [word.text for word in words]
        if program.text == "git" and texts and (loss := _lost_by_git(texts[0], texts[1:])):
            return loss
        if program.text in ("rm", "rmdir", "shred"):
            operands = [word for word in words if not word.text.startswith("-")]
            if any(_holds_history(path, root) for path in _targets(script, operands, cwd)):
                return "removes a git repository's history"
        if program.text == "find" and ("-delete" in texts or "rm" in texts):
            starts = list(itertools.takewhile(lambda word: word.text[:1] not in "-!(", words))
            folders = _targets(script, starts, cwd) or [cwd]
            if _finds_git(texts, any(_holds_history(folder, root) for folder in folders)):
                return "removes a git repository's history"
    return None


def _lost_by_git(verb: str, rest: list[str]) -> str | None:
    if "--dry-run" in rest or "--help" in rest:
        return None
    if verb == "push" and any(map(_REWRITES_THE_REMOTE.fullmatch, rest)):
        return "overwrites or deletes history on the remote"
    if verb == "reflog" and rest[:1] in (["expire"], ["delete"], ["drop"]):
        return "erases git's record of earlier commits"
    prunes_all = verb == "gc" and any(text in ("--prune=now", "--prune=all") for text in rest)
    if prunes_all or (verb == "prune" and "-n" not in rest):
        return "erases every commit that no branch holds"
    if verb == "stash" and rest[:1] == ["clear"]:
        return "erases every stash"
    if verb in ("filter-branch", "filter-repo") and "--analyze" not in rest:
        return "rewrites the repository's whole history"
    return None


def _targets(script: Script, operands: list[Word], cwd: Path) -> list[Path]:
    return [Path(os.path.normpath(cwd / name)) for name in script.paths(operands) if name]


def _holds_history(path: Path, root: Path) -> bool:
    if ".git" in path.parts:
        inside = path.parts[path.parts.index(".git") + 1 :]
        return not inside or (inside[0] in _HISTORY and not path.name.endswith(".lock"))
    if path.name.startswith(".") and fnmatchcase(".git", path.name.replace("[^", "[!")):
        return os.path.exists(path.parent / ".git")
    # A scratch clone outside the project is the model's own business.
    ours = path.is_relative_to(root) or root.is_relative_to(path)
    return ours and os.path.isdir((root if root.is_relative_to(path) else path) / ".git")


def _finds_git(words: list[str], searches_repository: bool) -> bool:
    spares_it = "-prune" in words or "-not" in words or "!" in words
    names_it = any(word.rstrip("/*").endswith(".git") for word in words)
    filters = [word for word in words if word.startswith("-") and word not in _NOT_A_FILTER]
    takes_all = not filters or (filters == ["-type"] and "f" in words)
    return not spares_it and (names_it or (searches_repository and takes_all))
