"""The slash commands. The work is in `manage`, which is imported when one of them runs."""

from letscode import CommandRegistry, Context
from letscode_memory.state import Memory

USAGE = "[show|edit|delete ID, path, why, edit user|project]"
_INSTRUCTION_FILES = ("edit user", "edit project")
_ACTIONS = ("show", "edit", "delete", "path", "why", *_INSTRUCTION_FILES)


def register(registry: CommandRegistry) -> None:
    built_in = registry.get("memory")

    async def memory(args: str, ctx: Context) -> object:
        """List, show, edit or delete notes, or edit the instruction files"""
        if built_in and " ".join(args.split()) in _INSTRUCTION_FILES:
            return await built_in.run(args=args, ctx=ctx)
        return await _manage(args, ctx)

    registry.add("remember", _remember, usage="[-g] [type:] TEXT", while_running=True)
    registry.add("memories", _memories, while_running=True)
    registry.add("forget", _forget, usage="ID", while_running=True)
    registry.add("memory", memory, usage=USAGE, complete=lambda _: _ACTIONS, replace=True)


def _remember(args: str, ctx: Context) -> str:
    """Save a note for this project, or with -g for every project"""
    from letscode_memory.manage import remember

    return remember(args, Memory.of(ctx))


async def _memories(ctx: Context) -> str:
    """List the notes"""
    return await _manage("", ctx)


async def _forget(args: str, ctx: Context) -> str:
    """Delete a note, by number or name"""
    return await _manage(f"delete {args}", ctx)


async def _manage(args: str, ctx: Context) -> str:
    from letscode_memory.manage import manage

    return await manage(args, Memory.of(ctx))
