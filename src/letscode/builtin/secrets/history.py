"""The files of secrets that git's history holds, which `git log -p` or `git show` can print."""

import os
from pathlib import Path

from letscode import GitError, run_git
from letscode.workspace.files.credentials import masked_format
from letscode.workspace.git import git_folders, stored_objects

_MAX_COMMITS = 5_000
_MAX_VERSIONS = 500
_SECONDS = 3


class History:
    """Lists each committed version of a file of secrets once, for a checkout within `root`."""

    def __init__(self, root: Path, checkout: Path) -> None:
        self._root = root
        own, shared = git_folders(checkout)
        self._variables = {"GIT_DIR": str(own)}
        self._tips: set[bytes] = set()
        # A shallow or partial clone gains old content under the same tips, which changes these.
        self._signs = (shared / "shallow", shared / "objects/pack")
        self._times: list[float] = []

    def new_versions(self, max_bytes: int) -> list[tuple[str, bytes]]:
        """Give the name and content of each that has come since the last call. It blocks."""
        times = [sign.stat().st_mtime for sign in self._signs if os.path.exists(sign)]
        if times != self._times:
            self._times, self._tips = times, set()
        tips = set(self._listed("--no-walk", "--all", "--reflog"))
        if tips <= self._tips:
            return []
        span = [*(tips - self._tips), *(b"^" + tip for tip in self._tips)]
        self._tips = tips
        options = ("--objects", f"--max-count={_MAX_COMMITS}", f"--filter=blob:limit={max_bytes}")
        listed = self._listed(*options, "--missing=allow-any", "--stdin", feed=b"\n".join(span))
        names = _files_of_secrets(listed)
        try:
            found = stored_objects(self._root, list(names)[:_MAX_VERSIONS], self._variables)
            return [(names[oid], content) for oid, kind, content in found if kind == "blob"]
        except GitError:
            return []

    def _listed(self, *options: str, feed: bytes = b"") -> list[bytes]:
        words = ("rev-list", "--ignore-missing", *options)
        try:
            output = run_git(
                self._root, *words, feed=feed, timeout=_SECONDS, variables=self._variables
            )
        except GitError as error:  # This is as far as git got.
            output = error.output
        return output.splitlines()


def _files_of_secrets(listed: list[bytes]) -> dict[str, str]:
    """Pick the ids and names from git's list. Private keys are left out: their text tells."""
    rows = (os.fsdecode(line).partition(" ") for line in listed)
    return {oid: name for oid, _, name in rows if masked_format(name) not in (None, "key")}
