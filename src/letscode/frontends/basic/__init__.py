"""The default frontend: a conversation, or one rendered run, in the terminal's own scrollback."""

import os
import sys
from collections.abc import Sequence

from letscode.core.context import Agent
from letscode.core.messages import Part
from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.piped_lines import PipedLines
from letscode.frontends.basic.screen import Screen


class BasicFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        screen = Screen()
        typed = screen.terminal and os.isatty(0)
        # A one-shot run whose input is a pipe can still read keys from the terminal it draws on.
        if screen.styled and (typed or message is not None) and _may_read_keys():
            from letscode.frontends.basic.live.keyboard import LiveKeyboard

            return await LiveKeyboard(agent, message, attachments).run()
        conversation = Conversation(agent, screen, message, attachments)
        if typed and _may_read_keys():
            from letscode.frontends.basic.dumb_keyboard import DumbKeyboard

            return await DumbKeyboard(conversation).run()
        return await conversation.serve(None, PipedLines().next)


def _may_read_keys() -> bool:
    """Say whether this is the foreground job. Another would be suspended for reading keys."""
    try:
        return os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp()
    except OSError:  # Not the controlling terminal, so job control does not apply.
        return True
