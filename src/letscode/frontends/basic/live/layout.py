"""What the live rows hold: the open block, the spinner, the draft, a menu and the status line."""

import functools
import itertools
from collections.abc import Callable

from prompt_toolkit.filters import Condition, vi_navigation_mode
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.layout import ConditionalContainer, Dimension, Window, processors
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl

from letscode.frontends.basic.conversation import Conversation
from letscode.frontends.basic.live.draft import Draft
from letscode.frontends.basic.live.key_map import KeyMap
from letscode.frontends.basic.live.long_lines import Excerpt, WordWrap
from letscode.frontends.basic.live.questions import Picker, Question
from letscode.frontends.basic.live.screen import LiveScreen, Rows
from letscode.frontends.basic.scrollback.activity import TICK_SECONDS, Activity
from letscode.frontends.shared.style import clip
from letscode.util.text import printable

_INSTANT_SECONDS = 0.3  # What is over sooner needs no spinner.
_STATUS_SECONDS = 2  # The branch and the labels change without an event.
_ROWS_AROUND_ANSWERS = 6


class PromptLayout:
    def __init__(
        self, conversation: Conversation, screen: LiveScreen, draft: Draft, keys: KeyMap
    ) -> None:
        self._conversation = conversation
        self._transcript = conversation.transcript
        self._screen = screen
        self._paint = screen.paint
        self._draft = draft
        self._keys = keys
        self.question_waits = False
        """Whether a question is held back until the typing pauses."""

    def rows(self) -> Rows:
        draft = self._draft
        secret = Condition(lambda: bool(draft.field and draft.field.secret))
        control = BufferControl(
            draft.buffer,
            input_processors=[
                Excerpt(),
                processors.ConditionalProcessor(processors.PasswordProcessor(), secret),
                processors.TabsProcessor(char1=" ", char2=" "),
                WordWrap(indent=2),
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
        if question:
            return self._answers(question)
        if not activity:
            return ["", *self._pinned()]
        self._screen.refresh(within=TICK_SECONDS)
        if activity.seconds < _INSTANT_SECONDS and not self._transcript.running:
            return ["", *self._pinned()]
        rows = self._transcript.open_rows(max(self._screen.size[1] // 2 - 2, 1))
        return [*rows, "", self._spinner_row(activity), *self._pinned()]

    def _answers(self, question: Question) -> list[str]:
        width = self._screen.width
        rows = question.menu.rows(self._paint, width, self._screen.size[1] - _ROWS_AROUND_ANSWERS)
        if isinstance(question, Picker) and question.title:
            rows[:0] = ["", self._paint("? ", "bold magenta") + self._paint(question.title, "bold")]
        if isinstance(question, Picker) and not question.matches:
            note = "  Nothing matches. Choose with Up or Down, then Enter."
            rows.append(self._paint(clip(note, width), "yellow"))
        return [*rows, ""]

    def _spinner_row(self, activity: Activity) -> str:
        frame, words = activity.describe(self._conversation.countdown)
        if self.question_waits and self._draft.buffer.text:
            words = "A question is waiting for you to pause"
        elif queued := self._transcript.queued:
            words += f" · {queued} queued"
        hint = " · Esc stops" if self._conversation.serving else " · Ctrl+C exits"
        if self._transcript.command_running:
            hint += " · Ctrl+B backgrounds it"
        status = self._paint(clip(words + hint, self._screen.width - 2), "dim")
        return f"{self._paint(frame, 'cyan')} {status}"

    def _pinned(self) -> list[str]:
        lines = [line for lines in self._conversation.ui.pinned.values() for line in lines]
        room = max(self._screen.size[1] // 4, 2)
        if len(lines) > room:
            lines[room - 1 :] = [f"… {len(lines) - room + 1} more"]
        flat = (printable(line).replace("\n", " ") for line in lines)
        return [clip(f"  {line}", self._screen.width) for line in flat]

    def _below(self) -> list[str]:
        width = self._screen.width
        if menu := self._draft.suggestions:
            return menu.rows(self._paint, width, self._screen.size[1] // 2 - 2)
        if self._keys.interrupted:
            return [self._paint(clip("  Press Ctrl+C again to exit.", width), "dim")]
        if self._conversation.one_shot:
            return []
        self._screen.refresh(within=_STATUS_SECONDS)
        return [self._paint(f"  {self._conversation.status(width - 2)}", "dim")]

    def _prefix(self, line: int, wrap: int) -> StyleAndTextTuples:
        if line or wrap:
            return [("", "  ")]
        if self._draft.question:
            return [("bold ansimagenta", "› ")]
        return [("bold ansiyellow", ": ") if vi_navigation_mode() else ("bold ansicyan", "› ")]

    def _placeholder(self) -> StyleAndTextTuples:
        if self._draft.buffer.text:
            return []
        if self._draft.field:
            hint = self._draft.field.placeholder
        elif self._draft.question:
            hint = "Press a letter"
            if self._transcript.running and not self._conversation.one_shot:
                hint += ", or say what to do instead"
        elif self._conversation.steers:
            hint = "Type to queue a message for the next turn"
        elif self._transcript.running:
            hint = "Type to redirect; /steer and /follow-up queue"
        else:
            hint = "" if self._conversation.activity else "/ commands   @ files   ! shell"
        return _fragments(self._paint(clip(hint, self._screen.width * 2 // 3), "dim"))


def _window(rows: Callable[[], list[str]]) -> ConditionalContainer:
    """Make a window as high as `rows()`, which is called once a frame."""
    control = FormattedTextControl(lambda: _fragments("\n".join(row or " " for row in rows())))
    window = Window(control, dont_extend_height=True)
    return ConditionalContainer(window, Condition(lambda: bool(control.preferred_width(1))))


@functools.lru_cache(16)
def _fragments(painted: str) -> StyleAndTextTuples:
    """Parse styled text into runs of one style: one fragment a character is slow to lay out."""
    runs = itertools.groupby(to_formatted_text(ANSI(painted)), lambda fragment: fragment[0])
    return [(style, "".join(fragment[1] for fragment in run)) for style, run in runs]
