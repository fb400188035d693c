"""The judge of a shell command."""

import contextlib
import re
from typing import NamedTuple

from letscode import Block, Context, one_line
from letscode.builtin.permissions.coverage import Coverage
from letscode.builtin.permissions.file_judge import FileJudge
from letscode.builtin.permissions.outside_command import OutsideCommand
from letscode.builtin.permissions.outside_needs import outside_needs
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.pushes import forcing_words, pushes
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
from letscode.workspace.sandbox.confinement import cannot_start_in
from letscode.workspace.shell.script import Script, Word, parse_script

_CANNOT_BE_CHECKED = "cannot be checked against your rules"
_UNWATCHED = Question(
    "Run commands in a weaker sandbox? They cannot write outside the project or read your keys. "
    "But they can reach any host or program, read or change what a rule denies, and change git's "
    "hooks, agents' settings and any file's mode.",
    ("commands in a weaker sandbox",),
    "all commands in it",
    remedy="--allow bash",
)


class _Concern(NamedTuple):
    reason: str
    remedy: str = YOLO_OR_A_RULE
    every_time: bool = False


class CommandJudge:
    def __init__(
        self, policy: Policy, ctx: Context, files: FileJudge, *, tool_allowed: bool
    ) -> None:
        self._policy, self._ctx, self._files = policy, ctx, files
        self._tool_allowed, self._coverage = tool_allowed, Coverage(ctx)

    async def verdict(self, command: str, unsandboxed: bool, *, insists: bool) -> Verdict:
        """Judge a command. `insists` means that the model itself wants all of it `unsandboxed`."""
        policy, script = self._policy, parse_script(command)
        word = "unsandboxed" if unsandboxed else "bash"
        if rule := await self._restricting(policy.deny, word, command, script):
            return denied(rule)
        may_be_denied = _in_doubt(script, naming(policy.deny, "bash", word))
        if policy.mode == "yolo":
            simpler = "This command cannot be checked against the user's deny rules. Spell it out."
            return Block(simpler) if may_be_denied else None
        if policy.mode == "plan" and (unsandboxed or pushes(script)):
            return PLANNING
        unprotected = bool(self._sandbox_problem()) or unsandboxed
        allowed = policy.mode != "plan" and self._allowed(script, word)
        outside = self._outside(command) if unsandboxed else None
        if outside and outside.is_approved and not (allowed or insists or outside.is_alone):
            return outside.alone_please()
        if outside and outside.is_needed and not self._allows_all(word):
            allowed = outside.is_approved and (allowed or outside.is_alone)
        concern: _Concern | None
        if may_be_denied:
            concern = _Concern(_CANNOT_BE_CHECKED, remedy="only a plainer command")
        else:
            concern = await self._concern(command, script, word)
        always_asks = unprotected or (policy.mode == "ask" and not self._tool_allowed)
        if not concern and (allowed or not always_asks):
            return None
        is_weak = not unsandboxed and self._is_only_unwatched()
        if is_weak and policy.mode == "auto" and not concern:
            return _UNWATCHED
        where = " outside the sandbox" if unsandboxed or self._ctx.env.sandbox_problem() else ""
        where = " in a weaker sandbox" if is_weak else where
        return _question(f"{word}({command})", where, concern, outside, insists=insists)

    def _outside(self, command: str) -> OutsideCommand:
        ctx = self._ctx
        needs = outside_needs(command, ctx.cwd) if ctx.agent.local else []
        return OutsideCommand(command, needs, self._policy, ctx, self._files)

    async def _concern(self, command: str, script: Script, word: str) -> _Concern | None:
        """Find what calls for a question even inside the sandbox."""
        policy = self._policy
        if unapproved := [w for w in forcing_words(script) if not self._may_force_by(w, script)]:
            does = "can drop" if any(w.certain for w in unapproved) else "may turn out to drop"
            remedy = "an --allow rule that spells out the forcing, or --yolo"
            reason = f"{does} commits from the remote, other people's too, with no way back"
            return _Concern(reason, remedy, every_time=True)
        if rule := await self._restricting(policy.ask, word, command, script):
            return _Concern(matched(rule), remedy=ONLY_YOLO)
        may_be_asked = _in_doubt(script, naming(policy.ask, "bash", word))
        if may_be_asked or (script.unclear and naming(policy.allow, "bash", "unsandboxed")):
            return _Concern(_CANNOT_BE_CHECKED, remedy=ONLY_YOLO)
        if secrets := [name for name in await self._printed(script) if await self._is_closed(name)]:
            names = ", ".join(one_line(name, 100) for name in secrets)
            return _Concern(f"reads likely credentials in {names}")
        return None

    def _may_force_by(self, word: Word, script: Script) -> bool:
        """Say whether a rule for the push spells out this word. A `*` is no leave to force."""
        rules = self._allow_rules("bash")
        explicit = [r for r in rules if word.text in re.split(r":?\*| ", r.pattern or "")]
        forcing = (part for part in script.parts if word in part.words)
        return bool(explicit) and all(self._coverage.matches(part, explicit) for part in forcing)

    def _sandbox_problem(self) -> str | None:
        """Say why the sandbox would not protect the user."""
        policy, problem = self._policy, self._ctx.env.sandbox_problem()
        is_weak = self._is_only_unwatched()
        confines = (is_weak or not problem) and policy.mode != "plan" and self._ctx.agent.local
        if confines and policy.too_wide:
            problem = f"the project, {policy.too_wide[-1]}, takes in your whole home folder"
        if is_weak:
            self._ctx.warn_once(f"The sandbox is weaker here, so you are asked: {problem}.")
        elif problem:
            self._ctx.warn_once(f"Commands are asked about, as no sandbox protects you: {problem}.")
        return problem

    def _is_only_unwatched(self) -> bool:
        """Say whether Landlock confines commands here, though no supervisor can watch them."""
        env = self._ctx.env
        if not (self._ctx.agent.local and env.sandbox and env.sandbox_problem()):
            return False
        return not (self._policy.too_wide or cannot_start_in(env.sandbox))

    async def _restricting(
        self, rules: list[Rule], word: str, command: str, script: Script
    ) -> Rule | None:
        """Find the first of these deny or ask rules that a part, or one of its files, matches."""
        if not rules:
            return None
        texts = script.spellings()
        for rule in naming(rules, "bash", word):
            matches = rule.matches_pipeline(command) or any(map(rule.matches_text, texts))
            if matches or not rule.pattern:
                return rule
        # The sandbox cannot ask about a file, and does not bind what runs outside it.
        files = {WRITING: script.paths(script.outputs), READING: await self._printed(script)}
        for effect, names in files.items():
            for name in names:
                if found := self._files.restricting(rules, self._files.names(name), effect):
                    return found
        return None

    async def _printed(self, script: Script) -> list[str]:
        """List the files that a command plainly shows. It can read others in any number of ways."""
        files = []
        for name in script.printed():
            with contextlib.suppress(OSError):
                info = await self._ctx.env.stat(self._files.names(name).real)
                if info and info.kind == "file":
                    files.append(name)
        return files

    async def _is_closed(self, name: str) -> bool:
        names = self._files.names(name)
        return await self._files.is_private(names) and not self._files.allows(names.real, READING)

    def _allow_rules(self, word: str) -> list[Rule]:
        # A command that may run outside the sandbox may run inside it too.
        return naming(self._policy.allow, word, "unsandboxed")

    def _allows_all(self, word: str) -> bool:
        return any(rule.pattern in (None, "*") for rule in self._allow_rules(word))

    def _allowed(self, script: Script, word: str) -> bool:
        if self._allows_all(word):
            return True
        rules = self._allow_rules(word)
        outputs = (self._files.names(name).real for name in script.paths(script.outputs))
        parts = [part for part in script.parts if not self._coverage.only_enters_the_project(part)]
        return (
            bool(rules and script.parts)
            and all(self._coverage.matches(part, rules) for part in parts)
            and all(output.certain for output in script.outputs)
            and all(self._files.allows(path, WRITING) for path in outputs)
        )


