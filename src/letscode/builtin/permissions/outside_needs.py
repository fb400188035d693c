"""The programs that cannot do their work in the sandbox, since they need what it withholds."""

import itertools
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from letscode import GitError, run_git
from letscode.workspace import git_hooks
from letscode.workspace.shell.script import Part, parse_script

SIGNING_KEY = "your signing key"
_MENTIONED = r"\b(?:git|gh|glab|docker|podman)\b"
_LOGINS, _SOCKET = "your logins and the network", "its daemon's socket"
_NEEDS = {
    "gh": _LOGINS,
    "glab": _LOGINS,
    "docker": _SOCKET,
    "docker-compose": _SOCKET,
    "podman": _SOCKET,
}
_DOCKER_GROUPS = {"buildx", "compose", "container", "image", "network", "system", "volume"}
_ONLY_ANSWER = {"--help", "--version", "help"}
_COMMITTING = {"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull"}
_NOT_COMMITTING = {"--no-gpg-sign", "--abort", "--quit", "--dry-run", "--ff-only"}
_HOOKS = {
    "git push": git_hooks.OF_A_PUSH,
    "git tag": git_hooks.OF_ANY_CHANGE,
    **{f"git {verb}": git_hooks.OF_COMMITS for verb in _COMMITTING},
}
_ONLY_LISTS_TAGS = r"-[ldvn]\d*|--(list|delete|verify|contains|points-at|merged|sort|no-sign)\b.*"


class Need(NamedTuple):
    """A part of a command that needs `what`. `name` is how it starts, as in `gh pr view`."""

    part: Part
    name: str
    what: str


def outside_needs(command: str, cwd: Path) -> list[Need]:
    """List the parts of a command that have to run outside the sandbox."""
    if not re.search(_MENTIONED, command):
        return []
    repository, needs = _Repository(cwd), []
    for part in parse_script(command).parts:
        readings = ([word.text for word in words] for words in part.readings())
        if found := next(filter(None, (_need(words, repository) for words in readings)), None):
            needs.append(Need(part, *found))
    return needs


def hooks_of(part: Part) -> list[str]:
    """Name the hooks that git would look for when it runs that part of a command."""
    starts = (" ".join(word.text for word in words[:2]) for words in part.readings())
    return [name for start in starts for name in _HOOKS.get(start, ())]


def hooks_run_by(parts: Iterable[Part], cwd: Path) -> list[str]:
    """Name the repository's hooks that may run along with those parts of a command."""
    names = dict.fromkeys(name for part in parts for name in hooks_of(part))
    if not names:
        return []
    try:
        place = run_git(cwd, "rev-parse", "--git-path", "hooks", timeout=5, as_user=True)
    except GitError:
        return []
    folder = cwd / os.fsdecode(place.removesuffix(b"\n"))
    return [name for name in names if os.access(folder / name, os.X_OK)]


class _Repository:
    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._signs: dict[str, bool] = {}

    def signs(self, kind: str) -> bool:
        """Say whether git is set to sign each "commit" or each "tag"."""
        if kind not in self._signs:
            try:
                answer = run_git(self._cwd, "config", "--bool", f"{kind}.gpgsign", timeout=5)
            except GitError:  # As when it is not set.
                answer = b""
            self._signs[kind] = answer.strip() == b"true"
        return self._signs[kind]


def _need(words: list[str], repository: _Repository) -> tuple[str, str] | None:
    program, *rest = words
    if not rest or rest[0] in _ONLY_ANSWER or rest[-1] == "--help":
        return None
    if program == "git" and rest[0] == "push":
        return "git push", _LOGINS
    if program == "git" and _signs(rest[0], rest[1:], repository):
        return f"git {rest[0]}", SIGNING_KEY
    if program not in _NEEDS or not shutil.which(program):
        return None
    has_groups = (program in ("gh", "glab") and rest[0] != "api") or rest[0] in _DOCKER_GROUPS
    verbs = itertools.takewhile(re.compile(r"[a-z][a-z-]*").fullmatch, rest[: 1 + has_groups])
    return " ".join([program, *verbs]), _NEEDS[program]


def _signs(verb: str, rest: list[str], repository: _Repository) -> bool:
    def given(option: str) -> bool:
        return any(re.fullmatch(option, word) for word in rest)

    if verb == "tag" and rest and not given(_ONLY_LISTS_TAGS):
        return given(r"-[af]*[su]\w*|--sign|--local-user.*") or repository.signs("tag")
    if verb in _COMMITTING and _NOT_COMMITTING.isdisjoint(rest):
        return given(r"-[aqsvn]*S\S*|--gpg-sign.*") or repository.signs("commit")
    return False
