"""The judge of a call: from what it will do, it runs, is refused, or is put to the user."""

from urllib.parse import urlsplit

from letscode import Access, Block, Context, Effects, ToolCall
from letscode.builtin.permissions.command_judge import CommandJudge
from letscode.builtin.permissions.file_judge import FileJudge
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import EFFECT_WORDS, Rule, naming, rule_for_host
from letscode.builtin.permissions.verdicts import (
    ONLY_YOLO,
    PLANNING,
    Question,
    Verdict,
    denied,
    matched,
)


class Judge:
    def __init__(self, call: ToolCall, policy: Policy, ctx: Context) -> None:
        self._call, self._policy, self._ctx = call, policy, ctx
        self._texts = [value for value in call.arguments.values() if isinstance(value, str)]

    async def verdicts(self, effects: Effects, access: Access | None) -> list[Verdict]:
        """Judge each thing that the call does. `access` is None once the call is running."""
        allowed = self._tool_allowed(effects)
        files = FileJudge(self._policy, self._ctx, tool_allowed=allowed)
        verdicts = [self._tool(effects, access)] if access else []
        for path in effects.paths:
            reads, writes = path in effects.reads, path in effects.writes
            verdicts.append(await files.verdict(path, reads=reads, writes=writes))
        if effects.command is not None:
            commands = CommandJudge(self._policy, self._ctx, files, tool_allowed=allowed)
            insists = bool(self._call.arguments.get("unsandboxed"))
            verdicts.append(
                await commands.verdict(effects.command, effects.unsandboxed, insists=insists)
            )
        if effects.address is not None:
            verdicts.append(self._address(effects.address, led_there=access is None))
        return verdicts

    def _rule_names(self, effects: Effects) -> list[str]:
        """List what a rule calls this tool. A word such as `edit` means an effect, not a tool."""
        name = self._call.name
        return [] if effects.declared and name in EFFECT_WORDS else [name]

    def _tool_allowed(self, effects: Effects) -> bool:
        return any(
            not rule.pattern or (self._texts and all(map(rule.matches_text, self._texts)))
            for rule in naming(self._policy.allow, *self._rule_names(effects))
        )

    def _restricting(self, rules: list[Rule], effects: Effects) -> Rule | None:
        for rule in naming(rules, *self._rule_names(effects)):
            if not rule.pattern or any(map(rule.matches_text, self._texts)):
                return rule
        return None

    def _tool(self, effects: Effects, access: Access) -> Verdict:
        name, mode = self._call.name, self._policy.mode
        if rule := self._restricting(self._policy.deny, effects):
            return denied(rule)
        if mode == "yolo":
            return None
        says_what_it_changes = bool(effects.writes) or effects.command is not None
        runs_unasked = access in ("read", "own") or (
            access == "write" and (says_what_it_changes or mode == "auto")
        )
        if mode == "plan" and not runs_unasked:
            return PLANNING
        if rule := self._restricting(self._policy.ask, effects):
            text = f"Use the tool {name}, which {matched(rule)}?"
            return Question(text, (name,), "this tool", remedy=ONLY_YOLO)
        if runs_unasked or self._tool_allowed(effects):
            return None
        return Question(f"Use the tool {name}?", (name,), "this tool")

    def _address(self, address: str, *, led_there: bool) -> Verdict:
        """Judge a fetch. `led_there` means that a redirect or a look-up chose it, not the model."""
        try:
            host = (urlsplit(address).hostname or "").rstrip(".")
        except ValueError:
            host = ""
        if not host:
            return Block(f"{address} is not an address with a host.")
        if rule := rule_for_host(self._policy.deny, host):
            return denied(rule)
        if self._policy.network is False:
            return Block("The user has turned the network off, with [sandbox] network = false.")
        if self._policy.mode == "yolo":
            return None
        question = Question("", (f"fetch({host})",), "this host", harmless=True)
        if rule := rule_for_host(self._policy.ask, host):
            text = f"Fetch from {host}, which {matched(rule)}?"
            return question._replace(text=text, remedy=ONLY_YOLO)
        rules, private = self._policy.allow, _is_private(host)
        if private and led_there:  # "Any host" is not meant to open the user's own network.
            rules = [rule for rule in rules if rule.pattern not in (None, "*")]
        if rule_for_host(rules, host):
            return None
        text = f"Fetch from {host}{', a private address' if private else ''}?"
        return question._replace(text=text)


def _is_private(host: str) -> bool:
    import ipaddress

    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return host == "localhost"
