"""The `bash` tool."""

import re

from letscode import Context, ToolError, ToolResult
from letscode.builtin.tools.shared import result_chars

MAX_CHARS = 30_000
_REFUSAL = re.compile(
    r"permission denied|operation not permitted|read-only file system|EACCES|EPERM", re.IGNORECASE
)


async def run_command(ctx: Context, command: str, timeout: float, unsandboxed: bool) -> ToolResult:
    if not timeout > 0:
        raise ToolError("timeout must be a positive number of seconds.")
    result = await ctx.env.run(
        command,
        timeout=timeout,
        max_chars=result_chars(ctx, MAX_CHARS),
        on_output=ctx.progress,
        confined=not unsandboxed,
    )
    notes = []
    details: dict[str, object] = {"command": command, "exit_code": result.exit_code}
    if result.log:
        details["log"] = str(result.log)
        notes.append(f"The whole output is in {result.log}")
    if job := result.job:
        details |= {"log": str(job.log), "job": job.id}
        notes.append(f"Running in the background; stop it with `kill -- -{job.id}`. Log: {job.log}")
    if result.timed_out:
        notes.append(f"Timed out after {timeout:g} s. Raise timeout, or run it with & at the end.")
    elif result.exit_code:
        notes.append(f"Exit code {result.exit_code}")
    if result.sandboxed and (sandbox := ctx.env.sandbox):
        refused = _REFUSAL.search(result.output)
        if refused and not sandbox.writable:
            notes.append("The sandbox is read-only until the user approves a plan.")
        elif refused or (not sandbox.network and result.exit_code != 0):
            notes.append(
                f"The sandbox limits writes{'' if sandbox.network else ' and has no network'}. "
                "If that stopped the command, ask the user by running it with unsandboxed=true."
            )
    lines = [result.output.rstrip("\n"), *(f"[{note}]" for note in notes)]
    return ToolResult(
        "\n".join(filter(None, lines)) or "(no output)",
        is_error=result.exit_code != 0,
        details=details,
    )
