"""Standing instructions from AGENTS.md files, read again for every request."""

from letscode import CommandRegistry, Context, Prompt, Section, hookimpl
from letscode.builtin.instructions.sections import gather, within_budget


@hookimpl
async def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    if ctx.settings.no_context_files:
        return None
    return within_budget(gather(await ctx.fire("adopted"), ctx), ctx)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("init", _init, usage="[WISHES]")
    registry.add(
        "memory",
        _memory,
        usage="[edit user|project]",
        complete=lambda ctx: ["edit user", "edit project"],
        while_running=True,
    )
    registry.add("import", _import)


async def _init(args: str, ctx: Context) -> str | Prompt:
    """Have the model read the project and draft an AGENTS.md"""
    from letscode.builtin.instructions.init_command import draft

    return await draft(args, ctx)


async def _memory(args: str, ctx: Context) -> str:
    """Edit your own or the project's instruction file"""
    from letscode.builtin.instructions.memory_command import edit_instructions

    return await edit_instructions(args, ctx)


async def _import(ctx: Context) -> str:
    """Bring over other agents' instruction files"""
    from letscode.builtin.instructions.import_command import adopt

    unused = [f"  {line}" for found in await ctx.fire("adopted") for line in found.unused]
    heading = ["", "Found for other agents, and not used:"] if unused else []
    return "\n".join([await adopt(ctx), *heading, *unused])
