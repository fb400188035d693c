"""Sharing things with the model: `@path` attaches a file, and `!command` shares its output."""

from letscode import (
    CommandRegistry,
    Context,
    CustomMessage,
    LLMMessage,
    ShellCommand,
    UserMessage,
    hookimpl,
)


@hookimpl
async def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    if "@" not in message.typed and "/" not in message.typed:
        return None
    from letscode.builtin.attachments.files import attach

    return await attach(message, ctx)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("!", shell_command, usage="COMMAND", while_running=True)


async def shell_command(args: str, ctx: Context) -> None:
    """Run a command and share its output; !! does not share it"""
    from letscode.builtin.attachments.shell import run

    def share(entry: CustomMessage) -> None:
        shared = ctx.state(_SharedOutput)
        shared.waiting.append(entry)
        if not shared.model_is_running:
            shared.record(ctx)

    await run(args.removeprefix("!").strip(), ctx, None if args.startswith("!") else share)


class _SharedOutput:
    """Holds output while the model runs, or it could part a tool call from its result."""

    def __init__(self) -> None:
        self.model_is_running = False
        self.waiting: list[CustomMessage] = []

    def record(self, ctx: Context) -> None:
        while self.waiting:
            ctx.session.append(self.waiting.pop(0))


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    shared = ctx.state(_SharedOutput)
    shared.model_is_running = True
    shared.record(ctx)


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    shared = ctx.state(_SharedOutput)
    shared.model_is_running = False
    shared.record(ctx)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    ran = ShellCommand.of(message)
    if ran is None:
        return None
    return LLMMessage.user(
        f"I ran this in the shell ({ran.ending}):\n$ {ran.command}\n{ran.output or '(no output)'}"
    )
