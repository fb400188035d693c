"""The four tools: read, write, edit and bash. Each one's work is imported on first use."""

import contextlib
from typing import Annotated, Any

from letscode import (
    Access,
    AssistantMessage,
    CommandRegistry,
    Context,
    Effects,
    ExecutionEnv,
    LetscodeError,
    ToolMessage,
    ToolRegistry,
    ToolResult,
    command_line,
    hookimpl,
)
from letscode.core.files import remove_drafts
from letscode.workspace.saving import spare_copies


async def read(
    ctx: Context,
    path: str,
    offset: Annotated[int, "Lines to skip"] = 0,
    limit: Annotated[int | None, "Most lines"] = None,
) -> ToolResult:
    """Read a text file as numbered lines, view an image, or list a folder."""
    from letscode.builtin.tools.reading import read_path

    return await read_path(ctx, path, offset, limit)


async def write(
    ctx: Context,
    path: str,
    content: str,
    overwrite: Annotated[bool, "Replace a file you have not read"] = False,
) -> ToolResult:
    """Create a file and its folders, or replace a file you have read."""
    from letscode.builtin.tools.changing import write_file

    return await write_file(ctx, path, content, overwrite)


async def edit(
    ctx: Context, path: str, old_string: str, new_string: str, replace_all: bool = False
) -> ToolResult:
    """Replace text in a file. Copy old_string exactly, without line numbers; it must match once
    unless replace_all."""
    from letscode.builtin.tools.changing import edit_file

    return await edit_file(ctx, path, old_string, new_string, replace_all)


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


def read_effects(arguments: dict[str, Any]) -> Effects:
    return Effects(reads=(arguments["path"],))


def write_effects(arguments: dict[str, Any]) -> Effects:
    async def preview(env: ExecutionEnv) -> str:
        from letscode.builtin.tools.previews import preview_write

        return await preview_write(env, arguments)

    return Effects(writes=(arguments["path"],), preview=preview)


def edit_effects(arguments: dict[str, Any]) -> Effects:
    async def preview(env: ExecutionEnv) -> str:
        from letscode.builtin.tools.previews import preview_edit

        return await preview_edit(env, arguments)

    # A failed edit shows lines of the file, so an edit is also a read.
    return Effects(reads=(arguments["path"],), writes=(arguments["path"],), preview=preview)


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

    registry.add(read, access="read", effects=read_effects)
    registry.add(write, effects=write_effects)
    registry.add(edit, effects=edit_effects)
    registry.add(bash, access=bash_access, effects=bash_effects)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    """If letscode was killed in the middle of a write, it left a draft or a spare copy."""
    for copy, name in spare_copies().items():
        ctx.warn_once(
            f"letscode was killed while it wrote {name}, which may be half written. "
            f"The earlier content is in {copy}; delete that once you have checked."
        )
    answered = set()
    for message in reversed(ctx.session.messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                if call.id not in answered and ctx.agent.local:
                    for path in ctx.agent.effects_of(call).writes:
                        with contextlib.suppress(OSError):
                            remove_drafts(ctx.env.resolve(path))
            return


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "jobs",
        jobs,
        usage="[end ID|all]",
        complete=lambda ctx: [*(f"end {job.id}" for job in ctx.env.jobs()), "end all"],
        while_running=True,
    )
