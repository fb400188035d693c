"""A command that leaves the sandbox for the sake of a program in it, such as `git push`."""

import os
from functools import cached_property
from pathlib import Path

from letscode import Block, Context, command_line
from letscode.builtin.permissions.coverage import Coverage
from letscode.builtin.permissions.file_judge import FileJudge
from letscode.builtin.permissions.grants import is_granted
from letscode.builtin.permissions.outside_needs import (
    SIGNING_KEY,
    Need,
    hooks_of,
    hooks_run_by,
    outside_needs,
)
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import WRITING, Rule, naming
from letscode.util.text import some_of
from letscode.workspace.shell.script import parse_script

_NAMED_PARTS = 5


def must_leave(command: str, ctx: Context) -> bool:
    """Say whether a command plainly needs what the sandbox withholds.

    If nobody could let it out, signing is tried inside, where a CI job's key may be within reach.
    """
    if not ctx.agent.local:
        return False
    if _prints_a_private_file(command, ctx):
        return True
    needs = outside_needs(command, ctx.cwd)
    if {need.what for need in needs} == {SIGNING_KEY} and not ctx.ui.interactive:
        policy = ctx.state(Policy)
        files = FileJudge(policy, ctx, tool_allowed=False)
        return OutsideCommand(command, needs, policy, ctx, files).is_approved
    return bool(needs)


def _prints_a_private_file(command: str, ctx: Context) -> bool:
    paths = (ctx.cwd / name for name in parse_script(command).printed() if "\0" not in name)
    files = [Path(os.path.realpath(path)) for path in paths if os.path.isfile(path)]
    places = ctx.state(Policy).private_places(ctx.settings.project_root) if files else []
    return any(file.is_relative_to(place) for file in files for place in places)


class OutsideCommand:
    """Tells the programs that need to be outside from the rest, which would go along."""

    def __init__(
        self, command: str, needs: list[Need], policy: Policy, ctx: Context, files: FileJudge
    ) -> None:
        self._policy, self._ctx, self._files = policy, ctx, files
        self._script, self._coverage = parse_script(command), Coverage(ctx)
        self._needs = needs
        hooked = (need.name for need in needs if set(hooks_of(need.part)) & set(self._hooks))
        self.hook_grants = tuple(map(_hook_grant, dict.fromkeys(hooked)))
        """What an "always" stores besides, so that none which was given before covers hooks."""
        self._rest = self._carried_along() if self._needs else []
        self.is_needed, self.is_alone = bool(self._needs), not self._rest
        self.is_approved = self.is_needed and all(map(self._is_approved, self._needs))
        """Whether the user has already let each of those programs out."""
        patterns = [self._pattern(need) for need in self._needs]
        self.patterns = [*dict.fromkeys(filter(None, patterns))] if all(patterns) else []
        """What an "always" would cover. Empty if it can cover only this exact command."""

    @cached_property
    def _hooks(self) -> list[str]:
        return hooks_run_by(self._script.parts, self._ctx.cwd)

    def explanation(self) -> str:
        """Give the sentences that follow the question, each with a space before it."""
        text = "".join(dict.fromkeys(f" `{need.name}` needs {need.what}." for need in self._needs))
        if self._hooks:
            text += (
                f" Your git hooks ({', '.join(self._hooks)}) run outside too, "
                "and may run code that the model has changed."
            )
        return f"{text} The rest runs outside too: {self._named_rest()}." if self._rest else text

    def alone_please(self) -> Block:
        names = " and ".join(dict.fromkeys(f"`{need.name}`" for need in self._needs))
        return Block(
            f"Nothing was run. {names} may run outside the sandbox, but must not take this "
            f"along: {self._named_rest()}.",
            advice=f"Give {names} a call of its own.",
        )

    def _named_rest(self) -> str:
        return some_of([command_line(text, 60) for text in self._rest], _NAMED_PARTS, "; ")

    def _carried_along(self) -> list[str]:
        script, coverage = self._script, self._coverage
        needed = {id(need.part) for need in self._needs}
        rules = naming(self._policy.allow, "unsandboxed")
        others = {part.written: part for part in script.parts if id(part) not in needed}
        rest = [
            text
            for text, part in others.items()
            if not (coverage.is_harmless(part) or coverage.matches(part, rules))
        ]
        rest += (f"< {word.text}" for word in script.inputs)
        for word in script.outputs:
            paths = (self._files.names(name).real for name in script.paths([word]))
            if not (word.certain and all(self._files.allows(path, WRITING) for path in paths)):
                rest.append(f"> {word.text}")
        return [*rest, "what is known only when it runs"] if script.unclear else rest

    def _pattern(self, need: Need) -> str | None:
        pattern = f"{need.name} *"
        is_plain = " " in need.name and self._coverage.matches(need.part, [Rule("bash", pattern)])
        return pattern if is_plain and self._coverage.is_genuine(need.part) else None

    def _is_approved(self, need: Need) -> bool:
        """Say whether the user has let it out. A `bash` rule counts if it names the program."""
        if not self._coverage.is_genuine(need.part):
            return False
        if self._coverage.matches(need.part, naming(self._policy.allow, "unsandboxed")):
            return True
        grant = _hook_grant(need.name)
        if grant in self.hook_grants and not is_granted(grant, self._ctx):
            return False
        start = need.name if need.name.startswith("git ") else need.name.partition(" ")[0]
        rules = [r for r in naming(self._policy.allow, "bash") if str(r.pattern).startswith(start)]
        if self._coverage.matches(need.part, rules):
            return True
        pattern = self._pattern(need)
        return pattern is not None and is_granted(f"unsandboxed({pattern})", self._ctx)


def _hook_grant(name: str) -> str:
    return f"the hooks of {name}"
