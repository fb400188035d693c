"""Permission modes, allow and deny rules, and the sandbox that goes with each mode."""

import functools
import re
from pathlib import Path

from letscode import (
    Block,
    CliRegistry,
    CommandRegistry,
    Compaction,
    Context,
    CustomMessage,
    Effects,
    LLMMessage,
    ModeChange,
    PermissionMode,
    Prompt,
    RunResult,
    Section,
    Tool,
    ToolCall,
    hookimpl,
)
from letscode.builtin.permissions import chosen_mode
from letscode.builtin.permissions.plan_approval import ask_approval
from letscode.builtin.permissions.policy import MODES, ChangeJudge, Policy, folder_named, parse_mode
from letscode.builtin.permissions.rules import check_flag
from letscode.core.env import HostRequest

_QUESTION = r"[?？؟][*_]*(\s|$)"
_GO_AHEAD = r"proceed|go ahead|approve|implement (it|this)|(sound|look)s? (good|right|ok)"
_TOLD = {
    "auto": "Permission mode: auto. You may change the project and run commands.",
    "ask": "Permission mode: ask. You may make changes; the user approves each one.",
    "plan": "Permission mode: plan. Nothing can be written, by commands either. "
    "Investigate, then answer. If the task needs changes, give a plan for the user to approve.",
    "yolo": "Permission mode: yolo. You may make changes, and there is no sandbox: take care.",
}


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--permissions", "Choose what may run without asking you.", type=PermissionMode)
    registry.flag("--yolo", "No questions and no sandbox. Deny rules still hold.")
    for name, about in (
        ("--allow", "Allow what a rule such as 'bash(make *)' matches."),
        ("--deny", "Refuse what a rule such as 'edit(*.lock)' matches."),
    ):
        registry.flag(name, about, type=list[str], check=check_flag)
    registry.flag("--add-dir", "Treat a folder as part of the project.", type=list[Path])


@hookimpl
async def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    # This hook runs before any `session_start`, and again after each reload. The policy is read
    # first, so that the guards hold even if another plugin has taken one of the commands' names.
    ctx.state(Policy).judge_host = functools.partial(_judge_host, ctx)
    ctx.state(Policy).judge_changes = functools.partial(_judge_of_changes, ctx)
    ctx.state(Policy).must_leave = functools.partial(_must_leave, ctx)
    await ctx.state(Policy).configure(ctx, await ctx.fire("adopted"))
    registry.add(
        "permissions",
        permissions,
        usage="[MODE|next|forget]",
        complete=lambda _: [*MODES, "next", "forget"],
        while_running=True,
    )
    registry.add("plan", plan, usage="[TASK]", while_running=True)
    registry.add("add-dir", add_dir, usage="[FOLDER]", while_running=True)


async def _judge_host(ctx: Context, request: HostRequest) -> str | None:
    from letscode.builtin.permissions.host_judge import judge_host

    return await judge_host(request, ctx)


def _judge_of_changes(ctx: Context, command: str) -> ChangeJudge:
    from letscode.builtin.permissions.guarded_file_judge import GuardedFileJudge

    return GuardedFileJudge(ctx, command)


def _must_leave(ctx: Context, command: str) -> bool:
    from letscode.builtin.permissions.outside_command import must_leave

    return must_leave(command, ctx)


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
    if ctx.session.path and ctx.session.path.exists():  # A switch alone starts no session file.
        chosen_mode.remember(ctx)
    return report.headline(policy)


def plan(args: str, ctx: Context) -> str | Prompt:
    """Investigate without changing anything, until you approve a plan."""
    headline = permissions("plan", ctx)
    return Prompt(args) if args.strip() else headline


async def add_dir(args: str, ctx: Context) -> str:
    """Treat another folder as part of the project, for edits, the sandbox and /undo."""
    if name := args.strip().strip("'\""):
        ctx.state(Policy).add_folder(await folder_named(name, ctx), ctx)
    folders = (ctx.settings.project_root, *ctx.settings.added_folders)
    return "\n".join(["The project takes in:", *(f"  {folder}" for folder in folders)])


@hookimpl
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    if folders := ", ".join(map(str, ctx.settings.added_folders)):
        return [Section("added folders", f"These folders are part of the project too: {folders}")]
    return None


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    ctx.state(Policy).session_grants.clear()
    chosen_mode.restore(ctx)


@hookimpl
async def letscode_before_tool_call(
    call: ToolCall, tool: Tool, effects: Effects, ctx: Context
) -> Block | None:
    from letscode.builtin.permissions.gate import gate

    return await gate(call, effects, tool.access_of(call.arguments), ctx)


@hookimpl
async def letscode_before_access(call: ToolCall, effects: Effects, ctx: Context) -> Block | None:
    from letscode.builtin.permissions.gate import gate

    return await gate(call, effects, None, ctx)


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    """Tell the model of a change of mode in a new message, which leaves the prefix alone."""
    chosen_mode.remember(ctx)
    policy = ctx.state(Policy)
    told: str = "auto" if policy.first_mode == "plan" else policy.first_mode
    compacted = False
    for message in reversed(ctx.session.messages):
        if isinstance(message, CustomMessage):
            compacted = compacted or message.kind == Compaction.kind
            if change := ModeChange.of(message):
                told = change.mode
                break
    if told != policy.mode or (compacted and policy.mode == "plan"):
        ctx.session.append(ModeChange(policy.mode).entry())


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    change = ModeChange.of(message)
    return LLMMessage.user(f"[{_TOLD[change.mode]}]") if change else None


def _asks_something(answer: str) -> bool:
    """Say whether it ends in a question, with or without choices, other than "may I go ahead?"."""
    lines = [line.strip(" *_") for line in answer.splitlines() if line.strip()]
    prose = [line for line in lines if not re.match(r"([-+]|\w{1,2}[.)]) ", line)]
    question = next((line for line in (lines[-1], *prose[-1:]) if re.search(_QUESTION, line)), "")
    has_steps = len(lines) > 2 and question == lines[-1]
    return bool(question) and not (has_steps and re.search(_GO_AHEAD, question, re.IGNORECASE))


@hookimpl
async def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    policy = ctx.state(Policy)
    if policy.mode != "plan" or not ctx.ui.interactive or not run.text.strip():
        return
    if _asks_something(run.text):
        return
    if approval := await ask_approval(run.text, policy.after_plan, ctx.ui):
        policy.switch(policy.after_plan, ctx)
        ctx.agent.follow_up(approval)
