"""The slash commands. The work is in `manage`, which is imported when one of them runs."""

import inspect

from letscode import Command, CommandRegistry, Context, LetscodeError
from letscode_memory.state import Memory

_MEMORY_USAGE = "[show|edit|delete ID, path, why, edit user|project]"


def register(registry: CommandRegistry) -> None:
    earlier = registry.get("memory")

    async def memory(args: str, ctx: Context) -> object:
        """List, show, edit or delete notes, or edit the instruction files"""
        if args.split() in (["edit", "user"], ["edit", "project"]):
            return await _delegate(earlier, args=args, ctx=ctx)
        return await _manage(args, ctx)

    registry.add("remember", _remember, usage="[-g] [type:] TEXT", while_running=True)
    registry.add("memories", _memories, while_running=True)
    registry.add("forget", _forget, usage="ID", while_running=True)
    registry.add("memory", memory, usage=_MEMORY_USAGE, complete=_completions, replace=True)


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


def _completions(ctx: Context) -> list[str]:
    return ["show", "edit", "delete", "path", "why", "edit user", "edit project"]


async def _delegate(command: Command | None, **offered: object) -> object:
    if command is None:
        raise LetscodeError("Editing instruction files needs the built-in instructions plugin.")
    wanted = inspect.signature(command.run).parameters
    result = command.run(**{name: value for name, value in offered.items() if name in wanted})
    return await result if inspect.isawaitable(result) else result
