"""The mode and rules in force, from flags and config."""

import asyncio
import os
import re
from pathlib import Path
from typing import get_args

from msgspec import Struct

from letscode import Adopted, Context, PermissionMode, Sandbox, Settings, UsageError
from letscode.builtin.permissions.places import writable_places
from letscode.builtin.permissions.rules import Rule, parse_rule

MODES: tuple[PermissionMode, ...] = get_args(PermissionMode)


class _PermissionsTable(Struct, forbid_unknown_fields=True):
    mode: str = "auto"
    allow: list[str] | str = []
    deny: list[str] | str = []


class _SandboxTable(Struct, forbid_unknown_fields=True):
    writable: list[str] | str = []
    network: bool = True


def parse_mode(word: str) -> PermissionMode:
    for mode in MODES:
        if word.strip().lower() == mode:
            return mode
    raise UsageError(f"{word!r} is not a permission mode. Choose from: {', '.join(MODES)}.")


def folder_named(name: str, ctx: Context) -> Path:
    folder = ctx.env.resolve(name)
    if ctx.agent.local and not os.path.isdir(folder):
        raise UsageError(f"{name} is not a folder. Give one that exists.")
    return folder


class Policy:
    """Until it is configured, it asks about everything."""

    def __init__(self) -> None:
        self.mode: PermissionMode = "ask"
        self.first_mode: PermissionMode = "ask"
        self.after_plan: PermissionMode = "ask"
        self.allow: list[Rule] = []
        self.deny: list[Rule] = []
        self.session_grants: set[str] = set()
        self.broken = self.caches_made = False
        self.one_question = asyncio.Lock()
        self._configured: PermissionMode | None = None
        self.network = True
        self._writable: tuple[Path, ...] = ()

    def configure(self, ctx: Context, adopted: list[Adopted]) -> None:
        """Read the settings. A mode chosen since launch stays, unless theirs has changed."""
        settings = ctx.settings
        problems = _guards_in_doubt(ctx)
        # Rules that were in force must not vanish because their file has since been broken.
        kept = self.deny if problems else []
        self.allow = _rules(settings, "allow", problems)
        self.deny = list(dict.fromkeys([*kept, *_rules(settings, "deny", problems)]))
        for found in adopted:
            self.allow += filter(None, map(parse_rule, found.allow))
            self.deny += (r for r in map(parse_rule, found.deny) if r and r not in self.deny)
        mode: PermissionMode = "auto"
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
        self._writable, self.network = writable_places(settings.project_root, extra), table.network
        for name in settings.flags.get("add_dir", ()):
            try:
                self.add_folder(folder_named(str(name), ctx), ctx)
            except UsageError as error:
                ctx.warn_once(f"--add-dir: {error}")
        if flag := settings.flags.get("permissions"):
            mode = parse_mode(flag)
        elif settings.flags.get("yolo"):
            mode = "yolo"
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
    def _usual(self) -> PermissionMode:
        if self._configured and self._configured != "plan":
            return self._configured
        return "ask" if self.broken else "auto"

    def switch(self, mode: PermissionMode, ctx: Context) -> None:
        if mode != "plan":
            self.after_plan = mode
        self.mode = ctx.agent.labels["permissions"] = mode
        writable = () if mode == "plan" else (*self._writable, *ctx.settings.added_folders)
        ctx.env.sandbox = None if mode == "yolo" else Sandbox(writable, self.network)

    def add_folder(self, folder: Path, ctx: Context) -> None:
        if folder not in ctx.settings.added_folders:
            ctx.settings.added_folders.append(folder)
        if self._configured:
            self.switch(self.mode, ctx)

    def cycle(self, ctx: Context) -> None:
        """A stray key must not turn the guards off, so yolo comes up only if it was asked for."""
        modes = MODES if self._configured == "yolo" else MODES[:-1]
        following = MODES.index(self.mode) + 1
        self.switch(modes[following] if following < len(modes) else modes[0], ctx)
        if self.mode == "plan":
            self.after_plan = self._usual


def _guards_in_doubt(ctx: Context) -> list[str]:
    """Why a guard that the user has set up may not be in force."""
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
    problems += (
        f"The plugin {plugin.name} would judge tool calls, but did not load."
        for plugin in ctx.agent.plugins
        if plugin.gate_missing
    )
    return problems


def _rules(settings: Settings, key: str, problems: list[str]) -> list[Rule]:
    """One by one, so that a mistake elsewhere in the table does not cost the good rules."""
    texts = settings.tables.get("permissions", {}).get(key, [])
    sources = {f"[permissions] {key}": texts, f"--{key}": settings.flags.get(key, [])}
    rules = []
    for source, given in sources.items():
        for text in given if isinstance(given, list) else [given]:
            if rule := parse_rule(str(text)):
                rules.append(rule)
            else:
                problems.append(f"{source}: {text!r} is not a rule like bash(git push*).")
    return rules
