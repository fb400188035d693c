"""Deciding whether a call runs, is refused, or needs the user's word."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from letscode import Access, Block, Context, ToolCall, one_line
from letscode.builtin.permissions.credentials import holds_secrets, named_like_a_secret
from letscode.builtin.permissions.places import holds_home, make_caches
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import Rule

if TYPE_CHECKING:
    from letscode.builtin.permissions.script import Script

_PROTECTED = (".git", ".letscode")
_PRINTERS = {
    *("awk", "base64", "bat", "cat", "cut", "egrep", "grep", "head", "jq", "less", "more"),
    *("nl", "od", "rg", "sed", "sort", "strings", "tac", "tail", "xxd"),
}
_PLANNING = Block("Plan mode: nothing may be changed. Answer with a plan for the user to approve.")


class Question(NamedTuple):
    """An answer of "always" is stored as `grant`, and covers what `scope` says."""

    text: str
    grant: str
    scope: str
    secret: bool = False
    remedy: str = "--yolo or a rule in [permissions] allow"


Verdict = Block | Question | None


class Judge:
    def __init__(self, policy: Policy, ctx: Context) -> None:
        self._policy, self._ctx = policy, ctx
        self._mode, self._root = policy.mode, ctx.settings.project_root

    async def verdict(self, call: ToolCall, access: Access) -> Verdict:
        path, command = call.arguments.get("path"), call.arguments.get("command")
        if call.name in ("read", "edit", "write") and isinstance(path, str):
            return await self._file(call.name, path)
        if call.name == "bash" and isinstance(command, str):
            return await self._command(command, bool(call.arguments.get("unsandboxed")))
        return self._other(call, access)

    def _other(self, call: ToolCall, access: Access) -> Verdict:
        texts = [value for value in call.arguments.values() if isinstance(value, str)]
        for rule in _naming(self._policy.deny, call.name):
            if not rule.pattern or any(map(rule.matches_text, texts)):
                return _denied(rule)
        if access in ("read", "own") or self._mode == "yolo":
            return None
        if self._mode == "plan":
            return _PLANNING
        if self._mode == "auto" and access == "write":
            return None
        for rule in _naming(self._policy.allow, call.name):
            if not rule.pattern or (texts and all(map(rule.matches_text, texts))):
                return None
        return Question(f"Use the tool {call.name}?", call.name, "this tool")

    # Files

    def _names(self, given: str) -> tuple[Path, Path]:
        """A path as it was written, and with symlinks resolved."""
        written = Path(os.path.normpath(self._ctx.cwd / os.path.expanduser(given)))
        return written, self._ctx.env.resolve(given.replace("\0", ""))

    def _denial(self, given: str, *tools: str) -> Block | None:
        for rule in _naming(self._policy.deny, *tools):
            if any(rule.matches_path(p, self._root, anywhere=True) for p in self._names(given)):
                return _denied(rule)
        return None

    def _allows(self, path: Path, *tools: str) -> bool:
        """A broad rule does not reach into `.git/` or `.letscode/`; it has to name them."""
        folder = None if "read" in tools else self._protected(path)
        return any(
            rule.matches_path(path, self._root, anywhere=False)
            and (not folder or folder in (rule.pattern or ""))
            for rule in _naming(self._policy.allow, *tools)
        )

    def _protected(self, path: Path) -> str | None:
        parts = path.relative_to(self._root).parts if path.is_relative_to(self._root) else ()
        return next((part for part in map(str.lower, parts) if part in _PROTECTED), None)

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    async def _file(self, tool: str, given: str) -> Verdict:
        # A failed edit shows lines of the file, so an edit is also a read.
        reads, writes = tool != "write", tool != "read"
        if block := self._denial(given, *["read"] * reads, *["edit", "write"] * writes):
            return block
        if self._mode == "yolo":
            return None
        if writes and self._mode == "plan":
            return _PLANNING
        written, path = self._names(given)
        if self._allows(path, *(("edit", "write") if writes else ("read",))):
            return None
        secret = reads and await holds_secrets(self._ctx.env, written, path)
        reason = self._write_concern(written, path) if writes else None
        reason = reason or ("may hold credentials" if secret else None)
        subject = f"{tool.capitalize()} {self._shown(path)}"
        if reason:
            grant = f"{'edit' if writes else 'read'}({self._shown(path)})"
            return Question(f"{subject}, which {reason}?", grant, "this file", secret)
        if writes and self._mode == "ask":
            return Question(f"{subject}?", "edit(**)", "ordinary edits")
        return None

    def _write_concern(self, written: Path, path: Path) -> str | None:
        if not path.is_relative_to(self._root):
            return "is outside the project"
        if folder := self._protected(path) or self._protected(written):
            return f"is in {folder}/"
        if holds_home(self._root):
            home = Path.home().resolve()
            if not path.is_relative_to(home) or str(path.relative_to(home)).startswith("."):
                return "is not among your own documents"
        return None

    # Commands

    async def _command(self, command: str, unsandboxed: bool) -> Verdict:
        script = self._parsed(command)
        names = ("bash", "unsandboxed") if unsandboxed else ("bash",)
        deny = _naming(self._policy.deny, *names)
        if block := script and self._command_denial(script, deny):
            return block
        doubt = script is not None and _in_doubt(script, deny)
        if self._mode == "yolo":
            simpler = "This command cannot be checked against the user's deny rules. Spell it out."
            return Block(simpler) if doubt else None
        if unsandboxed and self._mode == "plan":
            return _PLANNING
        problem = self._sandbox_problem()
        ruled = deny or _naming(self._policy.allow, "bash", "unsandboxed")
        question = Question("Run this command?", f"{names[-1]}({command})", "this exact command")
        if doubt or (ruled and script and script.unclear):
            text = "Run this command, which cannot be checked against your rules?"
            question = question._replace(remedy="only a plainer command" if deny else "--yolo")
        elif secret := script and await self._secret_printed(script):
            text = f"Run this command, which reads likely credentials in {secret}?"
        elif problem or unsandboxed or self._mode == "ask":
            if script and self._mode != "plan" and self._command_allowed(script, names[-1]):
                return None
            text = question.text
        else:
            return None
        if unsandboxed or self._ctx.env.sandbox_problem():
            text = text.replace("command", "command outside the sandbox", 1)
        return question._replace(text=text)

    def _parsed(self, command: str) -> "Script | None":
        """None if nothing depends on what the command holds, which saves loading the parser."""
        rules = [*self._policy.deny, *self._policy.allow]
        words = re.split(r"""[\s;|&<>()'"`]+""", command)
        if not rules and not any(map(named_like_a_secret, words)):
            return None
        from letscode.builtin.permissions.script import Script

        return Script(command)

    def _sandbox_problem(self) -> str | None:
        problem = self._ctx.env.sandbox_problem()
        if not problem and self._mode != "plan":
            if holds_home(self._root):
                problem = f"the project, {self._root}, takes in your whole home folder"
            if not self._policy.caches_made:
                self._policy.caches_made = True
                make_caches()
        if problem:
            self._ctx.warn_once(f"Commands are asked about, as no sandbox protects you: {problem}.")
        return problem

    def _command_denial(self, script: "Script", deny: list[Rule]) -> Block | None:
        texts = [part.written for part in script.parts]
        for part in script.parts:
            texts += (" ".join(w.text for w in words) for words in (part.words, *part.readings()))
        for rule in deny:
            if not rule.pattern or any(map(rule.matches_text, texts)):
                return _denied(rule)
        blocks = [self._denial(name, "edit", "write") for name in script.paths(script.outputs)]
        blocks += (self._denial(name, "read") for name in self._printed(script))
        return next(filter(None, blocks), None)

    def _printed(self, script: "Script") -> list[str]:
        """The files that a command plainly shows. It can read others in any number of ways."""
        words = list(script.inputs)
        for reading in (reading for part in script.parts for reading in part.readings()):
            words += reading[1:] if reading[0].text in _PRINTERS else ()
        return [name for name in script.paths(words) if os.path.isfile(self._names(name)[1])]

    async def _secret_printed(self, script: "Script") -> str | None:
        for name in self._printed(script):
            written, path = self._names(name)
            if await holds_secrets(self._ctx.env, written, path) and not self._allows(path, "read"):
                return one_line(name, 100)
        return None

    def _command_allowed(self, script: "Script", name: str) -> bool:
        # Leave to run a command outside the sandbox is leave to run it inside, too.
        rules = _naming(self._policy.allow, name, "unsandboxed")
        if any(rule.pattern in (None, "*") for rule in rules):
            return True
        return (
            bool(script.parts)
            and all(any(rule.matches_text(part.written) for rule in rules) for part in script.parts)
            and all(word.certain for word in script.outputs)
            and all(
                self._allows(self._names(name)[1], "edit", "write")
                for name in script.paths(script.outputs)
            )
        )


def _naming(rules: list[Rule], *tools: str) -> list[Rule]:
    return [rule for rule in rules if rule.names(*tools)]


def _denied(rule: Rule) -> Block:
    return Block(f"Denied by the user's rule {rule}. Do not try to get around it.")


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
