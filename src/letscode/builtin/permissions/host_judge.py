"""The judge of a running command's connections to other machines."""

import re

from letscode import (
    Context,
    LetscodeError,
    PermissionAnswer,
    command_line,
    edit_user_config,
    spelled_out,
)
from letscode.builtin.permissions.denials import host_denial
from letscode.builtin.permissions.grants import is_granted, remember
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import rule_for_host
from letscode.core.env import HostRequest
from letscode.workspace.sandbox.registries import Registries

_EVERY_PROJECT = "a"
# The same host takes downloads and uploads, and TLS hides which is which.
_CHANGES_A_REGISTRY = re.compile(
    r"\b(p?npm|yarn|bun|cargo|uv|poetry|pdm|hatch|flit|twine|gem|lerna|changeset)\b[^;&|\n]*"
    r"\s(publish|unpublish|upload|push|yank|deprecate|dist-tag|owner|access|token|login)\b"
)
# A browser calls its maker's hosts by itself, and stands still while one connection is held.
_BROWSER = re.compile(r"\S*(chrom(e|ium)|firefox|msedge|headless.shell)|/proc/self/exe --type=")


class Hosts:
    """What a session knows of hosts besides its rules."""

    def __init__(self) -> None:
        self.registries: Registries | None = None
        self.refused: set[tuple[str, str]] = set()
        """Each host that the user refused, with the command, which is likely to try again."""


async def judge_host(request: HostRequest, ctx: Context) -> str | None:
    """Give the reason for refusing the connection, if there is one. The user may be asked."""
    policy, hosts, host = ctx.state(Policy), ctx.state(Hosts), request.host
    if denial := host_denial(policy.deny, host):
        return denial
    if policy.mode == "plan":
        return "nothing may be changed in plan mode"
    grant = f"fetch({host})"
    if is_granted(grant, ctx):
        return None
    publishes = bool(_CHANGES_A_REGISTRY.search(f"{request.program}\n{request.command}"))
    is_browser = bool(_BROWSER.match(request.program))
    if not rule_for_host(policy.ask, host):
        if policy.network or rule_for_host(policy.allow, host):
            return None
        hosts.registries = hosts.registries or Registries(ctx.settings.project_root)
        if not (publishes or is_browser) and await hosts.registries.include(host, request.program):
            return None
    remedy = f"--allow '{grant}' would permit it"
    if is_browser:
        return f"a browser's hosts are not asked about; {remedy}"
    if not ctx.ui.interactive:
        ctx.warn_once(f"Refused a connection to {host}, as there is nobody to ask; {remedy}.")
        return f"there is nobody to ask for the user's approval; {remedy}"
    async with policy.one_question:
        if is_granted(grant, ctx):
            return None
        if (host, request.command) not in hosts.refused and await _ask(request, grant, ctx):
            return None
        hosts.refused.add((host, request.command))
        return "the user said no"


async def _ask(request: HostRequest, grant: str, ctx: Context) -> bool:
    options = {
        PermissionAnswer.ONCE.value: "Yes, allow this host for this session",
        PermissionAnswer.PROJECT.value: "Always allow this host in this project",
        _EVERY_PROJECT: "Always allow this host in every project",
        PermissionAnswer.NO.value: "No",
    }
    text = spelled_out(f"Let this command connect to {request.host}?")
    command = spelled_out(command_line(ctx.agent.masks.apply(request.command), 2_000))
    answer = await ctx.ui.select(text, options, detail=command)
    if answer in (None, PermissionAnswer.NO):
        return False
    remember(grant, ctx, for_project=answer == PermissionAnswer.PROJECT)
    if answer == _EVERY_PROJECT:
        try:
            _allow_everywhere(grant)
        except (LetscodeError, OSError) as error:
            ctx.ui.notify(f"Allowed for this session only. {error}", "warning")
    return True


def _allow_everywhere(grant: str) -> None:
    with edit_user_config() as config:
        table = config.setdefault("permissions", {})
        rules = table.get("allow", [])
        table["allow"] = [*([rules] if isinstance(rules, str) else rules), grant]
