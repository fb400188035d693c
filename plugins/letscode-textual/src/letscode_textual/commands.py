"""The slash commands that every frontend brings itself."""

from typing import TYPE_CHECKING

from markdown_it import MarkdownIt

from letscode import AssistantMessage, LetscodeError, printable
from letscode_textual.programs import copy as copy_text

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
        await copy_text(app, text)
        app.ui.notify(f"Sent {len(text):,} characters to the clipboard.")

    def leave() -> None:
        """Leave (Ctrl+D)."""
        app.conversation.leave()

    commands = app.agent.commands
    for name, switch in (("verbose", verbose), ("footer", footer), ("panel", panel)):
        commands.add(
            name, switch, usage="[on|off]", complete=lambda _: ["on", "off"], while_running=True
        )
    commands.add("edit", edit, usage="[TEXT]", while_running=True)
    commands.add("copy", copy, usage="[code]", complete=lambda _: ["code"], while_running=True)
    for name in ("quit", "exit"):
        commands.add(name, leave, while_running=True)


def _switched(now: bool, args: str) -> bool:
    word = args.strip().lower()
    if word not in ("", "on", "off"):
        raise LetscodeError(f"Give on, off or nothing, not {word!r}.")
    return word == "on" if word else not now
