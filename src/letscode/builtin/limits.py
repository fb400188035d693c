"""Bounds on one run: --max-turns, --max-cost and --max-time."""

import asyncio
import functools
import re
import time

from letscode import (
    AgentStart,
    CliRegistry,
    Context,
    ContextOverflowError,
    CustomMessage,
    LLMMessage,
    Model,
    Record,
    ReplyMeta,
    RunResult,
    TurnEnd,
    Usage,
    UsageError,
    hookimpl,
    move_to_background,
    plural,
)
from letscode.core.records import Goal

_WARN_AT = 0.8
"""The share of a limit at which the model is told what is left."""
_STOP_WAITING_AT = 0.9
"""The share of the time at which a command becomes a job, if it holds up that warning."""
_DURATION = r"(?:([\d.]+) ?h)? ?(?:([\d.]+) ?m(?:in)?)? ?(?:([\d.]+) ?s?)?"
_GO_ON = "Raise it, or go on with `letscode -c`."


class _LimitNear(Record):
    """The model is told that the run will soon be stopped. `left` is such as "3 requests"."""

    kind = "limit_near"
    left: str


class _Tally:
    """What has been used for one prompt, woken runs included."""

    def __init__(self) -> None:
        self.timers: list[asyncio.TimerHandle] = []
        self.began = time.monotonic()
        self.out_of_turns = False
        self.reset("", 0)

    def reset(self, prompt_id: str, cost_before: float) -> None:
        self.prompt_id, self.cost_before = prompt_id, cost_before
        self.requests, self.earlier_seconds = 0, 0.0
        self.warned: set[str] = set()
        self.unpriced = False

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.began


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    for name, about, kind in (
        ("--max-turns", "Stop a run after this many requests to the model.", int),
        ("--max-cost", "Stop a run once it has cost this many US dollars.", float),
    ):
        registry.flag(name, about, type=kind, check=functools.partial(_require_positive, name))
    about = "Stop a run after this long: seconds, or 20m or 1h30m."
    registry.flag("--max-time", about, type=str, check=_require_duration)


def _require_positive(flag: str, limit: float) -> None:
    if not limit > 0:
        raise UsageError(f"{flag} must be more than 0, not {limit}.")


def _require_duration(given: object) -> None:
    if not _seconds(given):
        raise UsageError(f"--max-time must be more than 0, as in 90, 20m or 1h30m, not {given}.")


@hookimpl
def letscode_on_event(event: AgentStart | TurnEnd, ctx: Context) -> None:
    if isinstance(event, AgentStart):
        tally = ctx.state(_Tally)
        if tally.prompt_id != event.messages[0].id:
            tally.reset(event.messages[0].id, ctx.agent.usage.cost_usd or 0.0)
        tally.began = time.monotonic()
        if max_time := _max_time(ctx):
            _set_timers(max_time, tally, ctx)
    elif not (event.message.usage or ReplyMeta.of(event.message).aborted) and ctx.agent.model:
        # The server may report no usage at all, or guided mode took this step without a request.
        letscode_on_usage(ctx.agent.model, ctx.agent.usage, ctx)


@hookimpl
def letscode_on_usage(model: Model, usage: Usage, ctx: Context) -> None:
    # A server that runs the model itself, as Ollama does, sends no bill.
    ctx.state(_Tally).unpriced |= usage.cost_usd is None and not model.facts.server


def _set_timers(max_time: float, tally: _Tally, ctx: Context) -> None:
    def stop_waiting() -> None:
        if "time" not in tally.warned:
            move_to_background(ctx.agent.env)

    later = asyncio.get_running_loop().call_later
    tally.timers = [
        later(max_time * _STOP_WAITING_AT - tally.seconds, stop_waiting),
        later(max_time - tally.seconds, ctx.agent.abort, _out_of_time(ctx)),
    ]


@hookimpl
def letscode_before_request(overflow: ContextOverflowError | None, ctx: Context) -> None:
    if overflow is None:
        tally = ctx.state(_Tally)
        if reason := _reason_to_stop(tally, ctx):
            ctx.agent.abort(reason)
        else:
            _warn(tally, ctx)
        tally.requests += 1


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    tally = ctx.state(_Tally)
    tally.earlier_seconds = tally.seconds
    run.out_of_turns, tally.out_of_turns = tally.out_of_turns, False
    while tally.timers:
        tally.timers.pop().cancel()


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if (near := _LimitNear.of(message)) is None:
        return None
    return LLMMessage.user(
        f"[This run will be stopped after about {near.left} more. Finish what matters most, leave "
        "the files in working order, and say what is done and what is not.]"
    )


def _max_time(ctx: Context) -> float:
    return _seconds(ctx.settings.flags.get("max_time"))


def _seconds(given: object) -> float:
    """Read a value of --max-time. It gives 0 for None, and for one that cannot be read."""
    found = re.fullmatch(_DURATION, str(given).strip().lower())
    try:
        hours, minutes, seconds = map(float, found.groups("0") if found else ())
    except ValueError:
        return 0
    return hours * 3600 + minutes * 60 + seconds


def _out_of_time(ctx: Context) -> str:
    return f"Stopped at the limit of --max-time {ctx.settings.flags['max_time']}. {_GO_ON}"


def _reason_to_stop(tally: _Tally, ctx: Context) -> str | None:
    max_turns = ctx.settings.flags.get("max_turns")
    max_cost = ctx.settings.flags.get("max_cost")
    if max_turns is not None and tally.requests >= max_turns:
        tally.out_of_turns = True
        return f"Stopped at the limit of --max-turns {max_turns}. {_GO_ON}"
    if (max_time := _max_time(ctx)) and tally.seconds >= max_time:
        return _out_of_time(ctx)
    if max_cost is None:
        return None
    if tally.unpriced:
        return (
            "--max-cost cannot be kept: a model's price is unknown. "
            "Give it in ~/.letscode/catalog.toml, or use --max-turns instead."
        )
    if (spent := (ctx.agent.usage.cost_usd or 0.0) - tally.cost_before) >= max_cost:
        return (
            f"Stopped at the limit of --max-cost {max_cost:g}, having spent ${spent:.4g}. {_GO_ON}"
        )
    return None


def _warn(tally: _Tally, ctx: Context) -> None:
    for name, left in _nearly_used(tally, ctx).items():
        if name not in tally.warned:
            tally.warned.add(name)
            ctx.session.append(_LimitNear(left).entry())


def _nearly_used(tally: _Tally, ctx: Context) -> dict[str, str]:
    """Say what is left of each limit that is near. Without a goal, only time is worth a warning."""
    near = {}
    if (max_time := _max_time(ctx)) and tally.seconds >= max_time * _WARN_AT:
        near["time"] = plural(round(max_time - tally.seconds), "second")
    max_turns, max_cost = map(ctx.settings.flags.get, ("max_turns", "max_cost"))
    if not ((max_turns or max_cost) and Goal.in_force(ctx.session.messages)):
        return near
    if max_turns and tally.requests >= int(max_turns * _WARN_AT):
        near["turns"] = plural(max_turns - tally.requests, "request")
    spent = (ctx.agent.usage.cost_usd or 0.0) - tally.cost_before
    if max_cost and spent >= max_cost * _WARN_AT:
        near["cost"] = plural(max(int((max_cost / spent - 1) * tally.requests), 1), "request")
    return near
