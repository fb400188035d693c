"""Sharing things with the model: `@path` attaches a file, and `!command` shares its output."""

from letscode import CommandRegistry, Context, CustomMessage, LLMMessage, UserMessage, hookimpl


@hookimpl
async def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    if "@" not in message.typed:
        return None
    from letscode.builtin.attachments.files import attach

    return await attach(message, ctx)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("!", shell_command, usage="COMMAND")


async def shell_command(args: str, ctx: Context) -> None:
    """Run a command and share its output; !! does not share it"""
    from letscode.builtin.attachments.shell import run

    await run(args.removeprefix("!").strip(), ctx, share=not args.startswith("!"))


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if message.kind != "shell":
        return None
    command, output, ending = (message.payload.get(k) for k in ("command", "output", "ending"))
    return LLMMessage.user(
        f"I ran this in the shell ({ending}):\n$ {command}\n{output or '(no output)'}"
    )
