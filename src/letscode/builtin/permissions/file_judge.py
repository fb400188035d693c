"""The judge of a read or a write of one file."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from letscode import Context, holds_secrets, shown_path
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import READING, WRITING, Rule, naming
from letscode.builtin.permissions.verdicts import (
    ONLY_YOLO,
    PLANNING,
    YOLO_OR_A_RULE,
    Question,
    Verdict,
    denied,
    matched,
)
from letscode.util.files import holds_home
from letscode.util.globs import folded
from letscode.workspace.files.credentials import masked_format, private_places
from letscode.workspace.git_hooks import moved_hooks

_PROTECTED = re.compile(r"(?:^|/)(\.git|\.letscode|\.claude(?=/(?:settings|hooks)))(?:/|$)")
_OUTSIDE = "is outside the project"


class Names(NamedTuple):
    """A file's absolute path as it was written, and with its symlinks resolved."""

    written: Path
    real: Path


class FileJudge:
    def __init__(self, policy: Policy, ctx: Context, *, tool_allowed: bool) -> None:
        self._policy, self._ctx, self._tool_allowed = policy, ctx, tool_allowed
        self._root = ctx.settings.project_root

    async def verdict(self, given: str, *, reads: bool, writes: bool) -> Verdict:
        policy, names = self._policy, self.names(given)
        words = (READING if reads else ()) + (WRITING if writes else ())
        if rule := self.restricting(policy.deny, names, words):
            return denied(rule)
        if policy.mode == "yolo":
            return None
        if writes and policy.mode == "plan":
            return PLANNING
        asking = self.restricting(policy.ask, names, words)
        if not asking and self.allows(names.real, WRITING if writes else READING):
            return None
        secret = reads and await self.is_private(names)
        reason = self._write_concern(*names) if writes else None
        reason = reason or ("may hold credentials" if secret else None)
        reason = reason or (matched(asking) if asking else None)
        verb = "Read" if not writes else "Edit" if reads else "Write"
        if reason:
            shown = shown_path(names.real, self._root)
            return Question(
                f"{verb} {shown}, which {reason}?",
                (f"{'edit' if writes else 'read'}({shown})",),
                "this file",
                secret=secret,
                harmless=not writes,
                remedy=ONLY_YOLO if asking else YOLO_OR_A_RULE,
                folder=self._folder_to_add(names.real) if reason == _OUTSIDE else None,
            )
        if writes and policy.mode == "ask" and not self._tool_allowed:
            shown = shown_path(names.real, self._root)
            return Question(f"{verb} {shown}?", ("edit(**)",), "ordinary edits")
        return None

    async def is_private(self, names: Names) -> bool:
        """Say whether the file is likely to hold credentials that no mask would hide."""
        if not await holds_secrets(self._ctx.env, *dict.fromkeys(names)):
            return False
        masks = self._ctx.agent.masks
        masks.look(paths=names)
        is_masked = any(masked_format(str(name)) for name in names) and masks.covers(names.real)
        return not is_masked or any(map(names.real.is_relative_to, private_places()))

    def names(self, given: str) -> Names:
        written = os.path.normpath(os.path.join(self._ctx.cwd, os.path.expanduser(given)))
        real = self._ctx.env.resolve(given.replace("\0", ""))
        return Names(real if written == str(real) else Path(written), real)

    def restricting(self, rules: list[Rule], names: Names, words: tuple[str, ...]) -> Rule | None:
        """Find the first of these deny or ask rules that the file matches by either name."""
        if not (rules := naming(rules, *words)):
            return None
        places = {(path, root) for path in names for root in (self._root, self._root_of(path))}
        for rule in rules:
            if any(root and rule.matches_path(path, root, widely=True) for path, root in places):
                return rule
        return None

    def allows(self, path: Path, words: tuple[str, ...]) -> bool:
        """Say whether a rule allows it. To write in `.git/` or `.letscode/`, it must name them."""
        folder = self._protected(path) if words == WRITING else None
        return any(
            rule.matches_path(path, self._root, widely=False)
            and (not folder or folder in (rule.pattern or ""))
            for rule in naming(self._policy.allow, *words)
        )

    def _root_of(self, path: Path) -> Path | None:
        roots = (self._root, *self._ctx.settings.added_folders)
        return next((root for root in roots if path.parts[: len(root.parts)] == root.parts), None)

    def _protected(self, path: Path) -> str | None:
        root = self._root_of(path)
        parts = path.parts[len(root.parts) :] if root else ()
        found = _PROTECTED.search(folded("/".join(parts)))
        return found[1] if found else None

    def _write_concern(self, written: Path, path: Path) -> str | None:
        root = self._root_of(path)
        if root is None:
            return _OUTSIDE
        if folder := self._protected(path) or self._protected(written):
            return f"is in {folder}/"
        if not {written, path}.isdisjoint(moved_hooks(root)):
            return "is a hook that git runs outside the sandbox"
        if root in self._policy.too_wide and not _is_own_document(path):
            return "is not among your own documents"
        return None

    def _folder_to_add(self, path: Path) -> Path | None:
        """Pick the file's repository, or else its folder. Never a home or a folder of settings."""
        repositories = (folder for folder in path.parents if os.path.exists(folder / ".git"))
        for folder in (next(repositories, path.parent), path.parent):
            hidden = any(part.startswith(".") for part in folder.parts)
            if self._ctx.agent.local and not hidden and not holds_home(folder):
                return folder
        return None


def _is_own_document(path: Path) -> bool:
    home = Path.home().resolve()
    return path.is_relative_to(home) and not str(path.relative_to(home)).startswith(".")
