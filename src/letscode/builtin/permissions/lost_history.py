"""The few commands that destroy git history, which no checkpoint can bring back."""

import itertools
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from letscode.workspace.shell.script import FROM_INPUT, Script, Word

_UNKNOWN = "\0"  # Stands in a path for text that is known only when the command runs.
_REMOVERS = ("rm", "rmdir", "shred")
_RECURSIVE = re.compile(r"--recursive|-[a-zA-Z]*[rR][a-zA-Z]*")
_HISTORY = ("objects", "refs", "logs", "packed-refs", "modules", "*", _UNKNOWN)
_NOT_A_FILTER = re.compile(r"-(mindepth|depth|print0?|delete|exec|execdir|[rf]+)")
# git takes any start of an option that is not ambiguous.
_REWRITES_THE_REMOTE = re.compile(
    r"--(force(-w.*)?|m[a-z]*|de[a-z]*|pru[a-z]*)|-[46a-np-z]*[fd][46a-z]*|[+:].+"
)
_PUSH = ["git", "push"]
_REMOVES = "removes a git repository's history"
_MAY_REMOVE = "may remove the repository (its target is known only when it runs)"
_ANYWHERE = f"/{_UNKNOWN}"
_EXPANSION = re.compile(r"\$\(.*\)|`.*`|\$\{.*\}|\$(?:[A-Za-z_]\w*|[\d@*])", re.DOTALL)
_LEADING_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?\?[^}]*)?\}")
_NEW_TEMPORARY = re.compile(r"\$\(mktemp\b[^()]*\)|`mktemp\b[^`]*`")
_BRACES = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}")
_MAX_STEPS = 1_000  # `a=$a$a` would never end.


def history_lost(script: Script, cwd: Path, root: Path) -> str | None:
    """Say what the script would destroy, worded to follow "Run this command, which"."""
    commands = [(program.text, words) for program, *words in script.readings()]
    has_find = any(program == "find" for program, _ in commands)
    removed: list[Path] = []
    removes_what_is_found = False
    for program, words in commands:
        texts = [word.text for word in words]
        if program == "git" and texts and (loss := _lost_by_git(texts[0], texts[1:])):
            return loss
        if program not in _REMOVERS:
            continue
        operands = [word for word in words if not word.text.startswith("-")]
        if has_find and any(map(_may_come_from_find, operands)):
            removes_what_is_found = True
            operands = [word for word in operands if not _may_come_from_find(word)]
        recursive = any(map(_RECURSIVE.fullmatch, texts))
        removed += (p for p in _targets(script, operands, cwd) if recursive or _is_known(p))
    for program, words in commands:
        if program == "find" and (removes_what_is_found or Word("-delete", True) in words):
            removed += _emptied_by_find(script, words, cwd)
    if any(_holds_history(path, root) for path in removed if _is_known(path)):
        return _REMOVES
    if any(_may_hold_history(path, root) for path in removed if not _is_known(path)):
        return _MAY_REMOVE
    return None


def pushes(script: Script) -> list[list[Word]]:
    """List the arguments of each `git push` that would change a remote."""
    commands = (words for words in script.readings() if [w.text for w in words[:2]] == _PUSH)
    return [words[2:] for words in commands if not _only_tries(words[2:])]


def _only_tries(arguments: list[Word]) -> bool:
    texts = [word.text for word in arguments]
    return not {"--dry-run", "-n", "--help"}.isdisjoint(texts) and "--no-dry-run" not in texts


def forcing_words(script: Script) -> list[Word]:
    """List the words by which a push may drop commits from the remote.

    A lease is no safeguard: after a fetch, it covers a colleague's commits too.
    """
    arguments = (word for words in pushes(script) for word in words)
    return [word for word in arguments if _may_force(word)]


def _may_force(word: Word) -> bool:
    if _REWRITES_THE_REMOTE.fullmatch(word.text):
        return True
    return not word.certain and not re.match(r"\w", word.text)


def _lost_by_git(verb: str, rest: list[str]) -> str | None:
    if "--dry-run" in rest or "--help" in rest:
        return None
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


