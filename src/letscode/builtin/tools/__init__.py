"""The tools read, write, edit or apply_patch, and bash. Their work is imported on first use."""

from letscode import ROOMY_WINDOW, Context, Message, ToolMessage, ToolRegistry, hookimpl
from letscode.builtin.tools.bash import add_bash_tool
from letscode.builtin.tools.files import add_file_tools, clear_up_killed_writes


@hookimpl
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    add_file_tools(registry, ctx)
    add_bash_tool(registry, ctx)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    clear_up_killed_writes(ctx)


@hookimpl
def letscode_transform_context(messages: list[Message], ctx: Context) -> list[Message] | None:
    """Leave out repeated lines. A model with a small window is not asked to look back."""
    if ctx.agent.window < ROOMY_WINDOW or not any(isinstance(m, ToolMessage) for m in messages):
        return None
    from letscode.builtin.tools.repeats import Repeats

    return ctx.state(Repeats).left_out(messages)
