"""The layout and the keys."""

import asyncio
import contextvars
import time
from collections.abc import Sequence

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import OptionList

from letscode import (
    Agent,
    AgentStart,
    Event,
    FileDetails,
    Part,
    SessionChange,
    ToolExecutionEnd,
    ToolExecutionStart,
    TurnStart,
    copy_to_clipboard,
    one_line,
)
from letscode_textual.conversation import Conversation
from letscode_textual.dialog import Dialog, Question
from letscode_textual.draft import Draft
from letscode_textual.panel import Panel
from letscode_textual.questions import Hotkeys
from letscode_textual.status import Status
from letscode_textual.transcript import Transcript
from letscode_textual.ui import TextualUI

INTERRUPTED = 130
PANEL_FROM_COLUMNS = 110
_SECOND_PRESS_SECONDS = 2
_DURING_A_QUESTION = {"interrupt", "quit", "page"}


class LetscodeApp(App[None], inherit_bindings=False):
    TITLE = "letscode"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Draft"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        Binding(key, action, priority=True)
        for key, action in {
            "escape": "stop",
            "ctrl+c": "interrupt",
            "ctrl+d": "end_of_input",
            "ctrl+q": "quit",
            "ctrl+b": "background",
            "ctrl+g": "edit",
            "ctrl+r": "search_history",
            "ctrl+t": "panel",
            "ctrl+o": "command('/transcript')",
            "f6": "next_pane",
            "shift+tab": "command('/permissions next')",
            "pageup": "page(-1)",
            "pagedown": "page(1)",
        }.items()
    ]

    def __init__(
        self, agent: Agent, message: str | None = None, attachments: Sequence[Part] = ()
    ) -> None:
        super().__init__()
        self.agent, self._message = agent, message
        self.transcript = Transcript(agent)
        self.panel = Panel()
        self.conversation = Conversation(
            agent, attachments, self.transcript, self.panel, self._on_rest
        )
        self.status = Status(self.conversation)
        self.draft = Draft(self.conversation, self._enter)
        self.ui = agent.ui = TextualUI(
            self, self.conversation, self.transcript, self.panel, self.draft
        )
        self._serving: asyncio.Task[int] | None = None
        self._diff_is_old = False
        self._interrupted_at = float("-inf")

    def compose(self) -> ComposeResult:
        yield Horizontal(self.transcript, self.panel, id="panes")
        yield from (self.ui.pinned, self.draft.menu, self.draft, self.status)

    def on_mount(self) -> None:
        # Textual makes tasks start eagerly on Python 3.12, which other plugins do not expect.
        asyncio.get_running_loop().set_task_factory(None)
        self.ui.context = contextvars.copy_context()
        self._extend_keys(True)
        self.app_suspend_signal.subscribe(self, lambda _: self._extend_keys(False), immediate=True)
        self.app_resume_signal.subscribe(self, lambda _: self._extend_keys(True), immediate=True)
        self._unsubscribe = self.agent.subscribe(self._on_agent_event)
        if self._message:
            self.conversation.enter(self._message)
        self._serving = asyncio.create_task(self.conversation.run())
        self._serving.add_done_callback(lambda _: self.exit())

    async def abandon(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    def exit_code(self) -> int:
        if self._serving is None or self._serving.cancelled():
            return INTERRUPTED
        return self._serving.result()

    def on_unmount(self) -> None:
        self._unsubscribe()
        self._extend_keys(False)

    def _extend_keys(self, on: bool) -> None:
        """Ask for Shift+Enter in xterm's way too. Textual uses kitty's, which tmux lacks."""
        if self._driver:
            self._driver.write("\x1b[>4;1m" if on else "\x1b[>4m")

    def on_resize(self, event: events.Resize) -> None:
        if not self.panel.chosen:
            self.conversation.show_panel(event.size.width >= PANEL_FROM_COLUMNS)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.conversation.activity:
            self.ui.notify("Stop the run with Esc before moving in the tree.", "warning")
        else:
            self._enter(f"/tree {event.option_id}")
        self.draft.focus()

    def on_hotkeys_spoken(self, event: Hotkeys.Spoken) -> None:
        self.draft.past.add(event.text)
        self.conversation.enter(event.text, redirect=True)

    def on_dialog_resized(self, event: Dialog.Resized) -> None:
        if isinstance(self.screen, Question):
            parts = (self.ui.pinned, self.draft, self.status)
            below = sum(part.outer_size.height for part in parts if part.display)
            self.ui.make_room(event.rows - below)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if isinstance(self.screen, Question):
            return action in _DURING_A_QUESTION
        return action != "end_of_input" or not self.draft.text

    def show_panel(self, shown: bool) -> None:
        self.conversation.on_switch("panel", shown)
        self.draft.focus()

    async def copy(self, text: str) -> None:
        """Offer `text` to the terminal, and to a program for terminals that ignore that."""
        self.copy_to_clipboard(text)
        if not self.is_headless:
            await copy_to_clipboard(text)

    async def _edit_draft(self, text: str) -> None:
        edited = await self.ui.edit(text)
        self.draft.set(text if edited is None else edited.rstrip("\n"))

    def action_stop(self) -> None:
        if self.draft.has_focus:
            self.conversation.escape()
        self.draft.focus()

    def action_interrupt(self) -> None:
        conversation, now = self.conversation, time.monotonic()
        if selected := self.screen.get_selected_text() or self.draft.selected_text:
            conversation.aside(self.copy(selected))
            self.screen.clear_selection()
            self.draft.move_cursor(self.draft.cursor_location)
            return
        if not conversation.serving or now - self._interrupted_at < _SECOND_PRESS_SECONDS:
            conversation.abandon()
        elif conversation.activity:
            conversation.stop()
        elif isinstance(self.screen, Question):
            self.screen.give(None)
        elif self.draft.text:
            self.ui.offer_draft("")
            return
        else:
            self.ui.notify("Press Ctrl+C again to leave.")
        self._interrupted_at = now

    async def action_quit(self) -> None:
        self.action_end_of_input()

    def action_end_of_input(self) -> None:
        if self.conversation.serving:
            self.conversation.stop()
            self.conversation.leave()
        else:
            self.conversation.abandon()

    def action_background(self) -> None:
        self.conversation.background()

    def action_edit(self) -> None:
        def edit() -> None:
            self.conversation.aside(self._edit_draft(self.draft.whole_text))

        # Behind any letters that are still on their way to the draft.
        self.draft.call_later(edit)

    def action_search_history(self) -> None:
        async def search() -> None:
            entries = list(dict.fromkeys(reversed(self.draft.past.entries)))
            labels = {str(at): one_line(entry, 200) for at, entry in enumerate(entries)}
            if (at := await self.ui.select("Earlier input", labels)) is not None:
                self.ui.offer_draft(entries[int(at)])

        self.draft.typed_at = 0
        self.conversation.aside(search())

    def action_panel(self) -> None:
        self.show_panel(not self.panel.display)

    def action_next_pane(self) -> None:
        following: Widget = self.draft
        if self.focused is self.draft:
            following = self.panel.rows
        elif self.focused is self.panel.rows:
            following = self.panel.changes
        self.show_panel(True)
        following.focus()

    def action_command(self, command: str) -> None:
        self.conversation.press(command)

    def action_page(self, pages: int) -> None:
        view: Widget = self.transcript
        if isinstance(self.screen, Question):
            scrolling = (part for part in self.screen.query("*") if part.max_scroll_y)
            view = next(scrolling, view)
        elif self.focused and self.panel.has_focus_within:
            view = self.focused
        rows = pages * max(view.size.height - 2, 1)
        # At once: put off until the next frame, quick presses would all start from the same row.
        view.scroll_relative(y=rows, animate=False, immediate=True)

    def _enter(self, line: str) -> None:
        self.transcript.anchor()
        self.conversation.enter(line)

    def _on_rest(self) -> None:
        self.ui.last_words.clear()
        self.ui.ring_if_long()
        self.draft.completer.files_changed()
        self.panel.show_tree(self.agent.session)

    def _on_agent_event(self, event: Event) -> None:
        self.transcript.show(event)
        match event:
            case AgentStart():
                self._diff_is_old = True
            case TurnStart():
                self.conversation.begin_step("Working")
                self.panel.show_tree(self.agent.session)
            case ToolExecutionStart(tool_name=name):
                self.conversation.begin_step(f"Running {one_line(name, 40)}")
            case ToolExecutionEnd(_, result) if (file := FileDetails.of(result)) and file.diff:
                if self._diff_is_old:
                    self.panel.show_diff("")
                    self._diff_is_old = False
                self.panel.add_diff(file.diff)
            case SessionChange():
                self.transcript.replay(self.agent.session.messages)
                self.panel.show_diff("")