def _may_come_from_find(word: Word) -> bool:
    return word == FROM_INPUT or word.text == "{}" or word.text.startswith(("$(find ", "`find "))


def _emptied_by_find(script: Script, words: list[Word], cwd: Path) -> list[Path]:
    """List the folders that lose everything if all that this `find` lists is removed."""
    texts = [word.text for word in words]
    if "-prune" in texts or "-not" in texts or "!" in texts:
        return []
    if any(text.rstrip("/*").endswith(".git") for text in texts):
        return [cwd / ".git"]
    filters = [text for text in texts if text.startswith("-") and not _NOT_A_FILTER.fullmatch(text)]
    lists_every_file = filters == ["-type"] and "f" in texts
    if filters not in ([], ["-maxdepth"]) and not lists_every_file:
        return []
    starts = list(itertools.takewhile(lambda word: word.text[:1] not in "-!(", words))
    return _targets(script, starts or [Word(".", True)], cwd)


def _is_known(path: Path) -> bool:
    return _UNKNOWN not in str(path)


def _holds_history(path: Path, root: Path) -> bool:
    if ".git" in path.parts:
        inside = path.parts[path.parts.index(".git") + 1 :]
        return not inside or (inside[0] in _HISTORY and not path.name.endswith(".lock"))
    if path.name.startswith(".") and fnmatchcase(".git", path.name.replace("[^", "[!")):
        return os.path.exists(path.parent / ".git")
    if len(path.parts) <= len(root.parts) and all(map(_is_matched, root.parts, path.parts)):
        return os.path.isdir(root / ".git")
    # A scratch clone outside the project is the model's own business.
    return path.is_relative_to(root) and os.path.isdir(path / ".git")


def _is_matched(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def _may_hold_history(path: Path, root: Path) -> bool:
    """Say whether its unknown parts could make it the project's `.git`, or a folder above that."""
    if ".git" in path.parts:
        return _holds_history(path, root)
    git = root / ".git"
    glob = str(path).replace("[", "[[]").replace(_UNKNOWN, "*")
    return os.path.isdir(git) and any(fnmatchcase(str(p), glob) for p in (git, *git.parents))


def _targets(script: Script, words: list[Word], cwd: Path) -> list[Path]:
    """List the absolute paths that the words will name. They may hold globs and `_UNKNOWN`."""
    folders = [path for folder in script.folders() for path in _expanded(folder, script)]
    names = [name for word in words for name in _names(word, script) if name]
    return [Path(os.path.normpath(cwd / folder / name)) for folder in folders for name in names]


def _names(word: Word, script: Script) -> list[str]:
    if word == FROM_INPUT:
        return [_ANYWHERE]
    return [os.path.expanduser(word.text)] if word.certain else _expanded(word.text, script)


def _expanded(written: str, script: Script) -> list[str]:
    """List each text that it may become, with braces and the script's own variables filled in."""
    pending, done = [written], []
    for _ in range(_MAX_STEPS):
        text = pending.pop()
        if choices := _choices(text, script):
            pending += choices
        else:
            done.append(_with_unknowns(text))
        if not pending:
            return done
    return [_ANYWHERE]


def _choices(text: str, script: Script) -> list[str]:
    """List the texts that expanding its leading variable, or else its first braces, gives."""
    if variable := _LEADING_VARIABLE.match(text):
        name, rest = variable[1] or variable[2], text[variable.end() :]
        if values := script.variables.get(name):
            return [value.text + rest for value in values]
        if name == "PWD":
            return [f".{rest}"]
        if name in ("HOME", "TMPDIR") and os.environ.get(name):
            return [os.environ[name] + rest]
    if braces := _BRACES.search(text):
        return [text.replace(braces[0], choice, 1) for choice in braces[1].split(",")]
    return []


def _with_unknowns(text: str) -> str:
    text = _NEW_TEMPORARY.sub("/tmp/tmp.XXXXXXXXXX", os.path.expanduser(text))
    text = _EXPANSION.sub(_UNKNOWN, text)
    return f"/{text}" if text.startswith(_UNKNOWN) else text  # It may be anywhere on the disk.
