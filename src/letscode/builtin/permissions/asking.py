"""Putting a call to the user, and telling the model the outcome."""

import msgspec

from letscode import (
    Block,
    Context,
    Format,
    Tool,
    ToolCall,
    ToolError,
    command_line,
    cut_middle,
    describe_error,
    spelled_out,
    to_json,
)
from letscode.builtin.permissions.grants import is_granted, remember
from letscode.builtin.permissions.judging import Judge, Question
from letscode.builtin.permissions.policy import Policy


async def gate(call: ToolCall, tool: Tool, ctx: Context) -> Block | None:
    policy = ctx.state(Policy)
    for rule in policy.deny:
        if rule.pattern and not rule.names(*ctx.tools, "bash", "unsandboxed", "edit", "write"):
            ctx.warn_once(f"[permissions] deny: {rule} names no tool. /tools lists them.")
    async with policy.one_question:
        mode = policy.mode
        verdict = await Judge(policy, ctx).verdict(call, tool.access_of(call.arguments))
        if not isinstance(verdict, Question):
            return verdict
        # An earlier "always" was not given with plan mode's promise in mind.
        if (mode != "plan" or call.name == "read") and is_granted(verdict.grant, ctx):
            return None
        if not ctx.ui.interactive:
            return _nobody_to_ask(verdict, policy, ctx)
        block = await _ask(verdict, call, ctx)
    if block is None and policy.mode == "plan" != mode:
        return await gate(call, tool, ctx)  # The mode was switched while the question stood.
    return block


def _nobody_to_ask(question: Question, policy: Policy, ctx: Context) -> Block:
    remedy = ("once the config is corrected, " if policy.broken else "") + question.remedy
    ctx.ui.notify(
        f"Refused {command_line(question.grant, 120)}, as there is nobody to ask; "
        f"{remedy} would permit it.",
        "warning",
    )
    return Block(
        f'Not done: it needs the user\'s approval ("{question.text}") and there is nobody to ask. '
        "Go on without it, and say what was left undone."
    )


async def _ask(question: Question, call: ToolCall, ctx: Context) -> Block | None:
    try:
        detail, format = await _preview(call, ctx)
    except (ToolError, OSError) as error:
        if not question.secret:  # It would fail anyway, so there is nothing to approve.
            return Block(f"Nothing was changed. {cut_middle(describe_error(error), 4_000)}")
        detail, format = "The edit does not match, so the model would see nearby lines.", "text"
    options = {
        "y": "Yes, once",
        "s": f"Allow {question.scope} for this session",
        "p": f"Always allow {question.scope} in this project",
        "n": "No",
    }
    text, detail = spelled_out(question.text), spelled_out(detail)
    answer = await ctx.ui.select(text, options, detail=detail, format=format)
    if answer in ("s", "p"):
        remember(question.grant, ctx, for_project=answer == "p")
    if answer in ("y", "s", "p"):
        return None
    reason = await ctx.ui.ask("Tell the model why (or just Enter):") if answer else None
    if reason and reason.strip():
        return Block(f"The user refused this, and said: {reason.strip()}")
    return Block("The user refused this. Do not try it another way.")


async def _preview(call: ToolCall, ctx: Context) -> tuple[str, Format]:
    from letscode import unified_diff
    from letscode.workspace.edits import MAX_EDIT_BYTES, edited, rewritten

    async def content_of(given: str) -> bytes | None:
        path = ctx.env.resolve(given)
        info = await ctx.env.stat(path)
        if info and info.size > MAX_EDIT_BYTES:
            raise ToolError(f"{given} is over the limit of {MAX_EDIT_BYTES >> 20} MB. Use bash.")
        return await ctx.env.read_bytes(path) if info else None

    match call.name, call.arguments:
        case "read", _:
            return "", "text"
        case "bash", {"command": str(command)}:
            return command, "text"
        case "write", {"path": str(given), "content": str(content)}:
            before = await content_of(given)
            return unified_diff(given, before, rewritten(before or b"", content)), "diff"
        case "edit", {"path": str(given), "old_string": str(old), "new_string": str(new)}:
            if (before := await content_of(given)) is None:
                raise ToolError(f"{given} does not exist.")
            change = edited(before, old, new, replace_all=bool(call.arguments.get("replace_all")))
            return unified_diff(given, before, change.data), "diff"
    return msgspec.json.format(to_json(call.arguments)).decode(), "text"
