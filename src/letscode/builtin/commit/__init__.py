"""`/commit`: the agent's own changes, under a message in the repository's style."""

from letscode import CommandRegistry, Context, CustomMessage, LLMMessage, hookimpl
from letscode.builtin.commit.record import Committed


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("commit", commit, usage="[--yes] [WISHES]")


async def commit(args: str, ctx: Context) -> None:
    """Commit this conversation's changes, and leave yours out"""
    from letscode.builtin.commit.command import commit_own_changes

    first, _, rest = args.strip().partition(" ")
    confirmed = first == "--yes"
    await commit_own_changes(rest if confirmed else args, ctx, confirmed=confirmed)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    found = Committed.of(message)
    return LLMMessage.user(f"[I committed your changes: {found.head}]") if found else None
