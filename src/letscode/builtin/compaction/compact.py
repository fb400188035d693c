"""One compaction from start to end: measure, plan, summarise, record."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from letscode import (
    AssistantMessage,
    Compaction,
    Context,
    ContextOverflowError,
    CustomMessage,
    FileChanges,
    FileDetails,
    LetscodeError,
    Message,
    Request,
    ToolCall,
    ToolMessage,
    estimate_tokens,
    plural,
)
from letscode.builtin.compaction.entry import cut, remainder_of, view_of
from letscode.builtin.compaction.excerpts import excerpts
from letscode.builtin.compaction.pins import as_text, out_of_view
from letscode.builtin.compaction.plan import Plan, make_plan
from letscode.builtin.compaction.size import Density, ceiling, reported_size, size_of, threshold
from letscode.builtin.compaction.summary import summarise

_INSTRUCTION_TOKENS = 200


@dataclass
class _Measure:
    """How full the next request makes the window.

    `used` and `window` are the server's tokens; the rest are estimated ones.

    `capacity` is the window in estimated tokens. `overhead` is all that is not conversation.
    """

    request: Request
    window: int
    used: int
    capacity: int
    overhead: int
    conversation: int


async def compact_by_hand(ctx: Context, focus: str) -> None:
    if any(not isinstance(message, CustomMessage) for message in ctx.session.messages):
        await ctx.agent.ensure_model()
        measure = await _measure(ctx, refused=False)
        plan = await make_plan(ctx, measure.capacity - measure.overhead, by_hand=True)
        if plan.dropped:
            await _record(ctx, measure, plan, await _compaction(ctx, measure, plan, focus))
            return
    raise LetscodeError("There is nothing to compact yet.")


async def make_room(ctx: Context, overflow: ContextOverflowError | None) -> None:
    """Compact before a request that looks too large, or that the server refused as such."""
    refused = overflow is not None
    if overflow and not overflow.window and (model := ctx.agent.model):
        # The agent went by an estimate of the refused request; the server's count is nearer.
        model.context_window = max(model.context_window, (await reported_size(ctx) or 0) * 9 // 10)
    measure = await _measure(ctx, refused=refused)
    window = measure.window
    plan = await make_plan(ctx, measure.capacity - measure.overhead, by_hand=False)
    fixed = measure.overhead + plan.request_size
    if fixed > window:
        ctx.agent.give_up(_no_room(measure, plan))
        return
    # When most of the window cannot be freed, the usual threshold would be crossed on every turn.
    if measure.used <= max(threshold(ctx), fixed + min(window - fixed, ceiling(ctx)) * 7 // 10):
        return
    compaction = await _compaction(ctx, measure, plan, "")
    after = await size_of(_view(ctx, compaction.entry()), ctx)
    if after < measure.conversation or (plan.dropped and not refused):
        await _record(ctx, measure, plan, compaction)
    # Even if nothing was freed, the rest of the request may have shrunk with the window. The
    # agent stops if it has not.


async def _measure(ctx: Context, *, refused: bool) -> _Measure:
    request, window = await ctx.agent.next_request(), ctx.agent.window
    estimated = max(estimate_tokens(request), 1)
    density, reported = ctx.state(Density), await reported_size(ctx)
    if reported:
        density.learn(reported, estimated)
    used = max(int(estimated * density.value), reported or 0)
    capacity = int(window / density.value)
    if refused:
        used, capacity = max(used, window + 1), min(capacity, estimated)
    conversation = await size_of(_view(ctx), ctx)
    prompt = estimate_tokens(msgspec.structs.replace(request, messages=[]))
    return _Measure(
        request, window, used, capacity, max(estimated - conversation, prompt), conversation
    )


def _view(ctx: Context, *added: Message) -> list[Message]:
    branch = [*ctx.session.messages, *added]
    remainder = remainder_of(branch, ctx.session.entries)
    return view_of(branch, remainder) if remainder else branch


async def _compaction(ctx: Context, measure: _Measure, plan: Plan, focus: str) -> Compaction:
    if plan.dropped:
        await ctx.fire("before_compact")
        ctx.ui.notify("Compacting the conversation…")
    prefix: Request | None
    prefix, used = _cached_prefix(ctx, measure, plan)
    room = measure.window - used - _INSTRUCTION_TOKENS - estimate_tokens(focus)
    if room < plan.summary_size:
        prefix = None
    summary = await summarise(
        ctx, plan, capacity=measure.capacity, prefix=prefix, room=room, focus=focus
    )
    branch = ctx.session.messages
    return Compaction(
        summary=summary,
        collapsed_count=sum(not isinstance(m, CustomMessage) for m in plan.dropped),
        kept=len(branch) - plan.start,
        requests=[message.id for message in plan.requests],
        files=_changed_files(ctx, plan.summary_size),
        cuts=plan.cuts,
        pinned=await _pinned(ctx, plan, summary) if summary else [],
    )


def _cached_prefix(ctx: Context, measure: _Measure, plan: Plan) -> tuple[Request, int]:
    """Return the conversation to ask for a summary in, and its size in the server's tokens.

    The server has cached all but the last calls and their results. If those stay in view anyway,
    they are left out, so that the summary costs little and has room.
    """
    request = measure.request
    replies = [m for m in ctx.session.messages[plan.start :] if isinstance(m, AssistantMessage)]
    if not (replies and replies[-1].tool_calls):
        return request, measure.used
    places = [n for n, message in enumerate(request.messages) if message.role == "assistant"]
    prefix = msgspec.structs.replace(request, messages=request.messages[: max(places, default=0)])
    size = measure.used * estimate_tokens(prefix) // estimate_tokens(request)
    counted = replies[-1].usage.input_tokens if replies[-1].usage else 0
    return prefix, min(size, counted or size)


async def _pinned(ctx: Context, plan: Plan, summary: str) -> list[str]:
    """The texts that follow the summary, less any that a message in view holds anyway."""
    staying = [
        cut(message, plan.cuts[message.id]) if message.id in plan.cuts else message
        for message in [*plan.requests, *ctx.session.messages[plan.start :]]
    ]
    pins = out_of_view(plan.pins, staying)
    return list(map(as_text, [*pins, *await excerpts(ctx, summary, staying, plan.excerpt_size)]))


async def _record(ctx: Context, measure: _Measure, plan: Plan, compaction: Compaction) -> None:
    ctx.session.append(compaction.entry())
    before = measure.overhead + measure.conversation
    after = measure.overhead + await size_of(_view(ctx), ctx)
    done = [f"summarised {plural(compaction.collapsed_count, 'message')}"] if plan.dropped else []
    done += [f"cut {plural(len(plan.cuts), 'message')} to fit"] if plan.cuts else []
    what = " and ".join(done) or "shortened the summary"
    ctx.ui.notify(f"Compacted from about {before:,} to {after:,} tokens: {what}.")
    if any(message.id in plan.cuts for message in plan.requests):
        ctx.ui.notify("The model sees only part of what is attached to your message.", "warning")


def _no_room(measure: _Measure, plan: Plan) -> str:
    remedy = "Shorten the message"
    if measure.overhead > plan.request_size:
        remedy = "Use fewer tools, skills or instructions"
    return (
        f"The request does not fit the context window of {measure.window:,} tokens, and "
        f"compaction can free nothing more: your message takes about {plan.request_size:,} and "
        f"the system prompt and tools {measure.overhead:,}. {remedy}, choose a model with a "
        "larger window, or set context_window in config.toml if this size is wrong."
    )


def _changed_files(ctx: Context, budget: int) -> list[str]:
    """List as many of the changed files as fit `budget`, favouring the most recent."""
    newest_first = list(dict.fromkeys(reversed(list(_changes(ctx)))))
    for count, path in enumerate(newest_first):
        budget -= estimate_tokens(path + "\n")
        if budget < 0:
            return [*sorted(newest_first[:count]), f"and {len(newest_first) - count:,} more"]
    return sorted(newest_first)


def _changes(ctx: Context) -> Iterator[str]:
    calls: dict[str, ToolCall] = {}
    for message in ctx.session.messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.tool_calls}
        elif changes := FileChanges.of(message):
            # A checkpoint's record, which knows what commands changed too.
            yield from (file.path for file in changes.files if not file.ignored)
        elif isinstance(message, ToolMessage) and not message.is_error:
            call = calls.get(message.tool_call_id)
            writes = ctx.agent.effects_of(call).writes if call else ()
            file = FileDetails.of(message)
            if not writes and file and file.diff and file.path:
                writes = (file.path,)
            yield from writes
