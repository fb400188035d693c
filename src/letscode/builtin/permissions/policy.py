"""The mode and rules in force, from flags and config."""

import asyncio
import functools
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import get_args

from msgspec import Struct

from letscode import Adopted, Context, Limits, PermissionMode, Sandbox, Settings, UsageError
from letscode.builtin.permissions.denials import denials
from letscode.builtin.permissions.places import git_folder, settings_places, writable_places
from letscode.builtin.permissions.rules import Rule, naming, parse_rule
from letscode.core.env import HostRequest
from letscode.workspace.local import LocalEnv
from letscode.workspace.sandbox.guarded_places import too_wide

MODES: tuple[PermissionMode, ...] = get_args(PermissionMode)
ChangeJudge = Callable[[Path, str], Awaitable[str | None]]


class _PermissionsTable(Struct, forbid_unknown_fields=True):
    mode: str = "auto"
    allow: list[str] | str = []
    deny: list[str] | str = []


class _SandboxTable(Struct, forbid_unknown_fields=True):
    writable: list[str] | str = []
    network: bool | None = None


def parse_mode(word: str) -> PermissionMode:
    for mode in MODES:
        if word.strip().lower() == mode:
            return mode
    raise UsageError(f"{word!r} is not a permission mode. Choose from: {', '.join(MODES)}.")


async def folder_named(name: str, ctx: Context) -> Path:
    folder = ctx.env.resolve(name)
    if not (found := await ctx.env.stat(folder)) or found.kind != "folder":
        raise UsageError(f"{name} is not a folder. Give one that exists.")
    return folder


class Policy:
    """A session's mode, rules and sandbox. Until it is configured, it asks about everything."""

    def __init__(self) -> None:
        self.mode: PermissionMode = "ask"
        self.first_mode: PermissionMode = "ask"
        self.after_plan: PermissionMode = "ask"
        self.allow: list[Rule] = []
        self.ask: list[Rule] = []
        self.deny: list[Rule] = []
        self.session_grants: set[str] = set()
        self.network: bool | None = None
        """Whether commands reach every host or none. With None, each host is judged."""
        self.judge_host: Callable[[HostRequest], Awaitable[str | None]] | None = None
        self.judge_changes: Callable[[str], ChangeJudge] | None = None
        self.must_leave: Callable[[str], bool] | None = None
        self.too_wide: list[Path] = []
        """The project's folders that take in the user's whole home."""
        self.broken = False
        """Whether a guard that the user has set up may not be in force."""
        self.one_question = asyncio.Lock()
        self._configured: PermissionMode | None = None
        self._writable: tuple[Path, ...] = ()

    async def configure(self, ctx: Context, adopted: list[Adopted]) -> None:
        """Read the settings. A mode that the user switched to stays, unless they set a new one."""
        problems = _guards_in_doubt(ctx)
        self._read_rules(ctx.settings, adopted, problems)
        mode = _mode_in(ctx.settings, adopted, problems)
        await self._read_sandbox(ctx, problems)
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

    def _read_rules(self, settings: Settings, adopted: list[Adopted], problems: list[str]) -> None:
        # Rules that were in force must not vanish because their file has since been broken.
        deny = list(self.deny) if problems else []
        self.allow, self.ask = _rules(settings, "allow", problems), []
        deny += _rules(settings, "deny", problems)
        for found in adopted:
            self.allow += filter(None, map(parse_rule, found.allow))
            self.ask += filter(None, map(parse_rule, found.ask))
            deny += filter(None, map(parse_rule, found.deny))
        self.deny = list(dict.fromkeys(deny))

    async def _read_sandbox(self, ctx: Context, problems: list[str]) -> None:
        settings = ctx.settings
        try:
            table = settings.table("sandbox", _SandboxTable)
        except UsageError as error:
            problems.append(str(error))
            table = _SandboxTable()
        extra = [table.writable] if isinstance(table.writable, str) else table.writable
        self._writable, self.network = writable_places(settings.project_root, extra), table.network
        for name in settings.flags.get("add_dir", ()):
            try:
                self.add_folder(await folder_named(str(name), ctx), ctx)
            except (UsageError, OSError) as error:
                ctx.warn_once(f"--add-dir: {error}")

    @property
    def _usual(self) -> PermissionMode:
        if self._configured and self._configured != "plan":
            return self._configured
        return "ask" if self.broken else "auto"

    def switch(self, mode: PermissionMode, ctx: Context) -> None:
        if mode != "plan":
            self.after_plan = mode
        self.mode = ctx.agent.permission_mode = ctx.agent.labels["permissions"] = mode
        self.too_wide = too_wide(ctx.settings)
        denied = denials(self.deny, (ctx.settings.project_root, *ctx.settings.added_folders))
        ctx.env.sandbox = None if mode == "yolo" else self._sandbox(ctx.settings, denied)
        if isinstance(ctx.agent.env, LocalEnv):
            ctx.agent.env.denied = denied

    def _sandbox(self, settings: Settings, denied: Limits) -> Sandbox:
        roots = (settings.project_root, *settings.added_folders)
        writable = (*self._writable, *settings.added_folders)
        judges_hosts = not self.network or naming([*self.deny, *self.ask], "fetch")
        limits = Limits(
            projects=(*roots, *git_folder(settings.project_root)),
            settings=settings_places((*roots, settings.config_root), writable),
            private=functools.partial(self.private_places, settings.project_root),
            unreadable=denied.unreadable,
            unwritable=denied.unwritable,
            judge_host=self.judge_host if judges_hosts else None,
            judge_changes=self.judge_changes,
            must_leave=self.must_leave,
        )
        return Sandbox(() if self.mode == "plan" else writable, self.network is not False, limits)

    def private_places(self, root: Path) -> list[Path]:
        """List the private places, but for those that an allow rule names."""
        from letscode.workspace.files.credentials import private_places

        rules = [rule for rule in naming(self.allow, "read") if not _is_sweeping(rule)]
        return [
            place
            for place in private_places()
            if not any(rule.matches_path(place, root, widely=False) for rule in rules)
        ]

    def add_folder(self, folder: Path, ctx: Context) -> None:
        if folder not in ctx.settings.added_folders:
            ctx.settings.added_folders.append(folder)
        if self._configured:
            self.switch(self.mode, ctx)

    def cycle(self, ctx: Context) -> None:
        """Switch to the next mode.

        A stray key must not turn the guards off, so yolo comes up only if it was asked for.
        """
        modes = MODES if self._configured == "yolo" else MODES[:-1]
        following = MODES.index(self.mode) + 1
        self.switch(modes[following] if following < len(modes) else modes[0], ctx)
        if self.mode == "plan":
            self.after_plan = self._usual


