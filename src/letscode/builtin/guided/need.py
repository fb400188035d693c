"""Whether to guide a model. The user's setting decides, and without one the evidence does."""

import re
from collections.abc import Sequence

import msgspec

from letscode import (
    AssistantMessage,
    Context,
    Denial,
    Message,
    Model,
    ProviderError,
    ReplyMeta,
    Request,
    Responder,
    Retry,
    ToolMessage,
    Turn,
    UsageError,
)

SMALL_PARAMETERS = 3.5e9
LARGE_PARAMETERS = 20e9
FAILED_TURNS = 3
_LOOKUP_SECONDS = 5
_NAMED_LIKE_OPEN_WEIGHTS = r"(?i)\d[bm]\b|:|gguf"


class _GuidedSettings(msgspec.Struct):
    enabled: bool | None = None


class _GuidedModels(set[str]):
    """The models that have been found to need it, by name."""


def responder(request: Request, ctx: Context) -> Responder | None:
    return (lambda turn: _respond(ctx, turn)) if _can_read(request) else None


def is_expected(request: Request, ctx: Context) -> bool:
    """Whether the next turn will be guided, as far as can be told without asking the model."""
    model = request.model
    wanted = _user_setting(model, ctx)
    if wanted is None:
        wanted = model.name in ctx.state(_GuidedModels) or bool(_reported_weakness(model))
    return wanted and _can_read(request)


def _can_read(request: Request) -> bool:
    """Without that tool, as under --no-tools, guided mode has nothing to work with."""
    return any(tool.name == "read" for tool in request.tools)


async def _respond(ctx: Context, turn: Turn) -> AssistantMessage:
    model, guided = turn.request.model, ctx.state(_GuidedModels)
    wanted = _user_setting(model, ctx)
    if wanted is False or not (wanted or model.name in guided):
        ctx.agent.labels.pop("guided", None)
        if wanted is False:
            return await turn.send(turn.request, turn.report)
        outcome = await _try_native_calls(turn, ctx)
        if isinstance(outcome, AssistantMessage):
            return outcome
        guided.add(model.name)
        ctx.ui.notify(f"Guided mode is on, because {outcome}. --no-guided turns it off.")
    ctx.agent.labels["guided"] = "guided"
    from letscode.builtin.guided.turns import next_reply

    return await next_reply(turn, ctx)


def _user_setting(model: Model, ctx: Context) -> bool | None:
    on, off = ctx.settings.flags.get("guided"), ctx.settings.flags.get("no_guided")
    if on and off:
        raise UsageError("--guided and --no-guided contradict each other. Give one of them.")
    if on or off:
        return bool(on)
    if model.facts.guided is not None:
        return model.facts.guided
    return ctx.settings.table("guided", _GuidedSettings).enabled


async def _try_native_calls(turn: Turn, ctx: Context) -> AssistantMessage | str:
    """The model's own reply, or the reason to guide it instead."""
    model, messages = turn.request.model, ctx.session.messages
    if _is_self_hosted(model) and re.search(_NAMED_LIKE_OPEN_WEIGHTS, model.id):
        await model.facts.wait(_LOOKUP_SECONDS)  # A wasted request can cost a minute there.
    if reason := _reported_weakness(model):
        return reason
    on_trial = _is_on_trial(model, messages)
    if on_trial and _keeps_failing(model, messages):
        return f"{model.name} keeps making calls that cannot be used"
    try:
        reply = await turn.send(turn.request, turn.report)
    except ProviderError:
        if model.facts.tools is not False:
            raise
        return f"the server refuses tools for {model.name}"
    if reason := _reported_weakness(model):  # No model waits for the facts, so they can come late.
        await turn.report(Retry(2, 2, 0, "The server has described the model."))
        return reason
    if on_trial and _only_printed_code(reply, model, ctx):
        from letscode.builtin.guided.plan import was_to_change_a_file

        if await was_to_change_a_file(turn, ctx):
            await turn.report(Retry(2, 2, 0, "The model made no call."))
            return f"{model.name} printed code and did not save it"
    return reply


def _reported_weakness(model: Model) -> str | None:
    if model.facts.tools is False:
        return f"the server says that {model.name} cannot call tools"
    if model.facts.parameters and model.facts.parameters < SMALL_PARAMETERS:
        return f"{model.name} has only {model.facts.parameters / 1e9:.2g} billion parameters"
    return None


def _is_self_hosted(model: Model) -> bool:
    return model.facts.server is not None or model.base_url.startswith("http://")


def _is_on_trial(model: Model, messages: Sequence[Message]) -> bool:
    """Whether it has yet to show, by its size or by one good call, that it needs no help."""
    if (model.facts.parameters or 0) >= LARGE_PARAMETERS:
        return False
    own = {call.id for reply in _own_replies(messages, model) for call in reply.tool_calls}
    results = (m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id in own)
    return not any(result.ran or Denial.of(result) for result in results)


def _keeps_failing(model: Model, messages: Sequence[Message]) -> bool:
    """On a local kind of server, one turn fewer is enough, and calls left as text count too."""
    # A call that the output limit cut off says nothing of the model's skill.
    replies = (r for r in _own_replies(messages, model) if r.stop_reason != "max_tokens")
    if model.facts.server:
        failures = sum(bool(r.tool_calls or ReplyMeta.of(r).unrun_call) for r in replies)
        return failures >= FAILED_TURNS - 1
    return sum(bool(reply.tool_calls) for reply in replies) >= FAILED_TURNS


def _own_replies(messages: Sequence[Message], model: Model) -> list[AssistantMessage]:
    """List what the model wrote without guidance."""
    replies = (message for message in messages if isinstance(message, AssistantMessage))
    return [r for r in replies if ReplyMeta.of(r).model == model.name and "guided" not in r.meta]


def _only_printed_code(reply: AssistantMessage, model: Model, ctx: Context) -> bool:
    is_only_code = "```" in reply.text and not reply.tool_calls
    is_a_vendors = not model.facts.server and model.facts.rates  # Behind a gateway.
    is_own = _is_self_hosted(model) and not is_a_vendors
    return is_only_code and is_own and ctx.agent.permission_mode != "plan"
