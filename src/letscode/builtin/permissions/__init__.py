"""Permission modes, allow and deny rules, and the sandbox that goes with each mode."""

from letscode import (
    Block,
    CliRegistry,
    CommandRegistry,
    Context,
    CustomMessage,
    LLMMessage,
    Prompt,
    RunResult,
    Tool,
    ToolCall,
    hookimpl,
)
from letscode.builtin.permissions.policy import MODES, Mode, Policy, parse_mode

_KIND = "permission_mode"
_TOLD = {
    "auto": "Permission mode: auto. You may change the project and run commands.",
    "ask": "Permission mode: ask. You may make changes; the user approves each one.",
    "plan": "Permission mode: plan. Nothing can be written, by commands either. "
    "Investigate, then answer with a plan for the user to approve.",
    "yolo": "Permission mode: yolo. You may make changes, and there is no sandbox: take care.",
}


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--permissions", "What runs unasked: auto, ask, plan or yolo.", type=Mode)
    registry.flag("--yolo", "No questions and no sandbox. Deny rules still hold.")


@hookimpl
def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    registry.add(
        "permissions",
        permissions,
        usage="[MODE|next|forget]",
        complete=lambda _: [*MODES, "next", "forget"],
        while_running=True,
    )
    registry.add("plan", plan, usage="[TASK]", while_running=True)
    # Here, because this hook runs before any `session_start` and again after each reload.
    ctx.state(Policy).configure(ctx)


def permissions(args: str, ctx: Context) -> str:
    """Show the permission mode and rules, or switch mode."""
    from letscode.builtin.permissions import report
    from letscode.builtin.permissions.grants import forget

    policy, word = ctx.state(Policy), args.strip().lower()
    if not word:
        return report.status(policy, ctx)
    if word == "forget":
        forget(ctx)
        return 'Forgot every "always" answer of this session and this project.'
    if word == "next":
        policy.cycle(ctx)
    else:
        policy.switch(parse_mode(word), ctx)
    return report.headline(policy)


def plan(args: str, ctx: Context) -> str | Prompt:
    """Investigate without changing anything, until you approve a plan."""
    headline = permissions("plan", ctx)
    return Prompt(args) if args.strip() else headline


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    ctx.state(Policy).session_grants.clear()


@hookimpl
async def letscode_before_tool_call(call: ToolCall, tool: Tool, ctx: Context) -> Block | None:
    from letscode.builtin.permissions.asking import gate

    return await gate(call, tool, ctx)


@hookimpl(trylast=True)
def letscode_before_request(ctx: Context) -> None:
    """Tell the model of a change of mode in a new message, which leaves the prefix alone."""
    policy = ctx.state(Policy)
    told: str = "auto" if policy.first_mode == "plan" else policy.first_mode
    compacted = False
    for message in reversed(ctx.session.messages):
        if isinstance(message, CustomMessage):
            compacted = compacted or message.kind == "compaction"
            if message.kind == _KIND:
                told = message.payload.get("mode", "")
                break
    if told != policy.mode or (compacted and policy.mode == "plan"):
        ctx.session.append(CustomMessage(_KIND, {"mode": policy.mode}))


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    text = _TOLD.get(str(message.payload.get("mode"))) if message.kind == _KIND else None
    return LLMMessage.user(f"[{text}]") if text else None


@hookimpl
async def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    policy = ctx.state(Policy)
    if policy.mode != "plan" or not ctx.ui.interactive or not run.text.strip():
        return
    options = {"y": f"Yes, carry it out in {policy.after_plan} mode", "n": "No, keep planning"}
    if await ctx.ui.select("Approve this plan?", options) == "y":
        policy.switch(policy.after_plan, ctx)
        ctx.agent.follow_up("I approve the plan. Carry it out.")
