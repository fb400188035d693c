"""The default frontend: a conversation, or one rendered run, in the terminal's own scrollback."""

import os
from collections.abc import Sequence

from letscode.core.context import Agent
from letscode.core.messages import Part
from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.piped_lines import PipedLines
from letscode.frontends.basic.screen import Screen
from letscode.util.terminal import in_foreground


class BasicFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        screen = Screen()
        typed = screen.terminal and os.isatty(0)
        # A one-shot run whose input is a pipe can still read keys from the terminal it draws on.
        if screen.styled and (typed or message is not None) and in_foreground(1):
            from letscode.frontends.basic.live.keyboard import LiveKeyboard

            return await LiveKeyboard(agent, message, attachments).run()
        conversation = Conversation(agent, screen, message, attachments)
        if typed and in_foreground(1):
            from letscode.frontends.basic.dumb_keyboard import DumbKeyboard

            return await DumbKeyboard(conversation).run()
        return await conversation.serve(None, PipedLines().next)
