"""The live prompt: the open block, the spinner, the draft and its menu, at a capable terminal."""

import asyncio
import contextlib
import importlib
import threading
from collections.abc import Callable, Mapping, Sequence

from prompt_toolkit.application import in_terminal
from prompt_toolkit.application.current import set_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.layout import ConditionalContainer, Dimension, Window, processors
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl

from letscode.core.context import Agent
from letscode.core.errors import LetscodeError
from letscode.core.messages import Part
from letscode.core.text import one_line
from letscode.frontends.basic.activity import TICK_SECONDS
from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.draft import Draft
from letscode.frontends.basic.keys import KeyMap
from letscode.frontends.basic.live import Excerpt, LiveScreen, Rows
from letscode.frontends.basic.questions import Field, Hotkeys, Picker
from letscode.frontends.basic.stray import stray_output_to
from letscode.frontends.basic.style import clip
from letscode.frontends.basic.ui import are_hotkeys

_INSTANT_SECONDS = 0.3  # What is over sooner needs no spinner.


class Prompt:
    """The `Keyboard` of a terminal that can be drawn on."""

    def __init__(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> None:
        self._agent = agent
        self._screen = LiveScreen()
        self._paint = self._screen.paint
        self._conversation = Conversation(agent, self._screen, message, attachments)
        self._transcript = self._conversation.transcript
        self._draft = Draft(self._conversation)
        self._keys = KeyMap(self._conversation, self._draft)
        self._question_waits = False
        self._warming: asyncio.TimerHandle | None = None
        self._app = self._screen.application(self._layout(), self._keys.bindings)
        self._app.key_processor.before_key_press += self._keys.before_key
        self._app.key_processor.after_key_press += self._keys.after_key

    async def run(self) -> int:
        drawing = asyncio.create_task(self._draw())
        try:
            await asyncio.sleep(0)  # The terminal is ours before any plugin runs.
            with stray_output_to(self._conversation.ui.notify):
                return await self._conversation.run(self)
        finally:
            if self._warming:
                self._warming.cancel()
            if self._app.is_running and not self._app.is_done:
                self._app.exit()
            await drawing
            self._screen.release()

    def await_message(self) -> None:
        self._draft.completer.files_changed()
        if not self._warming:
            self._warming = asyncio.get_running_loop().call_later(0.1, self._warm_up)
        self._screen.refresh()

    def propose(self, text: str) -> bool:
        if has_draft := not self._conversation.one_shot:
            self._draft.set(text)
        return has_draft

    async def settle(self) -> None:
        self._question_waits = True
        try:
            await self._draft.await_pause()
        finally:
            self._question_waits = False

    async def choose(self, options: Mapping[str, str]) -> str | None:
        return await self._draft.ask(Hotkeys(options) if are_hotkeys(options) else Picker(options))

    async def read_line(self, *, secret: bool) -> str | None:
        return await self._draft.ask(Field(secret=secret))

    async def edit(self, text: str, suffix: str) -> str | None:
        from letscode.frontends.shared.desktop import run_editor

        try:
            with set_app(self._app):
                async with in_terminal():
                    return await run_editor(text, suffix)
        except LetscodeError as error:
            self._conversation.ui.notify(str(error), "error")
            return None

    def _warm_up(self) -> None:
        threading.Thread(target=_import_ahead, daemon=True).start()
        # Outside a repository the paths could be a whole home folder, so they wait for an @.
        if (self._agent.settings.project_root / ".git").exists():
            self._draft.completer.suggest("@")  # which lists the paths

    async def _draw(self) -> None:
        try:
            with contextlib.suppress(EOFError):  # The terminal has gone.
                await self._app.run_async(handle_sigint=False, set_exception_handler=False)
        finally:
            self._conversation.abandon(1)

    def _layout(self) -> Rows:
        draft = self._draft
        secret = Condition(lambda: bool(draft.field and draft.field.secret))
        control = BufferControl(
            draft.buffer,
            input_processors=[
                Excerpt(),
                processors.ConditionalProcessor(processors.PasswordProcessor(), secret),
                processors.TabsProcessor(char1=" ", char2=" "),
                processors.AfterInput(self._placeholder),
            ],
        )
        editor = Window(
            control,
            wrap_lines=True,
            get_line_prefix=self._prefix,
            dont_extend_height=True,
            height=lambda: Dimension(min=1, max=max(self._screen.size[1] // 3, 1)),
        )
        # A one-shot run has no draft, but a question needs a line for its answer.
        shown = Condition(lambda: not self._conversation.one_shot or bool(draft.question))
        rows = [_window(self._above), ConditionalContainer(editor, shown), _window(self._below)]
        return Rows(rows, editor, parked=lambda: self._conversation.busy and not draft.field)

    def _above(self) -> list[str]:
        question, activity = self._draft.question, self._transcript.activity
        if isinstance(question, Hotkeys):
            return [*question.rows(self._paint, self._screen.width), ""]
        if isinstance(question, Picker) and question.title:
            return ["", self._paint(question.title, "bold")]
        if question:
            return []
        if not activity:
            return [""]
        self._screen.refresh(within=TICK_SECONDS)
        if activity.seconds < _INSTANT_SECONDS and not self._transcript.running:
            return [""]
        frame, words = activity.describe()
        if self._question_waits and self._draft.buffer.text:
            words = "A question is waiting for you to pause"
        elif queued := self._transcript.queued:
            words += f" · {queued} queued"
        hint = " · Esc stops" if self._conversation.serving else " · Ctrl+C exits"
        status = self._paint(clip(words + hint, self._screen.width - 2), "dim")
        rows = self._transcript.open_rows(max(self._screen.size[1] // 2 - 2, 1))
        return [*rows, "", f"{self._paint(frame, 'cyan')} {status}"]

    def _below(self) -> list[str]:
        width, menu = self._screen.width, self._draft.menu
        if menu and menu.items:
            return menu.rows(self._paint, width, self._screen.size[1] // 2 - 2)
        if isinstance(self._draft.question, Picker):
            return [self._paint("  Nothing matches.", "dim")]
        if self._keys.interrupted:
            return [self._paint(clip("  Press Ctrl+C again to exit.", width), "dim")]
        return []

    def _prefix(self, line: int, wrap: int) -> StyleAndTextTuples:
        if line or wrap:
            return [("", "  ")]
        if self._draft.field:
            return [("bold ansimagenta", "> ")]
        labels = one_line(" · ".join(self._agent.labels.values()), self._screen.width * 2 // 3)
        return [("ansimagenta", f"{labels} " if labels else ""), ("bold ansicyan", "› ")]

    def _placeholder(self) -> StyleAndTextTuples:
        if self._draft.buffer.text:
            return []
        if self._draft.field:
            hint = self._draft.field.placeholder
        elif self._draft.question:
            redirects = self._transcript.running and not self._conversation.one_shot
            hint = "Press a letter" + ", or say what to do instead" * redirects
        elif self._transcript.running:
            hint = "Type to redirect; /steer and /follow-up queue"
        else:
            hint = "" if self._conversation.busy else "/ commands   @ files   ! shell"
        return to_formatted_text(ANSI(self._paint(clip(hint, self._screen.width * 2 // 3), "dim")))


def _window(rows: Callable[[], list[str]]) -> ConditionalContainer:
    """A window as high as `rows()`, which is called once a frame."""
    control = FormattedTextControl(lambda: ANSI("\n".join(row or " " for row in rows())))
    window = Window(control, dont_extend_height=True)
    return ConditionalContainer(window, Condition(lambda: bool(control.preferred_width(1))))


def _import_ahead() -> None:
    """On first use, each of these would keep the keys waiting."""
    with contextlib.suppress(Exception):  # Whatever fails here fails again, and is reported, then.
        for name in ("letscode.llm.chat", "httpcore", f"{__package__}.markdown"):
            importlib.import_module(name)
        from letscode.frontends.basic.highlight import lexer_for

        lexer_for("python")
