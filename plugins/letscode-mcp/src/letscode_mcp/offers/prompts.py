"""A server's prompts as slash commands."""

import shlex
from typing import TYPE_CHECKING

from letscode import CommandRegistry, Context, LetscodeError, Prompt, Text, one_line
from letscode_mcp.client.server import Server
from letscode_mcp.offers import content
from letscode_mcp.offers.names import plain, unique

if TYPE_CHECKING:
    from mcp import types


def register(registry: CommandRegistry, server: Server, prompt: "types.Prompt") -> str:
    """Add `/server:prompt`, and return the name that it got."""
    name = unique(
        f"{plain(server.name)}:{plain(prompt.name)}", (server.name, prompt.name), registry
    )
    wanted = {argument.name: bool(argument.required) for argument in prompt.arguments or ()}
    usage = one_line(" ".join(key if needed else f"[{key}]" for key, needed in wanted.items()), 200)

    async def run(args: str, ctx: Context) -> Prompt:
        try:
            values = parse_arguments(args, wanted)
        except ValueError as error:
            raise LetscodeError(f"{error}. Usage: /{name} {usage}".rstrip()) from None
        result = await server.ask(lambda link: link.client.get_prompt(prompt.name, values))
        dialogue = any(message.role != "user" for message in result.messages)
        parts = []
        for message in result.messages:
            speaker = f"{message.role}: " if dialogue else ""
            parts += content.headed(speaker, await content.from_block(message.content))
        await ctx.agent.ensure_model()  # Until then, the window is a guess.
        parts = content.within_limits(parts, ctx.agent.window)
        text = "\n\n".join(part.text for part in parts if isinstance(part, Text))
        return Prompt(text, tuple(part for part in parts if not isinstance(part, Text)))

    summary = one_line(prompt.description or prompt.title or f"A prompt of {server.name}", 120)
    registry.add(name, run, help=summary, usage=usage)
    return name


def parse_arguments(line: str, wanted: dict[str, bool]) -> dict[str, str]:
    """Read values given as `name=value` or in order. The last takes the words that are left."""
    line = line.strip()
    if len(wanted) == 1 and line and not line.startswith(('"', f"{next(iter(wanted))}=")):
        return dict.fromkeys(wanted, line)
    lexer = shlex.shlex(line, posix=True)
    # Apostrophes, backslashes and # are common in prose and code.
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    values: dict[str, str] = {}
    loose: list[str] = []
    for word in lexer:
        key, equals, value = word.partition("=")
        if equals and key in wanted:
            values[key] = value
        else:
            loose.append(word)
    free = [key for key in wanted if key not in values]
    if loose and not free:
        raise ValueError(f"There is no argument left for {loose[0]!r}")
    values |= zip(free, loose, strict=False)
    if len(loose) > len(free):
        values[free[-1]] = " ".join(loose[len(free) - 1 :])
    if missing := [key for key, needed in wanted.items() if needed and key not in values]:
        raise ValueError(f"Missing: {', '.join(missing)}")
    return values
