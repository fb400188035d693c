"""The files that would later run outside the sandbox, or loosen it."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from letscode.core.env import Limits
from letscode.workspace.git import GitError, run_git
from letscode.workspace.sandbox.writes import Write

if TYPE_CHECKING:
    from letscode.workspace.sandbox.calls import Call

_IN_GIT = re.compile(
    r"(?P<folder>.*\.git(/modules/((?!/refs/|/logs/).)+?|/worktrees/[^/]+)?)"
    r"/(?P<name>config|config\.worktree|commondir|hooks(/.*)?)",
    re.DOTALL,
)
# Dozens of git's settings name a program, and each release adds more. These name none.
_HARMLESS_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf"
    r"|precomposeunicode|eol|safecrlf|quotepath|sparsecheckout(cone)?|worktree|longpaths"
    r"|sharedrepository|untrackedcache|whitespace|excludesfile|commentchar|abbrev)\n.*"
    r"|(user|branch|extensions|init|pull|push|fetch|rebase|rerere|color|advice|index|status|log"
    r"|commit|tag|gc(?!\.recentobjectshook)|pack|feature|maintenance|receive)\.[^\n]*(\n.*)?"
    r"|remote\.([^\n]+\.)?(fetch|push|mirror|tagopt|prune|promisor|partialclonefilter"
    r"|pushdefault|gh-resolved)\n.*"
    r"|(remote|submodule|lfs)\.([^\n]+\.)?(url|pushurl)\n(?![\w+.-]+::).*"
    r"|submodule\.([^\n]+\.)?(active|branch|recurse|ignore|update)\n(?!!).*"
    r"|lfs\.(repositoryformatversion|[^\n]+\.(access|locksverify))\n.*"
    r"|merge\.(ff|conflictstyle)\n.*|diff\.(renames|algorithm)\n.*",
    re.DOTALL,
)


class Planting:
    """Guards the agents' settings, and git's hooks and config in the project's folders."""

    def __init__(self, limits: Limits) -> None:
        self._projects = tuple(f"{folder}/" for folder in limits.projects)
        self._settings = tuple(f"{place}/" for place in limits.settings)

    def objection(self, write: Write, call: "Call") -> str | None:
        """Say why the write must not happen, if there is a reason."""
        for path in filter(None, (write.path, write.source)):
            if f"{path}/".startswith(self._settings):
                return "settings that hold outside the sandbox"
            moves = write.kind in ("rename", "exchange")
            if moves and any(place.startswith(f"{path}/") for place in self._settings):
                return "it contains settings that hold outside the sandbox"
        if ".git" not in write.path or write.kind == "remove":
            return None
        if not write.path.startswith(self._projects):
            return None
        is_own = write.path.endswith("/.git") and write.path[:-4] in self._projects
        if is_own and write.kind == "write":
            return "it says where git's hooks and config are"
        found = _IN_GIT.fullmatch(write.path)
        return _in_git(write, found["folder"], found["name"], call) if found else None


def _in_git(write: Write, folder: str, name: str, call: "Call") -> str | None:
    is_new = not os.path.lexists(f"{folder}/HEAD")
    if name == "commondir":
        return None if "/worktrees/" in folder else "it says where git's hooks and config are"
    if name.startswith("hooks"):
        makes_folder = name == "hooks" and call.name.startswith("mkdir")
        if makes_folder or name.endswith(".sample") or (is_new and call.program() == "git"):
            return None  # git copies the user's templates into a new repository.
        return "git would run it outside the sandbox"
    if write.source:  # git writes `config.lock`, and then moves it into place.
        added = _settings_in(write.source) - (_settings_in(write.path) if write.existed else set())
        doubtful = sorted(entry for entry in added if not _HARMLESS_SETTING.fullmatch(entry))
        key = doubtful[0].partition("\n")[0] if doubtful else None
        return key and f"{key} may make git run a program outside the sandbox"
    if write.kind in ("mode", "attributes") or (is_new and write.kind == "write"):
        return None
    return "use git config for that"


def _settings_in(file: str) -> set[str]:
    """List a config's entries, each as a key and a value with a newline between them."""
    try:
        listing = run_git(Path("/"), "config", "--no-includes", "--null", "--list", "--file", file)
    except GitError:
        return {f"what {file} holds"}
    return set(filter(None, os.fsdecode(listing).split("\0")))
