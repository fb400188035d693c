"""What `/permissions` shows."""

import os

from letscode import Context, one_line
from letscode.builtin.permissions.grants import project_grants
from letscode.builtin.permissions.policy import MODES, Policy

_MEANINGS = {
    "auto": "edits in the project and sandboxed commands run unasked",
    "ask": "every change and command is shown first",
    "plan": "nothing is written until you approve a plan",
    "yolo": "no questions and no sandbox",
}
_NETWORK = {True: "on", False: "off", None: "on for your registries and allowed hosts"}


def headline(policy: Policy) -> str:
    return f"Permissions: {policy.mode} ({_MEANINGS[policy.mode]})"


def status(policy: Policy, ctx: Context) -> str:
    saved = project_grants(ctx)
    lists = {
        "Deny": list(map(str, policy.deny)),
        "Ask": list(map(str, policy.ask)),
        "Allow": list(map(str, policy.allow)),
        "Always in this project": saved,
        "Always in this session": sorted(policy.session_grants.difference(saved)),
    }
    lines = [headline(policy), *_sandbox(policy, ctx)]
    for title, items in lists.items():
        lines += [f"{title}:", *(f"  {one_line(item, 200)}" for item in items)] if items else []
    return "\n".join([*lines, f"Switch with /permissions {'|'.join(MODES)}, or Shift+Tab."])


def _sandbox(policy: Policy, ctx: Context) -> list[str]:
    sandbox = ctx.env.sandbox
    if sandbox is None:
        return []
    if problem := ctx.env.sandbox_problem():
        return [f"No full sandbox, so commands are asked about: {problem}."]
    network = f"Sandbox: network {_NETWORK[policy.network if sandbox.writable else False]}"
    if not sandbox.writable:
        return [f"{network}, read-only."]
    lines = [f"{network}. Commands can write to:"]
    lines += (f"  {path}" for path in sandbox.writable if os.path.isdir(path))
    if policy.too_wide:
        lines.append("That takes in your whole home folder, so commands are asked about.")
    return lines
