"""The judge of a running command's changes to files that have an effect outside the sandbox."""

import re
from pathlib import Path

from letscode import Context, PermissionAnswer, command_line, shown_path, spelled_out
from letscode.builtin.permissions.grants import is_granted, remember
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import WRITING, naming

_NAMES_THE_PLACE = re.compile(r"\.(git|claude|letscode|husky)\b|hooks")


class GuardedFileJudge:
    """Judges one command. An answer holds for all its changes that are guarded for one reason."""

    def __init__(self, ctx: Context, command: str) -> None:
        self._ctx, self._command = ctx, command
        self._answers: dict[str, bool] = {}

    async def __call__(self, path: Path, concern: str) -> str | None:
        """Give the reason for refusing the change, if there is one. The user may be asked."""
        ctx, policy = self._ctx, self._ctx.state(Policy)
        root = ctx.settings.project_root
        for rule in naming(policy.deny, *WRITING):
            if rule.matches_path(path, root, widely=True):
                return f"denied by the user's rule {rule}"
        for rule in naming(policy.allow, *WRITING):
            is_meant = _NAMES_THE_PLACE.search(rule.pattern or "")
            if is_meant and rule.matches_path(path, root, widely=False):
                return None
        shown = shown_path(path, root)
        if is_granted(f"edit({shown})", ctx):
            return None
        if not ctx.ui.interactive:
            return f"{concern}, and there is nobody to ask; --allow 'edit({shown})' would permit it"
        if concern not in self._answers:
            async with policy.one_question:
                self._answers[concern] = await self._ask(shown, concern)
        return None if self._answers[concern] else f"{concern}, and the user said no"

    async def _ask(self, shown: str, concern: str) -> bool:
        ctx = self._ctx
        options = {
            PermissionAnswer.ONCE.value: "Yes, and the like, until this command ends",
            PermissionAnswer.SESSION.value: "Yes, and allow this file for this session",
            PermissionAnswer.PROJECT.value: "Yes, and always allow this file in this project",
            PermissionAnswer.NO.value: "No",
        }
        text = spelled_out(f"Let this command change {shown} ({concern})?")
        command = spelled_out(command_line(ctx.agent.masks.apply(self._command), 2_000))
        answer = await ctx.ui.select(text, options, detail=command)
        if answer in (PermissionAnswer.SESSION, PermissionAnswer.PROJECT):
            remember(f"edit({shown})", ctx, for_project=answer == PermissionAnswer.PROJECT)
        return answer not in (None, PermissionAnswer.NO)
