"""The live prompt: the open block, the spinner, the draft and its menu, at a capable terminal."""

import asyncio
import contextlib
import functools
import importlib
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence

from prompt_toolkit.application import in_terminal
from prompt_toolkit.application.current import set_app
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.filters import Condition, vi_navigation_mode
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.layout import ConditionalContainer, Dimension, Window, processors
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl

from letscode.core.context import Agent
from letscode.core.messages import Part
from letscode.core.text import printable
from letscode.frontends.basic.activity import TICK_SECONDS
from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.draft import Draft
from letscode.frontends.basic.key_codes import KITTY_QUESTION
from letscode.frontends.basic.keys import KeyMap
from letscode.frontends.basic.live import Excerpt, LiveScreen, Rows
from letscode.frontends.basic.questions import Field, Hotkeys, OpenChoice, Picker
from letscode.frontends.basic.stray import stray_output_to
from letscode.frontends.basic.ui import are_hotkeys
from letscode.frontends.shared.style import clip

_INSTANT_SECONDS = 0.3  # What is over sooner needs no spinner.
_STATUS_SECONDS = 2  # The branch and the labels change without an event.


class Prompt:
    """The `Keyboard` of a terminal that can be drawn on."""

    def __init__(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> None:
        self._agent = agent
        self._screen = LiveScreen()
        self._paint = self._screen.paint
        self._conversation = Conversation(agent, self._screen, message, attachments)
        self._transcript = self._conversation.transcript
        self._transcript.at_live_prompt = message is None
        self._draft = Draft(self._conversation)
        self._keys = KeyMap(self._conversation, self._draft)
        self._question_waits = False
        self._warming: asyncio.TimerHandle | None = None
        self._app = self._screen.application(self._layout(), self._keys.bindings)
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
            if self._warming:
                self._warming.cancel()
            if self._app.is_running and not self._app.is_done:
                self._app.exit()
            await drawing
            self._screen.release()

    def await_message(self) -> None:
        self._draft.completer.files_changed()
        if not self._warming:
            self._screen.signal(KITTY_QUESTION)
            self._warming = asyncio.get_running_loop().call_later(0.1, self._warm_up)
        self._screen.refresh()

    def propose(self, text: str) -> bool:
        if has_draft := not self._conversation.one_shot:
            self._draft.replace(text)
        return has_draft

    async def settle(self) -> None:
        self._question_waits = True
        try:
            await self._draft.await_pause()
        finally:
            self._question_waits = False

    async def choose(self, options: Mapping[str, str]) -> str | None:
        return await self._draft.ask(Hotkeys(options) if are_hotkeys(options) else Picker(options))

    async def choose_or_type(self, options: Mapping[str, str]) -> str | None:
        return await self._draft.ask(OpenChoice(options))

    async def read_line(self, *, secret: bool) -> str | None:
        return await self._draft.ask(Field(secret=secret))

    @contextlib.asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        async with in_terminal():
            self._screen.flush_scrollback()
            yield

    async def prepare(self) -> None:
        """Keys are taken while the HTTP stack loads, which the event loop could not do itself."""
        if not self._conversation.one_shot:
            await asyncio.to_thread(_import_ahead, "letscode.llm.discovery", "httpcore")

    def _choose_editing_mode(self, keys: object) -> None:
        vi = self._conversation.switches["vi"]
        self._app.editing_mode = EditingMode.VI if vi else EditingMode.EMACS

    def _warm_up(self) -> None:
        threading.Thread(target=_load_what_an_answer_needs, daemon=True).start()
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
        return Rows(
            rows, editor, parked=lambda: bool(self._conversation.activity) and not draft.field
        )

    def _above(self) -> list[str]:
        question, activity = self._draft.question, self._transcript.activity
        if isinstance(question, Hotkeys):
            return [*question.rows(self._paint, self._screen.width), ""]
        if isinstance(question, Picker) and question.title:
            return ["", self._paint(question.title, "bold")]
        if question:
            return []
        if not activity:
            return ["", *self._pinned()]
        self._screen.refresh(within=TICK_SECONDS)
        if activity.seconds < _INSTANT_SECONDS and not self._transcript.running:
            return ["", *self._pinned()]
        frame, words = activity.describe()
        if self._question_waits and self._draft.buffer.text:
            words = "A question is waiting for you to pause"
        elif queued := self._transcript.queued:
            words += f" · {queued} queued"
        hint = " · Esc stops" if self._conversation.serving else " · Ctrl+C exits"
        if self._transcript.command_running:
            hint += " · Ctrl+B backgrounds it"
        status = self._paint(clip(words + hint, self._screen.width - 2), "dim")
        rows = self._transcript.open_rows(max(self._screen.size[1] // 2 - 2, 1))
        return [*rows, "", f"{self._paint(frame, 'cyan')} {status}", *self._pinned()]

    def _pinned(self) -> list[str]:
        lines = [line for lines in self._conversation.ui.pinned.values() for line in lines]
        room = max(self._screen.size[1] // 4, 2)
        if len(lines) > room:
            lines[room - 1 :] = [f"… {len(lines) - room + 1} more"]
        flat = (printable(line).replace("\n", " ") for line in lines)
        return [clip(f"  {line}", self._screen.width) for line in flat]

    def _below(self) -> list[str]:
        width, menu = self._screen.width, self._draft.menu
        if menu:
            rows = menu.rows(self._paint, width, self._screen.size[1] // 2 - 2)
            if isinstance(self._draft.question, Picker) and not self._draft.question.matches:
                note = "  Nothing matches. Choose with Up or Down, then Enter."
                rows.append(self._paint(clip(note, width), "yellow"))
            return rows
        if self._keys.interrupted:
            return [self._paint(clip("  Press Ctrl+C again to exit.", width), "dim")]
        if self._conversation.one_shot:
            return []
        self._screen.refresh(within=_STATUS_SECONDS)
        return [self._paint(f"  {self._conversation.status(width - 2)}", "dim")]

    def _prefix(self, line: int, wrap: int) -> StyleAndTextTuples:
        if line or wrap:
            return [("", "  ")]
        if self._draft.field:
            return [("bold ansimagenta", "> ")]
        return [("bold ansiyellow", ": ") if vi_navigation_mode() else ("bold ansicyan", "› ")]

    def _placeholder(self) -> StyleAndTextTuples:
        if self._draft.buffer.text:
            return []
        if self._draft.field:
            hint = self._draft.field.placeholder
        elif self._draft.question:
            redirects = self._transcript.running and not self._conversation.one_shot
            hint = "Press a letter" + ", or say what to do instead" * redirects
        elif self._conversation.steers:
            hint = "Type to queue a message for the next turn"
        elif self._transcript.running:
            hint = "Type to redirect; /steer and /follow-up queue"
        else:
            hint = "" if self._conversation.activity else "/ commands   @ files   ! shell"
        return _fragments(self._paint(clip(hint, self._screen.width * 2 // 3), "dim"))


def _window(rows: Callable[[], list[str]]) -> ConditionalContainer:
    """A window as high as `rows()`, which is called once a frame."""
    control = FormattedTextControl(lambda: _fragments("\n".join(row or " " for row in rows())))
    window = Window(control, dont_extend_height=True)
    return ConditionalContainer(window, Condition(lambda: bool(control.preferred_width(1))))


@functools.lru_cache(16)
def _fragments(painted: str) -> StyleAndTextTuples:
    """Runs of one style, since the parser's one fragment a character is slow to lay out."""
    runs = itertools.groupby(to_formatted_text(ANSI(painted)), lambda fragment: fragment[0])
    return [(style, "".join(fragment[1] for fragment in run)) for style, run in runs]


def _import_ahead(*modules: str) -> None:
    with contextlib.suppress(Exception):  # Whatever fails here fails again, and is reported, then.
        for name in modules:
            importlib.import_module(name)


def _load_what_an_answer_needs() -> None:
    """On first use, each of these would keep the keys waiting."""
    _import_ahead("letscode.llm.chat", f"{__package__}.markdown")
    with contextlib.suppress(Exception):
        from letscode.frontends.basic.highlight import lexer_for

        lexer_for("python")
