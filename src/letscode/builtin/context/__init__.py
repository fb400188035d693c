"""`/context`: what fills the window, and what last broke the provider's cached prefix."""

from letscode.builtin.context.prefix import Watch
from letscode.core.context import Context
from letscode.core.hookspecs import hookimpl
from letscode.core.model import Request
from letscode.core.registry import CommandRegistry


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("context", _context)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    ctx.state(Watch).open(ctx.session)


@hookimpl(trylast=True)
def letscode_on_request(request: Request, ctx: Context) -> None:
    ctx.state(Watch).see(request)


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    ctx.state(Watch).save()


async def _context(ctx: Context) -> str:
    """Show what fills the context window"""
    from letscode.builtin.context.picture import draw

    return await draw(ctx)
