"""The `bash` tool as models and guards see it. Its work is in `bash_call.py`."""

import functools
import os
import shutil
from collections.abc import Callable
from typing import Annotated, Any

from letscode import (
    Access,
    Context,
    Effects,
    RunningCommand,
    ToolRegistry,
    ToolResult,
    ToolSpec,
    job_control,
)
from letscode.builtin.tools import patch_tool

MAX_TIMEOUT = 3600
_JOB_PARAMETERS = ("keep", "tty", "until", "job", "end")


async def bash(
    ctx: Context,
    command: str,
    workdir: str = "",  # `_checked` has made it a part of the command.
    timeout: Annotated[float, f"Seconds, max {MAX_TIMEOUT}"] = 120,
    unsandboxed: Annotated[bool, "Only if the sandbox blocked it; asks user"] = False,
    keep: Annotated[bool, "At timeout, go on as a job"] = False,
    tty: Annotated[bool, "Interactive"] = False,
    until: Annotated[str, "Return at this regex"] = "",
    job: Annotated[int, "Wait for it; any command is typed in"] = 0,
    end: bool = False,
) -> ToolResult:
    """Run in a new bash in the working folder, with no stdin."""
    from letscode.builtin.tools.bash_call import BashCall

    call = BashCall(ctx, timeout, until, MAX_TIMEOUT)
    if job:
        return await call.attend_to_job(job, command, end=end)
    unsandboxed = unsandboxed or (ctx.effects.unsandboxed and ctx.effects.command == command)
    # With no sandbox to leave, the user's rules for reading still hold.
    confined = not (unsandboxed and ctx.env.sandbox)
    return await call.run(command, confined=confined, keep=keep, tty=tty, end=end)


def add_bash_tool(registry: ToolRegistry, ctx: Context) -> None:
    registry.add(
        bash, access=functools.partial(_access, ctx), effects=functools.partial(_effects, ctx)
    )
    tool = registry["bash"]
    searcher = "rg" if ctx.agent.local and shutil.which("rg") else "grep -rn"
    tool.description += f" Search with {searcher}. Start servers with &."
    everything, run = tool.parameters["properties"], tool.run
    plain = {name: everything[name] for name in everything if name not in _JOB_PARAMETERS}
    tool.brief = ToolSpec(tool.name, tool.description, tool.parameters | {"properties": plain})
    tool.check = functools.partial(_checked, ctx, tool.check)
    tool.run = lambda arguments, ctx: (patch_tool.run if _is_patch(arguments) else run)(
        arguments, ctx
    )
    if job_control(ctx.agent.env) is None:
        tool.parameters = tool.brief.parameters


def _checked(
    ctx: Context, check: Callable[[dict[str, Any]], dict[str, Any]], given: dict[str, Any]
) -> dict[str, Any]:
    """Check a call. `workdir` becomes a part of the command, and a patch is taken as a patch."""
    from letscode.builtin.tools.command_forms import folder_of, in_folder, in_our_form, patch_in

    arguments = check(in_our_form(given))
    workdir = arguments.pop("workdir", "")
    if arguments.get("job"):
        return arguments
    command, folder = arguments["command"], workdir and folder_of(ctx, workdir)
    if (patch := patch_in(command)) and patch_tool.takes_patches(ctx):
        from letscode.builtin.tools.apply_patch import checked_patch

        text, entered = patch
        return {"command": command} | checked_patch(ctx, text, os.path.join(folder, entered))
    return arguments | {"command": in_folder(command, folder)}


def _is_patch(arguments: dict[str, Any]) -> bool:
    return "sections" in arguments


def _job(ctx: Context, arguments: dict[str, Any]) -> RunningCommand | None:
    control = job_control(ctx.agent.env)
    return control.find_job(arguments["job"]) if control and "job" in arguments else None


def _only_attends(arguments: dict[str, Any]) -> bool:
    return bool(arguments.get("job")) and not arguments["command"]


def _effects(ctx: Context, arguments: dict[str, Any]) -> Effects:
    """Declare a call's effects. What is typed into a job is a command, as free as that job."""
    if _is_patch(arguments):
        return patch_tool.effects(ctx, arguments)
    command = arguments["command"]
    if _only_attends(arguments):
        verb = "end" if arguments.get("end") else "wait for"
        return Effects(subject=f"{verb} job {arguments['job']}")
    if job := _job(ctx, arguments):
        in_force = None if ctx.env.sandbox_problem() else ctx.env.sandbox
        freer = in_force is not None and not in_force.covers(job.sandbox)
        subject = f"type into job {arguments['job']}: {command}"
        return Effects(command=command, unsandboxed=freer, subject=subject)
    unsandboxed = bool(arguments.get("unsandboxed")) or _must_leave_the_sandbox(ctx, command)
    return Effects(command=command, unsandboxed=unsandboxed)


def _must_leave_the_sandbox(ctx: Context, command: str) -> bool:
    sandbox = ctx.env.sandbox
    judge = sandbox.limits.must_leave if sandbox and sandbox.writable and sandbox.limits else None
    return judge is not None and judge(command)


def _access(ctx: Context, arguments: dict[str, Any]) -> Access:
    """Class a call. In a read-only sandbox, a command can change only its scratch folder."""
    if _only_attends(arguments):
        return "own"
    if _is_patch(arguments):
        return "write"
    sandbox = ctx.env.sandbox
    read_only = sandbox is not None and not sandbox.writable and not ctx.env.sandbox_problem()
    return "own" if read_only and not _effects(ctx, arguments).unsandboxed else "write"
