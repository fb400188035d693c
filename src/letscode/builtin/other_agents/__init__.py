"""Reads in place what was set up for Claude Code, Codex, Cursor, Copilot and opencode."""

import asyncio
import contextlib
import os
from pathlib import Path

import msgspec

from letscode import (
    Adopted,
    CliRegistry,
    Context,
    Finding,
    OtherConversation,
    UsageError,
    folder_key,
    hookimpl,
    main_checkout,
    user_folder,
    write_atomically,
)
from letscode.builtin.other_agents import places
from letscode.builtin.other_agents.instructions import more_instructions
from letscode.util.files import folders_up_to, read_unicode

_SIGNS = (
    *(".claude", ".codex", ".cursor", ".github", ".opencode", ".copilot", ".gemini"),
    *(".config/opencode", ".cursorrules", "GEMINI.md", "opencode.json", "opencode.jsonc"),
    *("AGENTS.override.md", "CLAUDE.md"),
)
_NAMED_AT_START = 8


class Config(msgspec.Struct):
    """The `[other_agents]` table."""

    enabled: bool = True


class _Found:
    adopted: Adopted | None = None


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--no-other-agents", "Ignore the files of other agents, such as Claude Code.")


@hookimpl
def letscode_register_providers(ctx: Context) -> None:
    """Read the files in the first hook of a start or a reload, so that later hooks can use them."""
    found = ctx.state(_Found)
    found.adopted = None
    if not _enabled(ctx):
        return
    found.adopted = Adopted(instructions=more_instructions)
    root = ctx.settings.config_root
    bases = {*folders_up_to(ctx.settings.cwd, root), root, main_checkout(root), Path.home()}
    signs = [f"{base}/{sign}" for base in bases for sign in _SIGNS]
    signs += map(str, (*places.user_folders(), places.MANAGED_FOLDER))
    if any(map(os.path.exists, signs)):
        from letscode.builtin.other_agents.folders import read_everything

        read_everything(found.adopted, ctx)


def _enabled(ctx: Context) -> bool:
    try:
        enabled = ctx.settings.table("other_agents", Config).enabled
    except UsageError as error:
        ctx.warn_once(str(error))
        enabled = True
    return enabled and not ctx.settings.flags.get("no_other_agents")


@hookimpl
def letscode_adopted(ctx: Context) -> Adopted | None:
    return ctx.state(_Found).adopted


@hookimpl
async def letscode_other_conversations(ctx: Context) -> list[OtherConversation] | None:
    if not _enabled(ctx):
        return None
    from letscode.builtin.other_agents.conversations.finder import conversations_of

    return await asyncio.to_thread(conversations_of, ctx.settings.config_root)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    adopted = ctx.state(_Found).adopted
    if not adopted or not adopted.unused or ctx.settings.flags.get("subcommand"):
        return
    project = folder_key(main_checkout(ctx.settings.config_root))
    record, told = user_folder() / "cache" / "unused" / project, []
    with contextlib.suppress(OSError):
        told = read_unicode(record).split("\n")
    if new := [line for line in adopted.unused if line not in told]:
        more = [f"and {len(new) - _NAMED_AT_START} more"] if new[_NAMED_AT_START:] else []
        heading = "Found for other agents, and not used (/import lists these again):"
        ctx.ui.notify("\n  ".join([heading, *new[:_NAMED_AT_START], *more]))
        with contextlib.suppress(OSError):  # It is then said again next time.
            write_atomically(record, "\n".join([*told, *new]), durable=False)


@hookimpl
def letscode_doctor(ctx: Context) -> list[Finding]:
    adopted = ctx.state(_Found).adopted
    lines = adopted.unused if adopted else []
    return [Finding("warn", "other agents", f"Not used: {line}") for line in lines]
