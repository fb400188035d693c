"""`/export`: the current branch as Markdown, as one self-contained HTML page, or in ATIF."""

from letscode import CommandRegistry, Context, hookimpl


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "export",
        export,
        usage="[PATH]",
        complete=lambda _: ["atif", "html", "md"],
        while_running=True,
    )


async def export(args: str, ctx: Context) -> str:
    """Save the conversation as Markdown, an .html page or ATIF (.json)"""
    from letscode.builtin.export.file import save

    return await save(args, ctx)
