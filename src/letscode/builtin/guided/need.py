"""Whether to guide a model. The user's setting decides, and without one the evidence does."""

import re

import msgspec

from letscode import (
    AssistantMessage,
    Context,
    Denial,
    Model,
    ProviderError,
    ReplyMeta,
    Retry,
    ToolMessage,
    Turn,
    UsageError,
)
from letscode.builtin.guided.relay import Relay

SMALL_PARAMETERS = 3.5e9
LARGE_PARAMETERS = 20e9
FAILED_TURNS = 3
_LOOKUP_SECONDS = 5
_NAMED_LIKE_OPEN_WEIGHTS = r"(?i)\d[bm]\b|:|gguf"


class _GuidedSettings(msgspec.Struct):
    enabled: bool | None = None


async def respond(ctx: Context, turn: Turn) -> AssistantMessage:
    model = turn.request.model
    if not (wanted := decision(model, ctx)):
        ctx.agent.labels.pop("guided", None)
        if wanted is False:
            return await turn.send(turn.request, turn.report)
        outcome = await _try_native_calls(turn, ctx)
        if isinstance(outcome, AssistantMessage):
            return outcome
        model.facts.guided = True
        ctx.ui.notify(f"Guided mode is on, because {outcome}. --no-guided turns it off.")
    ctx.agent.labels["guided"] = "guided"
    from letscode.builtin.guided.work import work

    return await ctx.state(Relay).advance(turn, ctx, work)


def decision(model: Model, ctx: Context) -> bool | None:
    """Go by the flags, then by what is known of the model, and then by the config."""
    on, off = ctx.settings.flags.get("guided"), ctx.settings.flags.get("no_guided")
    if on and off:
        raise UsageError("--guided and --no-guided contradict each other. Give one of them.")
    if on or off:
        return bool(on)
    known = model.facts.guided
    return ctx.settings.table("guided", _GuidedSettings).enabled if known is None else known


async def _try_native_calls(turn: Turn, ctx: Context) -> AssistantMessage | str:
    """Give the model's own reply, or the reason to guide it instead."""
    model, facts = turn.request.model, turn.request.model.facts
    is_self_hosted = facts.server or model.base_url.startswith("http://")
    if is_self_hosted and re.search(_NAMED_LIKE_OPEN_WEIGHTS, model.id):
        await facts.wait(_LOOKUP_SECONDS)  # A wasted request can cost a minute there.
    if reason := reported_weakness(model):
        return reason
    failures = _failed_turns(model, ctx)
    if failures and failures >= FAILED_TURNS - bool(facts.server):
        return f"{model.name} keeps making calls that cannot be used"
    try:
        reply = await turn.send(turn.request, turn.report)
    except ProviderError:
        if facts.tools is not False:
            raise
        return f"the server refuses tools for {model.name}"
    if reason := reported_weakness(model):  # No model waits for the facts, so they can come late.
        await turn.report(Retry(2, 2, 0, "The server has described the model."))
        return reason
    is_own = facts.server or (is_self_hosted and not facts.rates)  # A price shows a gateway.
    if is_own and failures is not None and "```" in reply.text and not reply.tool_calls:
        from letscode.builtin.guided.plan import was_to_change_a_file

        if ctx.agent.permission_mode != "plan" and await was_to_change_a_file(turn, ctx):
            await turn.report(Retry(2, 2, 0, "The model made no call."))
            return f"{model.name} printed code and did not save it"
    return reply


def reported_weakness(model: Model) -> str | None:
    if model.facts.tools is False:
        return f"the server says that {model.name} cannot call tools"
    if model.facts.parameters and model.facts.parameters < SMALL_PARAMETERS:
        return f"{model.name} has only {model.facts.parameters / 1e9:.2g} billion parameters"
    return None


def _failed_turns(model: Model, ctx: Context) -> int | None:
    """Count its turns with unusable calls. None if its size or a good call shows its skill."""
    failures, is_own, counts = 0, False, False
    for message in ctx.session.messages:
        if isinstance(message, AssistantMessage):
            meta = ReplyMeta.of(message)
            is_own = meta.model == model.name and "guided" not in message.meta
            # A call that the output limit or an interruption cut off says nothing of its skill.
            counts = is_own and message.stop_reason != "max_tokens"
            failures += bool(counts and meta.unrun_call and model.facts.server)
        elif is_own and isinstance(message, ToolMessage) and (message.ran or Denial.of(message)):
            return None
        elif counts and isinstance(message, ToolMessage) and not message.details.get("cancelled"):
            failures, counts = failures + 1, False
    return failures if (model.facts.parameters or 0) < LARGE_PARAMETERS else None
