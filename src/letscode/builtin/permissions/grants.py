"""Answers of "always". Those for a project are kept where its commands cannot write.

A project on another machine has none, since its path does not tell one machine from the next.
"""

import os
from pathlib import Path

import msgspec

from letscode import Context, describe_error, to_json, write_atomically
from letscode.builtin.permissions.policy import Policy
from letscode.util.files import read_unicode
from letscode.workspace.checkouts import answers_file


class _Saved(msgspec.Struct):
    project: str
    always: list[str]


def _path(ctx: Context) -> Path:
    return answers_file("permissions", ctx.settings.project_root)


def project_grants(ctx: Context) -> list[str]:
    if not ctx.agent.local:
        return []
    try:
        return msgspec.json.decode(read_unicode(_path(ctx)), type=_Saved).always
    except FileNotFoundError:
        return []
    except (OSError, msgspec.DecodeError) as error:
        ctx.warn_once(f'Ignoring the "always" answers in {_path(ctx)}: {describe_error(error)}')
        return []


def is_granted(grant: str, ctx: Context) -> bool:
    return grant in ctx.state(Policy).session_grants or grant in project_grants(ctx)


def remember(grant: str, ctx: Context, *, for_project: bool) -> None:
    ctx.state(Policy).session_grants.add(grant)
    if for_project and ctx.agent.local:
        saved = _Saved(str(ctx.settings.project_root), [*project_grants(ctx), grant])
        try:
            write_atomically(_path(ctx), msgspec.json.format(to_json(saved)) + b"\n")
        except OSError as error:
            ctx.ui.notify(f"Allowed for this session only. {describe_error(error)}", "warning")


def forget(ctx: Context) -> None:
    ctx.state(Policy).session_grants.clear()
    while ctx.agent.local and os.path.exists(path := _path(ctx)):
        path.unlink(missing_ok=True)
