"""The commands of every frontend at a terminal."""

import shutil
from collections.abc import Callable, Sequence

from letscode.core.commands import Prompt
from letscode.core.context import Agent, Context
from letscode.core.errors import LetscodeError
from letscode.core.messages import AssistantMessage
from letscode.core.ui import offer_draft, terminal_lender
from letscode.frontends.shared.desktop import copy_to_clipboard, pager_paint, run_pager
from letscode.util.text import plural, printable


def add_terminal_commands(
    agent: Agent, *, leave: Callable[[], None], copy_by_terminal: Callable[[str], bool]
) -> None:
    async def copy(args: str) -> None:
        """Copy the last answer, or its last block of code"""
        text = _to_copy(agent, args)
        size = plural(text.count("\n") + 1, "line")
        if await copy_to_clipboard(text):
            agent.ui.notify(f"Copied {size}.")
        elif copy_by_terminal(text):
            agent.ui.notify(f"Sent {size} to the terminal's clipboard, if it allows that (OSC 52).")
        else:
            raise LetscodeError("No clipboard was found. Install wl-copy, xclip or xsel.")

    add_command(agent, "edit", _edit, "[TEXT]")
    add_command(agent, "copy", copy, "[code]", ("code",))
    add_command(agent, "transcript", _transcript)
    for name in ("quit", "exit"):
        add_command(agent, name, leave, help="Leave (Ctrl+D)")


def add_command(
    agent: Agent,
    name: str,
    run: Callable[..., object],
    usage: str = "",
    words: Sequence[str] = (),
    help: str | None = None,
) -> None:
    """Add a terminal's command. A plugin's of the same name wins, whenever it comes."""
    if name not in agent.commands:
        agent.commands._view("", built_in=True).add(
            name,
            run,
            help=help,
            usage=usage,
            complete=lambda _: words,
            while_running=True,
        )


async def _edit(args: str, ctx: Context) -> Prompt | None:
    """Write a message in $EDITOR (Ctrl+G)"""
    if not ctx.ui.interactive:
        raise LetscodeError("/edit needs a terminal.")
    text = (await ctx.ui.edit(args) or "").rstrip()
    return Prompt(text) if text and not offer_draft(ctx.ui, text) else None


async def _transcript(ctx: Context) -> None:
    """Page through the whole conversation, with results in full (Ctrl+O)"""
    from letscode.frontends.shared.full_transcript import full_transcript

    if not (lender := terminal_lender(ctx.ui)):
        raise LetscodeError("/transcript needs a terminal. /export saves the conversation.")
    width = shutil.get_terminal_size().columns - 1
    if not (text := full_transcript(ctx.agent, pager_paint(), width)):
        raise LetscodeError("Nothing has been said yet.")
    async with lender():
        await run_pager(text, at_end=True)


def _to_copy(agent: Agent, args: str) -> str:
    if args not in ("", "code"):
        raise LetscodeError("Use /copy for the last answer, or /copy code for its last code.")
    messages = reversed(agent.session.messages)
    text = next((m.text for m in messages if isinstance(m, AssistantMessage) and m.text), "")
    if not text:
        raise LetscodeError("There is no answer to copy yet.")
    if not args:
        return printable(text)
    from markdown_it import MarkdownIt

    blocks = [token.content for token in MarkdownIt().parse(printable(text)) if token.tag == "code"]
    if not blocks:
        raise LetscodeError("The last answer has no block of code; /copy takes all of it.")
    return blocks[-1].removesuffix("\n")
