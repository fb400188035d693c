"""A conversation at a terminal that can be drawn on, with a prompt that stays live."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence

from prompt_toolkit.application import in_terminal
from prompt_toolkit.application.current import set_app
from prompt_toolkit.enums import EditingMode

from letscode.core.context import Agent
from letscode.core.messages import Part
from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.live.draft import Draft
from letscode.frontends.basic.live.key_codes import KITTY_QUESTION
from letscode.frontends.basic.live.key_map import KeyMap
from letscode.frontends.basic.live.layout import PromptLayout
from letscode.frontends.basic.live.questions import Field, Hotkeys, OpenChoice, Picker
from letscode.frontends.basic.live.screen import LiveScreen
from letscode.frontends.basic.live.stray_output import stray_output_to
from letscode.frontends.shared.choices import Choices


class LiveKeyboard:
    """The `Keyboard` that prompt_toolkit reads."""

    def __init__(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> None:
        self._screen = LiveScreen()
        self._conversation = Conversation(agent, self._screen, message, attachments)
        self._conversation.transcript.at_live_prompt = message is None
        self._draft = Draft(self._conversation)
        self._keys = KeyMap(self._conversation, self._draft)
        self._layout = PromptLayout(self._conversation, self._screen, self._draft, self._keys)
        self._has_prompted = self._is_lent = False
        self._app = self._screen.application(self._layout.rows(), self._keys.bindings)
        self._app.key_processor.before_key_press += self._keys.before_key
        self._app.key_processor.after_key_press += self._keys.after_key
        self._app.key_processor.before_key_press += self._choose_editing_mode
        vi = self._conversation.options.keys == "vi"
        self._conversation.add_switch("vi", "Edit the draft with vi's keys", "Vi editing", vi)

    async def run(self) -> int:
        drawing = asyncio.create_task(self._draw())
        try:
            await asyncio.sleep(0)  # The terminal is ours before any plugin runs.
            with set_app(self._app), stray_output_to(self._conversation.ui.notify):
                return await self._conversation.serve(self)
        finally:
            if self._app.is_running and not self._app.is_done:
                self._app.exit()
            await drawing
            self._screen.release()

    def take_over(self) -> None:
        self._screen.begin_afresh(self._conversation.transcript.written)
        if not self._is_lent:
            self._screen.signal(KITTY_QUESTION)

    def await_message(self) -> None:
        self._draft.completer.files_changed()
        if not self._has_prompted:
            self._has_prompted = True
            self._screen.signal(KITTY_QUESTION)
            self._conversation.typing(self._draft.buffer.text)  # It may have been typed already.
        self._screen.refresh()

    def propose(self, text: str) -> bool:
        if has_draft := not self._conversation.one_shot:
            self._draft.replace(text)
        return has_draft

    async def settle(self) -> None:
        self._layout.question_waits = True
        try:
            await self._draft.await_pause()
        finally:
            self._layout.question_waits = False

    async def choose(self, options: Mapping[str, str]) -> str | None:
        kind = Hotkeys if Choices(options).are_hotkeys else Picker
        return await self._draft.ask(kind(options))

    async def choose_or_type(self, options: Mapping[str, str]) -> str | None:
        return await self._draft.ask(OpenChoice(options))

    async def read_line(self, *, secret: bool) -> str | None:
        return await self._draft.ask(Field(secret=secret))

    @contextlib.asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        async with in_terminal():
            self._screen.flush_scrollback()
            self._is_lent = True
            try:
                yield
            finally:
                self._is_lent = False

    def _choose_editing_mode(self, keys: object) -> None:
        vi = self._conversation.switches["vi"]
        self._app.editing_mode = EditingMode.VI if vi else EditingMode.EMACS

    async def _draw(self) -> None:
        try:
            with contextlib.suppress(EOFError):  # The terminal has gone.
                await self._app.run_async(handle_sigint=False, set_exception_handler=False)
        finally:
            self._conversation.abandon(1)
