"""The mode and rules in force, from flags and config."""

import asyncio
import re
from typing import Literal, get_args

from msgspec import Struct

from letscode import Context, Sandbox, Settings, UsageError
from letscode.builtin.permissions.places import writable_places
from letscode.builtin.permissions.rules import Rule, parse_rule

Mode = Literal["auto", "ask", "plan", "yolo"]
MODES: tuple[Mode, ...] = get_args(Mode)


class _PermissionsTable(Struct, forbid_unknown_fields=True):
    mode: str = "auto"
    allow: list[str] | str = []
    deny: list[str] | str = []


class _SandboxTable(Struct, forbid_unknown_fields=True):
    writable: list[str] | str = []
    network: bool = True


def parse_mode(word: str) -> Mode:
    for mode in MODES:
        if word.strip().lower() == mode:
            return mode
    raise UsageError(f"{word!r} is not a permission mode. Choose from: {', '.join(MODES)}.")


class Policy:
    """Until it is configured, it asks about everything."""

    def __init__(self) -> None:
        self.mode: Mode = "ask"
        self.first_mode: Mode = "ask"
        self.after_plan: Mode = "ask"
        self.allow: list[Rule] = []
        self.deny: list[Rule] = []
        self.session_grants: set[str] = set()
        self.broken = self.caches_made = False
        self.one_question = asyncio.Lock()
        self._configured: Mode | None = None
        self._sandbox = Sandbox(())

    def configure(self, ctx: Context) -> None:
        """Read the settings. A mode chosen since launch stays, unless theirs has changed."""
        settings = ctx.settings
        problems = [
            f"{path} cannot be read, and may set permissions or the sandbox."
            for path, text in settings.unreadable.items()
            if not text or re.search("permissions|sandbox", text, re.IGNORECASE)
        ]
        problems += (
            f"[{name}] in config.toml is not used: write [permissions] or [sandbox]."
            for name in settings.tables.keys() - {"permissions", "sandbox"}
            if re.fullmatch("permis+ions?|perms|sand_?box(es|ing)?", name, re.IGNORECASE)
        )
        # Rules that were in force must not vanish because their file has since been broken.
        kept = self.deny if problems else []
        self.allow = _rules(settings, "allow", problems)
        self.deny = list(dict.fromkeys([*kept, *_rules(settings, "deny", problems)]))
        mode: Mode = "auto"
        try:
            mode = parse_mode(settings.table("permissions", _PermissionsTable).mode)
        except UsageError as error:
            problems.append(str(error))
        try:
            table = settings.table("sandbox", _SandboxTable)
        except UsageError as error:
            problems.append(str(error))
            table = _SandboxTable()
        extra = [table.writable] if isinstance(table.writable, str) else table.writable
        self._sandbox = Sandbox(writable_places(settings.project_root, extra), table.network)
        if flag := settings.flags.get("permissions") or (settings.flags.get("yolo") and "yolo"):
            mode = parse_mode(flag)
        self.broken = bool(problems)
        if problems:
            mode = "plan" if "plan" in (mode, self.mode) else "ask"
            ctx.warn_once(f"{' '.join(problems)} Using permission mode {mode}.")
        if self._configured is None:
            self.first_mode = mode
        if mode != self._configured:
            self.mode = self._configured = mode
            self.after_plan = self._usual
        self.switch(self.mode, ctx)

    @property
    def _usual(self) -> Mode:
        if self._configured and self._configured != "plan":
            return self._configured
        return "ask" if self.broken else "auto"

    def switch(self, mode: Mode, ctx: Context) -> None:
        if mode != "plan":
            self.after_plan = mode
        self.mode = ctx.agent.labels["permissions"] = mode
        sandboxes = {"yolo": None, "plan": Sandbox((), self._sandbox.network)}
        ctx.env.sandbox = sandboxes.get(mode, self._sandbox)

    def cycle(self, ctx: Context) -> None:
        """A stray key must not turn the guards off, so yolo comes up only if it was asked for."""
        modes = MODES if self._configured == "yolo" else MODES[:-1]
        following = MODES.index(self.mode) + 1
        self.switch(modes[following] if following < len(modes) else modes[0], ctx)
        if self.mode == "plan":
            self.after_plan = self._usual


def _rules(settings: Settings, key: str, problems: list[str]) -> list[Rule]:
    """One by one, so that a mistake elsewhere in the table does not cost the good rules."""
    texts = settings.tables.get("permissions", {}).get(key, [])
    rules = []
    for text in texts if isinstance(texts, list) else [texts]:
        if rule := parse_rule(str(text)):
            rules.append(rule)
        else:
            problems.append(f"[permissions] {key}: {text!r} is not a rule like bash(git push*).")
    return rules
