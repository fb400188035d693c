"""The gate: it has a call judged, puts it to the user, and tells the model the outcome."""

import msgspec

from letscode import (
    Access,
    Block,
    Context,
    Effects,
    Format,
    PermissionAnswer,
    ToolCall,
    ToolError,
    command_line,
    cut_middle,
    describe_error,
    spelled_out,
    to_json,
)
from letscode.builtin.permissions.call_judge import Judge
from letscode.builtin.permissions.grants import is_granted, remember
from letscode.builtin.permissions.policy import Policy
from letscode.builtin.permissions.rules import EFFECT_WORDS
from letscode.builtin.permissions.verdicts import Question, as_one


async def gate(
    call: ToolCall, effects: Effects, access: Access | None, ctx: Context
) -> Block | None:
    """Judge a call, and ask the user if need be. `access` is None once the call is running."""
    policy = ctx.state(Policy)
    for rule in policy.deny:
        if rule.pattern and not rule.names(*EFFECT_WORDS) and not rule.names(*ctx.tools):
            ctx.warn_once(f"[permissions] deny: {rule} names no tool. /tools lists them.")
    async with policy.one_question:
        was_planning = policy.mode == "plan"
        verdicts = await Judge(call, policy, ctx).verdicts(effects, access)
        if block := next((v for v in verdicts if isinstance(v, Block)), None):
            return block
        questions = [v for v in verdicts if isinstance(v, Question) and not _answered(v, ctx)]
        if not questions:
            return None
        if not ctx.ui.interactive:
            return _nobody_to_ask(as_one(questions), policy, ctx)
        block = await _ask(as_one(questions), call, effects, ctx)
    began_planning_meanwhile = policy.mode == "plan" and not was_planning
    if block is None and began_planning_meanwhile:
        return await gate(call, effects, access, ctx)
    return block


def _answered(question: Question, ctx: Context) -> bool:
    if question.every_time:
        return False
    # An earlier "always" was not given with plan mode's promise in mind.
    if ctx.state(Policy).mode == "plan" and not question.harmless:
        return False
    return all(is_granted(grant, ctx) for grant in question.grants)


def _nobody_to_ask(question: Question, policy: Policy, ctx: Context) -> Block:
    remedy = question.remedy
    if question.folder:
        remedy = f"--add-dir {question.folder}, {remedy}"
    if policy.broken:
        remedy = f"once the config is corrected, {remedy}"
    ctx.ui.notify(
        f"Refused {command_line(', '.join(question.grants), 120)}, as there is nobody to ask; "
        f"{remedy} would permit it.",
        "warning",
    )
    return Block(
        f'Not done: it needs the user\'s approval ("{question.text}") and there is nobody to ask.',
        advice="Go on without it, and say what was left undone.",
    )


async def _ask(question: Question, call: ToolCall, effects: Effects, ctx: Context) -> Block | None:
    try:
        detail, format = await _preview(call, effects, ctx)
    except (ToolError, OSError) as error:
        if not question.secret:  # It would fail anyway, so there is nothing to approve.
            return Block(f"Nothing was changed. {cut_middle(describe_error(error), 4_000)}")
        detail, format = "The edit does not match, so the model would see nearby lines.", "text"
    text, shown = spelled_out(question.text), spelled_out(ctx.agent.masks.apply(detail))
    answer = await ctx.ui.select(text, _options(question, ctx), detail=shown, format=format)
    if answer not in (None, PermissionAnswer.NO) and await _now_removes_more(detail, effects, ctx):
        return Block(
            "Nothing was changed: the user has just saved that file.", advice="Read it again."
        )
    if answer == PermissionAnswer.FOLDER and question.folder:
        ctx.state(Policy).add_folder(question.folder, ctx)
        return None
    if answer in (PermissionAnswer.ONCE, PermissionAnswer.SESSION, PermissionAnswer.PROJECT):
        for grant in question.grants:
            # A host is asked about once: one page leads to the next.
            if answer != PermissionAnswer.ONCE or grant.startswith("fetch("):
                remember(grant, ctx, for_project=answer == PermissionAnswer.PROJECT)
        return None
    reason = await ctx.ui.ask("Tell the model why (or just Enter):") if answer else None
    if reason and reason.strip():
        return Block(f"The user refused this, and said: {reason.strip()}")
    return Block("The user refused this.", advice="Do not try it another way.")


async def _now_removes_more(approved: str, effects: Effects, ctx: Context) -> bool:
    """Say whether the user has since saved lines that would be lost, unseen in the diff."""
    try:
        diff = await effects.preview(ctx.agent.env) if effects.preview else ""
    except (ToolError, OSError):
        return False  # The call will fail in the same way.
    removed = {line for line in diff.splitlines() if line[:1] == "-" and line[:4] != "--- "}
    return not removed <= set(approved.splitlines())


def _options(question: Question, ctx: Context) -> dict[str, str]:
    options = {
        PermissionAnswer.ONCE.value: "Yes, once",
        PermissionAnswer.SESSION.value: f"Allow {question.scope} for this session",
        PermissionAnswer.PROJECT.value: f"Always allow {question.scope} in this project",
    }
    if question.every_time:
        del options[PermissionAnswer.SESSION], options[PermissionAnswer.PROJECT]
    elif all(grant.startswith("fetch(") for grant in question.grants):
        del options[PermissionAnswer.SESSION]
        options[PermissionAnswer.ONCE] = f"Yes, allow {question.scope} for this session"
    if not ctx.agent.local:
        options.pop(PermissionAnswer.PROJECT, None)
    if question.folder:
        folder = spelled_out(str(question.folder))
        options[PermissionAnswer.FOLDER.value] = f"Allow this folder: {folder}"
    return options | {PermissionAnswer.NO.value: "No"}


async def _preview(call: ToolCall, effects: Effects, ctx: Context) -> tuple[str, Format]:
    action = "\n".join(filter(None, (effects.command, effects.address)))
    if effects.preview:
        diff = await effects.preview(ctx.agent.env)
        return "\n".join(filter(None, (action, diff))), "diff"
    if effects.declared and not effects.writes:
        return action, "text"
    arguments = msgspec.json.format(to_json(call.arguments)).decode()
    return "\n".join(filter(None, (action, arguments))), "text"
