"""`letscode stats`, and the record of the requests whose replies no session holds."""

from letscode import (
    AssistantMessage,
    CliRegistry,
    Context,
    MessageEnd,
    Model,
    TurnEnd,
    Usage,
    UsageError,
    hookimpl,
)
from letscode.builtin.stats.side_requests import SideRequests


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("stats", stats)


def stats(ctx: Context, *, days: int | None = None, json: bool = False) -> None:
    """Show tokens, cost and cache hits by day, project and model."""
    from letscode.builtin.stats.report import as_json, as_tables
    from letscode.builtin.stats.totals import totals_of_all_sessions

    if days is not None and days < 1:
        raise UsageError(f"--days must be 1 or more, not {days}. Leave it out to count every day.")
    totals = totals_of_all_sessions(ctx, days)
    ctx.ui.show(as_json(totals) if json else as_tables(totals))


@hookimpl
def letscode_on_usage(model: Model, usage: Usage, ctx: Context) -> None:
    requests = ctx.state(SideRequests)
    requests.add(ctx.session.path, model.name, usage)
    if not ctx.agent.busy:
        requests.save()


@hookimpl
def letscode_on_event(event: MessageEnd | TurnEnd, ctx: Context) -> None:
    if isinstance(event, TurnEnd):
        ctx.state(SideRequests).save()
    elif isinstance(event.message, AssistantMessage):
        ctx.state(SideRequests).leave_out(event.message.usage)


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    ctx.state(SideRequests).save()


@hookimpl
def letscode_session_end(ctx: Context) -> None:
    ctx.state(SideRequests).save()
