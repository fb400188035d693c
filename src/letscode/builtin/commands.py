"""The general commands: help, listings, reloading, asides and the message queues."""

from collections.abc import Iterable, Sequence

from letscode import (
    Command,
    CommandRegistry,
    Context,
    ContextOverflowError,
    CustomMessage,
    LetscodeError,
    Message,
    PluginInfo,
    Prompt,
    UsageError,
    UserMessage,
    hookimpl,
    one_line,
)

_MAX_COLUMN = 40
_HELP_COLUMN = 22
_ASIDE = "A side question. Answer it from what you know already, without tools:\n\n"


class _ModelActivity:
    """Whether the model is at work. `agent.busy` is true for the asking command too."""

    in_a_run = False


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    ctx.state(_ModelActivity).in_a_run = True


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    ctx.state(_ModelActivity).in_a_run = False


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "help", help_, usage="[WORD]", complete=lambda ctx: ctx.commands, while_running=True
    )
    registry.add("tools", tools, while_running=True)
    registry.add("plugins", plugins, while_running=True)
    registry.add("reload", reload)
    registry.add("btw", btw, usage="QUESTION", while_running=True)
    registry.add("steer", steer, usage="TEXT", while_running=True)
    registry.add("follow-up", follow_up, usage="TEXT", while_running=True)
    registry.add("queue", queue, usage="[clear]", complete=lambda _: ["clear"], while_running=True)


def help_(args: str, ctx: Context) -> str:
    """List the commands, or those that match a word"""
    commands, word = ctx.commands, args.removeprefix("/").lower()
    if word in commands:
        return _columns([(_usage(commands[word]), commands[word].help)])
    built_in = {"", *(plugin.name for plugin in ctx.agent.plugins if plugin.origin == "built-in")}
    groups: dict[str, list[str]] = {"Commands": []}
    for name, command in sorted(commands.items()):
        if word in f"{name} {command.help}".lower():
            owner = commands.owner(name)
            if owner == "skills" and name != "skills":
                title = "Skills and templates"
            else:
                title = "Commands" if owner in built_in else f"From {owner}"
            groups.setdefault(title, []).append(_help_line(command))
    blocks = ["\n".join([title, *rows]) for title, rows in groups.items() if rows]
    if not blocks:
        raise UsageError(f"No command matches {args!r}. /help lists them all.")
    return "\n\n".join(blocks)


def _help_line(command: Command) -> str:
    import textwrap

    call = f"  {_usage(command).strip()}  "
    margin = "\n" + " " * _HELP_COLUMN
    text = textwrap.wrap(one_line(command.help, 200).removesuffix("."), 80 - _HELP_COLUMN)
    start = call.ljust(_HELP_COLUMN) if len(call) <= _HELP_COLUMN else call.rstrip() + margin
    return (start + margin.join(text)).rstrip()


def _usage(command: Command) -> str:
    return f"!{command.usage}" if command.name == "!" else f"/{command.name} {command.usage}"


def tools(ctx: Context) -> str:
    """List the model's tools"""
    active = ctx.agent.active_tools()
    rows = [
        (name, ctx.tools.owner(name), one_line(tool.description, 52) if name in active else "(off)")
        for name, tool in ctx.tools.items()
    ]
    return _columns(rows) or "There are no tools."


def plugins(ctx: Context) -> str:
    """List plugins with their versions and load errors"""
    return _columns(
        (plugin.name, plugin.version, plugin.origin, _state_of(plugin))
        for plugin in ctx.agent.plugins
    )


def _state_of(plugin: PluginInfo) -> str:
    if plugin.error:
        return f"failed: {plugin.error}"
    return "disabled" if plugin.disabled else ""


async def reload(ctx: Context) -> str:
    """Read config, skills, templates and plugins again"""
    await ctx.agent.reload()
    if withheld := ", ".join(ctx.settings.withheld):
        remedy = "Read them, run `letscode trust`, and /reload again."
        ctx.ui.notify(f"Not reloaded, for lack of trust: {withheld}. {remedy}", "warning")
    agent = ctx.agent
    return f"Reloaded. Skills: {len(agent.skills)}, tools: {len(agent.active_tools())}."


async def btw(args: str, ctx: Context) -> None:
    """Ask a question that stays out of the history"""
    question = _ASIDE + _required(args, "/btw QUESTION")
    await ctx.agent.ensure_model()
    try:
        answer = await ctx.complete(question, after=await ctx.agent.next_request())
    except ContextOverflowError:
        raise LetscodeError("The window has no room for a question. Use /compact first.") from None
    if not answer.strip():
        raise LetscodeError("The model gave no answer. Ask again, or ask without /btw.")
    ctx.ui.show(answer, "markdown")


def steer(args: str, ctx: Context) -> Prompt | None:
    """Queue a message for after the current tool calls"""
    return _enqueue(_required(args, "/steer TEXT"), ctx, steering=True)


def follow_up(args: str, ctx: Context) -> Prompt | None:
    """Queue a message for when the run would end"""
    return _enqueue(_required(args, "/follow-up TEXT"), ctx, steering=False)


def _enqueue(text: str, ctx: Context, *, steering: bool) -> Prompt | None:
    if not ctx.state(_ModelActivity).in_a_run:
        return Prompt(text)
    if steering:
        ctx.agent.steer(text)
        ctx.ui.notify("Queued for the next turn.")
    else:
        ctx.agent.follow_up(text)
        ctx.ui.notify("Queued for the end of this run.")
    return None


def queue(args: str, ctx: Context) -> str:
    """List the waiting messages, or drop them"""
    if args not in ("", "clear"):
        raise UsageError("Usage: /queue [clear]")
    queues = {"steer": ctx.agent.steering, "follow-up": ctx.agent.follow_ups}
    listing = _columns((kind, _brief(m)) for kind, waiting in queues.items() for m in waiting)
    if args and listing:
        for waiting in queues.values():
            waiting.clear()
        return f"Dropped:\n{listing}"
    return listing or "Nothing is waiting."


def _brief(message: Message) -> str:
    if isinstance(message, CustomMessage):
        return f"({message.kind})"
    return one_line(message.typed if isinstance(message, UserMessage) else message.text, 200)


def _required(args: str, usage: str) -> str:
    if not args.strip():
        raise UsageError(f"Usage: {usage}")
    return args


def _columns(rows: Iterable[Sequence[str]]) -> str:
    table = list(rows)
    widths = [min(max(map(len, column)), _MAX_COLUMN) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