def _question(
    grant: str,
    where: str,
    concern: _Concern | None,
    outside: OutsideCommand | None,
    *,
    insists: bool,
) -> Question:
    """Word the question. An "always" covers this exact command, or the programs that must leave."""
    hooks = outside.hook_grants if outside else ()
    with_hooks = " with your hooks" if hooks else ""
    why = f", which {concern.reason}" if concern else ""
    question = Question(
        f"Run this command{where}{why}?{outside.explanation() if outside else ''}",
        (grant, *hooks),
        f"this exact command{with_hooks}",
    )
    if concern:
        return question._replace(remedy=concern.remedy, every_time=concern.every_time)
    if outside and outside.patterns and (outside.is_alone or not insists):
        grants = tuple(f"unsandboxed({pattern})" for pattern in outside.patterns)
        scope = " and ".join(outside.patterns) + with_hooks
        return question._replace(grants=grants + hooks, scope=scope)
    return question


def _in_doubt(script: Script, rules: list[Rule]) -> bool:
    """Say whether what is known only once it runs, such as `git $verb`, could match a rule."""
    if not rules:
        return False
    for words in script.readings():
        known = next((n for n, word in enumerate(words) if not word.certain), None)
        if known is not None:
            fixed = re.match(r"[\w./=-]*", words[known].text)
            start = " ".join([*(word.text for word in words[:known]), fixed[0] if fixed else ""])
            if any(rule.could_match(start) for rule in rules):
                return True
    return script.unclear
