"""The slash commands that every frontend brings itself."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt

from letscode import AssistantMessage, LetscodeError, printable

if TYPE_CHECKING:
    from letscode_textual.app import LetscodeApp


def add_commands(app: "LetscodeApp") -> None:
    def verbose(args: str) -> None:
        """Unfold or fold calls, results and reasoning."""
        app.transcript.set_verbose(_switched(app.transcript.verbose, args))

    def footer(args: str) -> None:
        """Show or hide the model, tokens and cost."""
        app.status.footer = _switched(app.status.footer, args)

    def panel(args: str) -> None:
        """Show or hide the session tree and the diff (Ctrl+T)."""
        app.show_panel(_switched(app.panel.display, args))

    async def edit(args: str) -> None:
        """Write the draft in $EDITOR (Ctrl+G)."""
        await app.edit_draft(args or app.draft.text)

    async def copy(args: str) -> None:
        """Copy the last answer, or its last block of code."""
        replies = (
            m for m in reversed(app.agent.session.messages) if isinstance(m, AssistantMessage)
        )
        text = printable(next((reply.text for reply in replies if reply.text), ""))
        if args.strip() == "code":
            blocks = [t.content for t in MarkdownIt().parse(text) if t.tag == "code"]
            text = blocks[-1].removesuffix("\n") if blocks else ""
        elif args.strip():
            raise LetscodeError("Use /copy or /copy code.")
        if not text:
            raise LetscodeError(f"There is no {args.strip() or 'answer'} to copy.")
        await app.copy(text)
        app.ui.notify(f"Sent {len(text):,} characters to the clipboard.")

    def leave() -> None:
        """Leave (Ctrl+D)."""
        app.conversation.leave()

    def add(name: str, run: Callable[..., object], usage: str = "", *words: str) -> None:
        app.agent.commands.add(
            name, run, usage=usage, complete=lambda _: words, while_running=True, fallback=True
        )

    for switch in (verbose, footer, panel):
        add(switch.__name__, switch, "[on|off]", "on", "off")
    add("edit", edit, "[TEXT]")
    add("copy", copy, "[code]", "code")
    add("quit", leave)
    add("exit", leave)


def _switched(now: bool, args: str) -> bool:
    word = args.strip().lower()
    if word not in ("", "on", "off"):
        raise LetscodeError(f"Give on, off or nothing, not {word!r}.")
    return word == "on" if word else not now
