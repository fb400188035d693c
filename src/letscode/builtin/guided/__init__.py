"""Guided mode: a model that is poor at calling tools is led through a job step by step."""

from letscode import CliRegistry, Context, Request, Responder, hookimpl
from letscode.builtin.guided import need
from letscode.builtin.guided.relay import Relay


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--guided", "Lead the model step by step, as is done for small ones.")
    registry.flag("--no-guided", "Let the model call tools itself, however small it is.")


@hookimpl
def letscode_responder(request: Request, ctx: Context) -> Responder | None:
    can_read = any(tool.name == "read" for tool in request.tools)  # It cannot under --no-tools.
    return (lambda turn: need.respond(ctx, turn)) if can_read else None


@hookimpl
def letscode_opening_request(request: Request, ctx: Context) -> Request | None:
    from letscode.builtin.guided.prompts import opening

    wanted = need.decision(request.model, ctx)
    is_guided = need.reported_weakness(request.model) if wanted is None else wanted
    return opening(request, ctx) if is_guided and letscode_responder(request, ctx) else None


@hookimpl
async def letscode_model_failed(ctx: Context) -> None:
    """Put back the files of a job that has failed, so that no wrong try stays in them."""
    if (changed := ctx.state(Relay).changed) and not await ctx.fire("take_back"):
        ctx.ui.notify(f"The failed job's changes stay in {', '.join(changed)}.", "warning")


@hookimpl
async def letscode_run_end(ctx: Context) -> None:
    ctx.state(Relay).changed.clear()
    await ctx.state(Relay).stop()
