"""Judging the reading and writing of one file."""

import os
import re
from pathlib import Path

from letscode import Block, Context, holds_secrets
from letscode.builtin.permissions.places import holds_home
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import READING, WRITING, naming
from letscode.builtin.permissions.verdicts import PLANNING, Question, Verdict, denied

_PROTECTED = re.compile(r"(?:^|/)(\.git|\.letscode|\.claude(?=/(?:settings|hooks)))(?:/|$)")
_OUTSIDE = "is outside the project"


class FileJudge:
    def __init__(self, policy: Policy, ctx: Context, *, tool_allowed: bool) -> None:
        self._policy, self._ctx = policy, ctx
        self._root = ctx.settings.project_root
        self.tool_allowed = tool_allowed

    async def verdict(self, given: str, *, reads: bool, writes: bool) -> Verdict:
        mode = self._policy.mode
        words = (READING if reads else ()) + (WRITING if writes else ())
        if block := self.denial(given, words):
            return block
        if mode == "yolo":
            return None
        if writes and mode == "plan":
            return PLANNING
        written, path = self.names(given)
        if self.allows(path, WRITING if writes else READING):
            return None
        secret = reads and await holds_secrets(self._ctx.env, written, path)
        reason = self._write_concern(written, path) if writes else None
        reason = reason or ("may hold credentials" if secret else None)
        verb = "Read" if not writes else "Edit" if reads else "Write"
        subject = f"{verb} {self._shown(path)}"
        if reason:
            return Question(
                f"{subject}, which {reason}?",
                (f"{'edit' if writes else 'read'}({self._shown(path)})",),
                "this file",
                secret=secret,
                harmless=not writes,
                folder=self._folder_to_add(path) if reason == _OUTSIDE else None,
            )
        if writes and mode == "ask" and not self.tool_allowed:
            return Question(f"{subject}?", ("edit(**)",), "ordinary edits")
        return None

    def names(self, given: str) -> tuple[Path, Path]:
        """A path as it was written, and with symlinks resolved."""
        written = Path(os.path.normpath(self._ctx.cwd / os.path.expanduser(given)))
        return written, self._ctx.env.resolve(given.replace("\0", ""))

    def denial(self, given: str, words: tuple[str, ...]) -> Block | None:
        for rule in naming(self._policy.deny, *words):
            for path in self.names(given):
                roots = {self._root, self._root_of(path) or self._root}
                if any(rule.matches_path(path, root, anywhere=True) for root in roots):
                    return denied(rule)
        return None

    def allows(self, path: Path, words: tuple[str, ...]) -> bool:
        """A broad rule does not let `.git/` or `.letscode/` be written; it has to name them."""
        folder = self._protected(path) if words == WRITING else None
        return any(
            rule.matches_path(path, self._root, anywhere=False)
            and (not folder or folder in (rule.pattern or ""))
            for rule in naming(self._policy.allow, *words)
        )

    def _root_of(self, path: Path) -> Path | None:
        roots = (self._root, *self._ctx.settings.added_folders)
        return next((root for root in roots if path.is_relative_to(root)), None)

    def _protected(self, path: Path) -> str | None:
        root = self._root_of(path)
        parts = path.relative_to(root).parts if root else ()
        found = _PROTECTED.search("/".join(parts).lower())
        return found[1] if found else None

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def _write_concern(self, written: Path, path: Path) -> str | None:
        root = self._root_of(path)
        if root is None:
            return _OUTSIDE
        if folder := self._protected(path) or self._protected(written):
            return f"is in {folder}/"
        if holds_home(root) and not _is_own_document(path):
            return "is not among your own documents"
        return None

    def _folder_to_add(self, path: Path) -> Path | None:
        """The file's repository, or else its folder. Never a home or a folder of settings."""
        repositories = (folder for folder in path.parents if os.path.exists(folder / ".git"))
        for folder in (next(repositories, path.parent), path.parent):
            hidden = any(part.startswith(".") for part in folder.parts)
            if self._ctx.agent.local and not hidden and not holds_home(folder):
                return folder
        return None


def _is_own_document(path: Path) -> bool:
    home = Path.home().resolve()
    return path.is_relative_to(home) and not str(path.relative_to(home)).startswith(".")
