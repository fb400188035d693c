"""The slash commands. The work is in `command_actions`, imported when one of them runs."""

from letscode import CommandRegistry, Context
from letscode_memory.state import Memory

_USAGE = (
    "[review, search TEXT, show|edit|delete|retire|restore ID, import, history on|off, tidy, why, "
    "path, edit user|project]"
)
_INSTRUCTION_FILES = ("edit user", "edit project")
_LOOKING = ("list", "search", "show", "why", "path", "replaced")
_CHANGING = (
    *("review", "accept", "refuse", "import", "history on", "history off"),
    *("edit", "delete", "retire", "restore", "tidy", "semantic", *_INSTRUCTION_FILES),
)


def register_commands(registry: CommandRegistry) -> None:
    """Add the commands. `/memory` takes over the built-in one, and passes on what was its own."""
    built_in = registry.get("memory")

    async def memory(args: str, ctx: Context) -> object:
        """Review, list, search or edit notes, or edit the instruction files"""
        if built_in and " ".join(args.split()) in _INSTRUCTION_FILES:
            return await built_in.run(args=args, ctx=ctx)
        return await _manage(args, ctx)

    registry.add("remember", _remember, usage="[-g] [type:] TEXT", while_running=True)
    registry.add("memories", _memories, while_running=True)
    registry.add("forget", _forget, usage="ID", while_running=True)
    registry.add(
        "memory",
        memory,
        usage=_USAGE,
        complete=lambda _: (*_LOOKING, *_CHANGING),
        replace=True,
        while_running=_only_looks,
    )


def _only_looks(args: str) -> bool:
    return not args.strip() or args.split()[0] in _LOOKING


async def _remember(args: str, ctx: Context) -> str:
    """Save a note for this project, or with -g for every project"""
    from letscode_memory.command_actions import remember

    return await remember(args, Memory.of(ctx))


async def _memories(ctx: Context) -> str:
    """List the notes"""
    return await _manage("", ctx)


async def _forget(args: str, ctx: Context) -> str:
    """Delete a note, by number or name"""
    return await _manage(f"delete {args}", ctx)


async def _manage(args: str, ctx: Context) -> str:
    from letscode_memory.command_actions import manage

    return await manage(args, Memory.of(ctx), _USAGE)