def _is_sweeping(rule: Rule) -> bool:
    """Say whether it is like `read(~/**)`, which was not written with the user's keys in mind."""
    return not (rule.pattern or "").strip("~/*")


def _mode_in(settings: Settings, adopted: list[Adopted], problems: list[str]) -> PermissionMode:
    mode: PermissionMode = "auto"
    try:
        # The mode first, so that plan mode outlives a mistake elsewhere in the table.
        mode = parse_mode(str(settings.tables.get("permissions", {}).get("mode", mode)))
        settings.table("permissions", _PermissionsTable)
    except UsageError as error:
        problems.append(str(error))
    if any(found.plans_first for found in adopted):
        mode = "plan"
    if flag := settings.flags.get("permissions"):
        return parse_mode(flag)
    return "yolo" if settings.flags.get("yolo") else mode


def _guards_in_doubt(ctx: Context) -> list[str]:
    """List why a guard that the user has set up may not be in force."""
    settings = ctx.settings
    broken = settings.unreadable_about("permissions") + settings.unreadable_about("sandbox")
    problems = [
        f"{path} cannot be read, and may set permissions or the sandbox."
        for path in dict.fromkeys(broken)
    ]
    problems += (
        f"[{name}] in config.toml is not used: write [permissions] or [sandbox]."
        for name in settings.tables.keys() - {"permissions", "sandbox"}
        if re.fullmatch("permis+ions?|perms|sand_?box(es|ing)?", name, re.IGNORECASE)
    )
    problems += (
        f"The plugin {plugin.name} would judge tool calls or run them elsewhere, but did not load."
        for plugin in ctx.agent.plugins
        if plugin.gate_missing
    )
    return problems


def _rules(settings: Settings, key: str, problems: list[str]) -> list[Rule]:
    """Read the rules one by one, so that a mistake in the table does not cost the good ones."""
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
