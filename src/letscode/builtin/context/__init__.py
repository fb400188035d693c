"""`/context`: what fills the window, and what last broke the provider's cached prefix."""

from letscode import CommandRegistry, Context, Request, hookimpl
from letscode.builtin.context.prefix import PrefixWatch


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("context", _context, while_running=True)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    ctx.state(PrefixWatch).open(ctx.session)


@hookimpl
def letscode_on_request(request: Request, ctx: Context) -> None:
    ctx.state(PrefixWatch).see(request)


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    ctx.state(PrefixWatch).save()


async def _context(ctx: Context) -> str:
    """Show what fills the context window"""
    from letscode.builtin.context.picture import draw

    return await draw(ctx)
