"""The files that would later run outside the sandbox, or loosen it."""

import os
import re
import stat
from pathlib import Path
from typing import TYPE_CHECKING

from letscode.util.files import as_prefixes
from letscode.workspace.git_config import risky_settings
from letscode.workspace.sandbox.origin import Origin
from letscode.workspace.sandbox.writes import Write

if TYPE_CHECKING:
    from letscode.workspace.sandbox.calls import Call

_IN_GIT = re.compile(
    r"(?P<folder>.*\.git(/modules/((?!/refs/|/logs/).)+?|/worktrees/[^/]+)?)"
    r"/(?P<name>config|config\.worktree|commondir|hooks(/.*)?)",
    re.DOTALL,
)


class SettingsGuard:
    """Guards the agents' settings, and git's hooks and config in the project's folders."""

    def __init__(self, origin: Origin) -> None:
        self._origin, limits = origin, origin.limits
        self._judge = limits.judge_changes(origin.command) if limits.judge_changes else None
        self._projects, self._settings = as_prefixes(limits.projects), as_prefixes(limits.settings)

    def objection(self, write: Write, call: "Call") -> str | None:
        """Say why the write must not happen, if there is a reason. The user may be asked."""
        concerns = [(path, self._in_settings(path, write)) for path in (write.path, write.source)]
        for path, concern in (*concerns, (write.path, self._in_a_repository(write, call))):
            if not (path and concern) or _changes_no_effect(write, call):
                continue
            if reason := self._judged(path, concern):
                return reason
        return None

    def _judged(self, path: str, concern: str) -> str | None:
        return self._origin.wait_for(self._judge(Path(path), concern)) if self._judge else concern

    def _in_settings(self, path: str | None, write: Write) -> str | None:
        if path is None:
            return None
        if f"{path}/".startswith(self._settings):
            return "settings that hold outside the sandbox"
        moves = write.kind in ("rename", "exchange")
        if moves and any(place.startswith(f"{path}/") for place in self._settings):
            return "it contains settings that hold outside the sandbox"
        return None

    def _in_a_repository(self, write: Write, call: "Call") -> str | None:
        if ".git" not in write.path or write.kind == "remove":
            return None
        if not write.path.startswith(self._projects):
            return None
        is_own = write.path.endswith("/.git") and write.path[:-4] in self._projects
        if is_own and write.kind == "write":
            return "it says where git's hooks and config are"
        found = _IN_GIT.fullmatch(write.path)
        if not found:
            return None
        is_inner = not found["folder"].startswith(tuple(f"{p}.git" for p in self._projects))
        is_copied = is_inner and found["name"] == "config" and write.kind == "write"
        if is_copied and not write.existed and f"{found['folder']}/" not in self._projects:
            return None  # cp and tar may bring a repository's HEAD before its config.
        return _in_git(write, found["folder"], found["name"], call)


def _changes_no_effect(write: Write, call: "Call") -> bool:
    """Say whether it sets only times, the owner or a mode, and leaves alone whether a file runs."""
    if write.kind != "mode" or "chmod" not in call.name:
        return write.kind in ("mode", "attributes")
    mode = call.arguments[2 if call.name.startswith("fchmodat") else 1]
    return not (mode ^ os.stat(write.path).st_mode) & stat.S_IXUSR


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
        known = risky_settings(write.path) if write.existed else set()
        added = sorted(risky_settings(write.source) - known)
        keys = ", ".join(dict.fromkeys(entry.partition("\n")[0] for entry in added))
        return f"{keys} may make git run a program outside the sandbox" if keys else None
    if write.kind == "mode" or (is_new and write.kind == "write"):
        return None
    return "only what git config sets can be checked"
