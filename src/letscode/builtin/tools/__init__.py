"""The four tools: read, write, edit and bash. Each one's work is imported on first use."""

from typing import Annotated, Any

from letscode import (
    Access,
    CommandRegistry,
    Context,
    Effects,
    LetscodeError,
    ToolRegistry,
    ToolResult,
    command_line,
    hookimpl,
)
from letscode.builtin.tools.files import add_file_tools, clear_up_killed_writes


async def bash(
    ctx: Context,
    command: str,
    timeout: Annotated[float, "Seconds"] = 120,
    unsandboxed: Annotated[bool, "Only if the sandbox blocked it; asks the user"] = False,
) -> ToolResult:
    """Run a command in a new bash in the working folder, with no stdin. Search with rg or grep.
    Start servers with &."""
    from letscode.builtin.tools.shell import run_command

    return await run_command(ctx, command, timeout, unsandboxed)


def bash_effects(arguments: dict[str, Any]) -> Effects:
    return Effects(command=arguments["command"], unsandboxed=bool(arguments.get("unsandboxed")))


async def jobs(args: str, ctx: Context) -> str:
    """List the commands running in the background, or end one or all."""
    running = ctx.env.jobs()
    match args.split():
        case []:
            lines = [
                f"{job.id}  {command_line(job.command, 60)}  (log: {job.log})" for job in running
            ]
            hint = "End one with /jobs end ID, or all with /jobs end all."
            return "\n".join([*lines, hint]) if lines else "No background jobs."
        case ["end" | "kill", which]:
            chosen = [job for job in running if which in ("all", str(job.id))]
            if not chosen and which != "all":
                raise LetscodeError(f"There is no job {which}. /jobs lists them.")
            for job in chosen:
                await ctx.env.end_job(job)
            ended = [f"Ended {job.id}  {command_line(job.command, 60)}" for job in chosen]
            return "\n".join(ended) or "No background jobs."
    raise LetscodeError("Usage: /jobs, /jobs end ID or /jobs end all")


@hookimpl
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    def bash_access(arguments: dict[str, Any]) -> Access:
        """In a read-only sandbox a command can change only its scratch folder."""
        sandbox = None if arguments.get("unsandboxed") else ctx.env.sandbox
        return "write" if not sandbox or sandbox.writable or ctx.env.sandbox_problem() else "own"

    add_file_tools(registry)
    registry.add(bash, access=bash_access, effects=bash_effects)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    clear_up_killed_writes(ctx)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "jobs",
        jobs,
        usage="[end ID|all]",
        complete=lambda ctx: [*(f"end {job.id}" for job in ctx.env.jobs()), "end all"],
        while_running=True,
    )
