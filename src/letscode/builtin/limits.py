"""Bounds on one run: --max-turns and --max-cost."""

from letscode import (
    AgentStart,
    CliRegistry,
    Context,
    ContextOverflowError,
    Event,
    RunResult,
    UsageError,
    hookimpl,
)


class _Tally:
    """The requests made for one prompt, woken runs included, and what was spent before it."""

    prompt_id = ""
    requests = 0
    cost_before = 0.0
    out_of_turns = False


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--max-turns", "Stop a run after this many requests to the model.", type=int)
    registry.flag("--max-cost", "Stop a run once it has cost this many US dollars.", type=float)


@hookimpl
def letscode_on_event(event: Event, ctx: Context) -> None:
    tally = ctx.state(_Tally)
    if isinstance(event, AgentStart) and tally.prompt_id != event.messages[0].id:
        tally.prompt_id, tally.requests = event.messages[0].id, 0
        tally.cost_before = ctx.agent.usage.cost_usd or 0.0


@hookimpl
def letscode_before_request(overflow: ContextOverflowError | None, ctx: Context) -> None:
    if overflow is None:
        tally = ctx.state(_Tally)
        if reason := _misuse(ctx) or _reason_to_stop(tally, ctx):
            ctx.agent.abort(reason)
        tally.requests += 1


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    tally = ctx.state(_Tally)
    run.out_of_turns, tally.out_of_turns = tally.out_of_turns, False
    if problem := _misuse(ctx):
        run.fail(problem, UsageError.exit_code)


def _misuse(ctx: Context) -> str | None:
    for name in ("max_turns", "max_cost"):
        if (limit := ctx.settings.flags.get(name)) is not None and not limit > 0:
            return f"--{name.replace('_', '-')} must be more than 0, not {limit}."
    return None


def _reason_to_stop(tally: _Tally, ctx: Context) -> str | None:
    max_turns = ctx.settings.flags.get("max_turns")
    max_cost = ctx.settings.flags.get("max_cost")
    go_on = "Raise it, or go on with `letscode -c`."
    if max_turns is not None and tally.requests >= max_turns:
        tally.out_of_turns = True
        return f"Stopped at the limit of --max-turns {max_turns}. {go_on}"
    if max_cost is None or tally.requests == 0:
        return None
    if (total := ctx.agent.usage.cost_usd) is None:
        unknown = "--max-cost cannot be kept: this model's price is unknown"
        if max_turns is None:
            return f"{unknown}. Give it in ~/.letscode/catalog.toml, or add --max-turns."
        ctx.warn_once(f"{unknown}. Only --max-turns bounds this run.")
    elif (spent := total - tally.cost_before) >= max_cost:
        return (
            f"Stopped at the limit of --max-cost {max_cost:g}, having spent ${spent:.4g}. {go_on}"
        )
    return None
