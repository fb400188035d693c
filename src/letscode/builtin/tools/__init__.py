"""The tools read, write, edit or apply_patch, and bash. Their work is imported on first use."""

from letscode import Context, ToolRegistry, hookimpl
from letscode.builtin.tools.bash import add_bash_tool
from letscode.builtin.tools.files import add_file_tools, clear_up_killed_writes


@hookimpl
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    add_file_tools(registry, ctx)
    add_bash_tool(registry, ctx)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    clear_up_killed_writes(ctx)
