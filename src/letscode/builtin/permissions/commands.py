"""Judging a shell command."""

import contextlib
import re
from typing import TYPE_CHECKING

from letscode import Block, Context, holds_secrets, named_like_a_secret, one_line
from letscode.builtin.permissions.files import FileJudge
from letscode.builtin.permissions.places import holds_home, make_caches
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import READING, WRITING, Rule, naming
from letscode.builtin.permissions.verdicts import PLANNING, Question, Verdict, denied

if TYPE_CHECKING:
    from letscode.builtin.permissions.script import Script

_PRINTERS = {
    *("awk", "base64", "bat", "cat", "cut", "egrep", "grep", "head", "jq", "less", "more"),
    *("nl", "od", "rg", "sed", "sort", "strings", "tac", "tail", "xxd"),
}
_MAY_TOUCH_HISTORY = re.compile(r"\b(rm|rmdir|shred|find|push|reflog|gc|prune|stash|filter-\w+)\b")


class CommandJudge:
    def __init__(self, policy: Policy, ctx: Context, files: FileJudge) -> None:
        self._policy, self._ctx, self._files = policy, ctx, files

    async def verdict(self, command: str, unsandboxed: bool) -> Verdict:
        mode, script = self._policy.mode, self._parsed(command)
        word = "unsandboxed" if unsandboxed else "bash"
        deny = naming(self._policy.deny, "bash", word)
        if piped := next((rule for rule in deny if rule.matches_pipeline(command)), None):
            return denied(piped)
        if script and (block := await self._denial(script, deny)):
            return block
        doubt = script is not None and _in_doubt(script, deny)
        if mode == "yolo":
            simpler = "This command cannot be checked against the user's deny rules. Spell it out."
            return Block(simpler) if doubt else None
        if unsandboxed and mode == "plan":
            return PLANNING
        unprotected = bool(self._sandbox_problem()) or unsandboxed
        has_rules = deny or naming(self._policy.allow, "bash", "unsandboxed")
        allowed = mode != "plan" and script is not None and self._allowed(script, word)
        question = Question("Run this command?", (f"{word}({command})",), "this exact command")
        if doubt or (has_rules and script and script.unclear):
            text = "Run this command, which cannot be checked against your rules?"
            question = question._replace(remedy="only a plainer command" if deny else "--yolo")
        elif script and (secret := await self._secret_printed(script)):
            text = f"Run this command, which reads likely credentials in {secret}?"
        elif script and not allowed and (loss := self._history_lost(script)):
            text = f"Run this command, which {loss}, with no way back?"
        elif allowed:
            return None
        elif unprotected or (mode == "ask" and not self._files.tool_allowed):
            text = question.text
        else:
            return None
        if unsandboxed or self._ctx.env.sandbox_problem():
            text = text.replace("command", "command outside the sandbox", 1)
        return question._replace(text=text)

    def _parsed(self, command: str) -> "Script | None":
        """None if nothing depends on what the command holds, which saves loading the parser."""
        has_rules = self._policy.deny or self._policy.allow
        names_a_secret = any(map(named_like_a_secret, re.split(r"""[\s;|&<>()'"`]+""", command)))
        if not (has_rules or names_a_secret or _MAY_TOUCH_HISTORY.search(command)):
            return None
        from letscode.builtin.permissions.script import Script

        return Script(command)

    def _history_lost(self, script: "Script") -> str | None:
        from letscode.builtin.permissions.history import history_lost

        if self._policy.mode == "plan":
            return None
        return history_lost(script, self._ctx.cwd, self._ctx.settings.project_root)

    def _sandbox_problem(self) -> str | None:
        problem, settings = self._ctx.env.sandbox_problem(), self._ctx.settings
        if not problem and self._policy.mode != "plan" and self._ctx.agent.local:
            for root in filter(holds_home, (settings.project_root, *settings.added_folders)):
                problem = f"the project, {root}, takes in your whole home folder"
            if not self._policy.caches_made:
                self._policy.caches_made = True
                make_caches(settings.project_root)
        if problem:
            self._ctx.warn_once(f"Commands are asked about, as no sandbox protects you: {problem}.")
        return problem

    async def _denial(self, script: "Script", deny: list[Rule]) -> Block | None:
        texts = [part.written for part in script.parts]
        for part in script.parts:
            texts += (" ".join(w.text for w in words) for words in (part.words, *part.readings()))
        for rule in deny:
            if not rule.pattern or any(map(rule.matches_text, texts)):
                return denied(rule)
        blocks = [self._files.denial(name, WRITING) for name in script.paths(script.outputs)]
        blocks += [self._files.denial(name, READING) for name in await self._printed(script)]
        return next(filter(None, blocks), None)

    async def _printed(self, script: "Script") -> list[str]:
        """The files that a command plainly shows. It can read others in any number of ways."""
        words = list(script.inputs)
        for reading in (reading for part in script.parts for reading in part.readings()):
            words += reading[1:] if reading[0].text in _PRINTERS else ()
        files = []
        for name in script.paths(words):
            with contextlib.suppress(OSError):
                info = await self._ctx.env.stat(self._files.names(name)[1])
                if info and info.kind == "file":
                    files.append(name)
        return files

    async def _secret_printed(self, script: "Script") -> str | None:
        for name in await self._printed(script):
            written, path = self._files.names(name)
            secret = await holds_secrets(self._ctx.env, written, path)
            if secret and not self._files.allows(path, READING):
                return one_line(name, 100)
        return None

    def _allowed(self, script: "Script", word: str) -> bool:
        # Leave to run a command outside the sandbox is leave to run it inside, too.
        rules = naming(self._policy.allow, word, "unsandboxed")
        if any(rule.pattern in (None, "*") for rule in rules):
            return True
        outputs = (self._files.names(name)[1] for name in script.paths(script.outputs))
        return (
            bool(script.parts)
            and all(any(rule.matches_text(part.written) for rule in rules) for part in script.parts)
            and all(output.certain for output in script.outputs)
            and all(self._files.allows(path, WRITING) for path in outputs)
        )


def _in_doubt(script: "Script", deny: list[Rule]) -> bool:
    """Whether what is known only once it runs, such as `git $verb`, could match a rule."""
    for words in (words for part in script.parts for words in part.readings()):
        known = next((n for n, word in enumerate(words) if not word.certain), None)
        if known is not None:
            fixed = re.match(r"[\w./=-]*", words[known].text)
            start = " ".join([*(word.text for word in words[:known]), fixed[0] if fixed else ""])
            if any(rule.could_match(start) for rule in deny):
                return True
    return bool(deny) and script.unclear
