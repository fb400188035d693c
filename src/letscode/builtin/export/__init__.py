"""`/export`: the current branch as Markdown, or as one self-contained HTML page."""

from letscode import CommandRegistry, Context, hookimpl


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "export", export, usage="[PATH]", complete=lambda _: ["html", "md"], while_running=True
    )


async def export(args: str, ctx: Context) -> str:
    """Save the conversation as Markdown or as an .html page"""
    from letscode.builtin.export.file import save

    return await save(args, ctx)
