"""The commands that belong to the terminal."""

import base64
from collections.abc import Callable

from letscode.core.context import Agent
from letscode.core.errors import LetscodeError
from letscode.core.messages import AssistantMessage
from letscode.core.offers import Prompt
from letscode.core.text import printable
from letscode.frontends.basic.style import plural
from letscode.frontends.basic.transcript import Transcript
from letscode.frontends.basic.ui import TerminalUI


class Commands:
    def __init__(
        self, agent: Agent, transcript: Transcript, ui: TerminalUI, leave: Callable[[], None]
    ) -> None:
        self._agent = agent
        self._transcript = transcript
        self._ui = ui
        self._leave = leave

    def register(self) -> None:
        """A plugin that has taken one of these names keeps it."""
        switch = ("on", "off")
        for name, run, usage, words in (
            ("verbose", self.verbose, "[on|off]", switch),
            ("footer", self.footer, "[on|off]", switch),
            ("edit", self.edit, "[TEXT]", ()),
            ("copy", self.copy, "[code]", ("code",)),
            ("quit", self.quit, "", ()),
            ("exit", self.quit, "", ()),
        ):
            if name not in self._agent.commands:
                self._agent.commands.add(
                    name, run, usage=usage, complete=_offer(words), while_running=True
                )

    def verbose(self, args: str) -> None:
        """Show arguments, results and reasoning in full"""
        self._transcript.verbose = self._switch("Verbose output", self._transcript.verbose, args)

    def footer(self, args: str) -> None:
        """Show or hide the line of tokens and cost after each turn"""
        self._transcript.footer = self._switch("The footer", self._transcript.footer, args)

    async def edit(self, args: str) -> Prompt | None:
        """Write a message in $EDITOR (Ctrl+G)"""
        if not (keyboard := self._ui.keyboard):
            raise LetscodeError("/edit needs a terminal.")
        text = (await self._ui.edit(args) or "").rstrip()
        return Prompt(text) if text and not keyboard.propose(text) else None

    async def copy(self, args: str) -> None:
        """Copy the last answer, or its last block of code"""
        from letscode.frontends.shared.desktop import copy_to_clipboard

        if args.strip() not in ("", "code"):
            raise LetscodeError("Use /copy for the last answer, or /copy code for its last code.")
        messages = reversed(self._agent.session.messages)
        text = next((m.text for m in messages if isinstance(m, AssistantMessage) and m.text), "")
        if not text:
            raise LetscodeError("There is no answer to copy yet.")
        text = _last_code(text) if args.strip() else printable(text)
        size = plural(text.count("\n") + 1, "line")
        screen = self._transcript.screen
        if await copy_to_clipboard(text):
            self._ui.notify(f"Copied {size}.")
        elif not screen.styled:
            raise LetscodeError("No clipboard was found. Install wl-copy, xclip or xsel.")
        else:
            screen.signal(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a")
            self._ui.notify(f"Sent {size} to the terminal's clipboard, if it allows that (OSC 52).")

    def quit(self) -> None:
        """Leave (Ctrl+D)"""
        self._leave()

    def _switch(self, what: str, state: bool, args: str) -> bool:
        wanted = {"": not state, "on": True, "off": False}.get(args.strip().lower())
        if wanted is None:
            raise LetscodeError(f"{what} can be on or off, not {args.strip()!r}.")
        self._ui.notify(f"{what} is {'on' if wanted else 'off'}.")
        return wanted


def _offer(words: tuple[str, ...]) -> Callable[[object], tuple[str, ...]]:
    return lambda ctx: words


def _last_code(text: str) -> str:
    from letscode.frontends.basic.splitter import Splitter

    splitter = Splitter()
    splitter.feed(text)
    splitter.close()
    lines: list[str] = []
    for block in splitter.take():
        if block.kind == "code":
            if not block.continued:
                lines.clear()
            lines += ["", *block.lines] if block.spaced and block.continued else block.lines
    if not lines:
        raise LetscodeError("The last answer has no block of code; /copy takes all of it.")
    return "\n".join(lines)
