"""Turns the agent's events into scrollback, and knows what is still changing below it."""

from collections import deque
from collections.abc import Mapping, Sequence

from letscode.core import events
from letscode.core.context import Agent
from letscode.core.effects import Effects
from letscode.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from letscode.core.ui import Format, Level
from letscode.frontends.basic.screen import Screen
from letscode.frontends.basic.scrollback import summaries
from letscode.frontends.basic.scrollback.activity import Activity
from letscode.frontends.basic.scrollback.calls import Call, CallView
from letscode.frontends.basic.scrollback.reply import (
    FoldedReasoning,
    FullReasoning,
    Stream,
    markdown_stream,
)
from letscode.frontends.shared.diff import diff_layout, painted
from letscode.frontends.shared.style import clip, fitted, visible, wrap
from letscode.frontends.shared.unified_diff import changes_of
from letscode.util.text import one_line, plural, printable

LONG_RUN_SECONDS = 10
SLICE = 1_000
"""Streamed text is drawn after this many characters, so that no frame keeps the keys waiting."""
_KEPT_CHARS = 200_000
_ECHOED_LINES = 12
_ECHOED_WIDTH = 4_000
_LABELS = {"info": ("", ""), "warning": ("warning: ", "yellow"), "error": ("error: ", "red")}


class Transcript:
    """Writes output in groups, such as a reply or a series of calls, with blank lines between."""

    def __init__(self, agent: Agent, screen: Screen, switches: Mapping[str, bool]) -> None:
        self.screen = screen
        self._switches = switches
        self.activity: Activity | None = None
        self.running = self.at_live_prompt = self.is_ready = False
        self._agent = agent
        self._paint = screen.paint
        self._group: object = None
        self._mid_line = False
        self._written: deque[str] = deque()
        self._written_chars = 0
        self._stream: Stream | None = None
        self._thinking = False
        self._undrawn = 0
        self._streamed = False
        self._prompts: list[Message] = []
        self._retry_reason = ""
        self._calls: dict[str, Call] = {}
        self._preparing, self._prepared_chars = "", 0
        self._cost_before = 0.0
        screen.on_frame = self._advance

    @property
    def verbose(self) -> bool:
        return self._switches["verbose"]

    @property
    def command_running(self) -> bool:
        return any(call.effects.command is not None for call in self._calls.values())

    @property
    def written(self) -> str:
        """The end of the scrollback, for a terminal that has not seen it."""
        return "".join(self._written)

    @property
    def subject(self) -> str:
        """What the newest call that has not ended is about."""
        return next((call.effects.subject for call in reversed(self._calls.values())), "")

    @property
    def queued(self) -> int:
        return len(self._agent.steering) + len(self._agent.follow_ups)

    def begin(self, label: str) -> None:
        """Start the spinner for something that takes time."""
        self.activity = Activity(label)
        self.screen.refresh()

    def attend(self) -> None:
        """Note that the person has just acted, and so needs no bell."""
        if self.activity:
            self.activity.attend()

    def end(self) -> None:
        self._close_stream()
        if self.activity and self.activity.unattended >= LONG_RUN_SECONDS:
            self.screen.signal("\a")
        self.activity, self.running = None, False
        self._calls.clear()
        self.screen.refresh_now()

    def add(self, rows: list[str], group: object = None) -> None:
        """Write finished rows. Without `group` they are a group of their own."""
        self._advance()
        if rows:
            self._write(("\n" if self._mid_line else "") + "\n".join(rows) + "\n", group or rows)

    def add_to_last_group(self, row: str) -> None:
        self.add([row], self._group)

    def echo(self, line: str) -> None:
        lines = line.split("\n")
        if not self.verbose:
            if len(lines) > _ECHOED_LINES + 1:
                lines[_ECHOED_LINES:] = [f"… {plural(len(lines) - _ECHOED_LINES, 'more line')}"]
            lines = [clip(line, _ECHOED_WIDTH) for line in lines]
        text = visible("\n".join(lines))
        rows = wrap(text, self.screen.width - 2) if self.screen.terminal else text.split("\n")
        self.add([self._paint("› ", "bold cyan") + self._paint("\n  ".join(rows), "bold")])

    def notice(self, text: str, level: Level = "info") -> None:
        label, colour = _LABELS[level]
        text = printable(text).rstrip()
        if self.screen.terminal:
            text = "\n".join(wrap(label + text, self.screen.width)).removeprefix(label.strip())
            row = self._paint(label.strip(), f"bold {colour}")
            self.add([row + self._paint(text, "" if label else "dim")], "notices")
        else:
            self.screen.write_aside(f"{label}{text}\n")

    def show(self, text: str, format: Format = "text") -> None:
        if format == "diff" and self.screen.terminal:
            self.add(painted(diff_layout(text, self.screen.width), self._paint))
        elif format == "diff":  # In a file it stays a patch.
            self.add([visible(text).removesuffix("\n")])
        elif format == "markdown":
            stream = markdown_stream(self.screen)
            stream.feed(text)
            stream.close()
            self.add([stream.take(self.screen.width).rstrip("\n")])
        else:  # A command may show its output piece by piece.
            text = printable(text)
            self.add([fitted(text, self.screen.width) if self.screen.terminal else text], "shown")

    def introduce_question(self, question: str, detail: str, format: Format) -> None:
        """Show `detail` with nothing left out, or else the call that the question is about."""
        call = next(reversed(self._calls.values()), None)
        if detail:
            self.show(detail if format == "diff" else visible(detail).rstrip("\n"), format)
        elif call and call.approved is None and call.effects.subject != question:
            self.add(self._view.heading(call))
        if call and not call.approved:
            call.approved = changes_of(detail) if format == "diff" else []

    def recap(self) -> None:
        rows = summaries.recap(self._agent, self.screen.width)
        self.add([self._paint(row, "dim") for row in rows])

    def show_recent(self) -> None:
        """Draw the end of a conversation that is taken up again, with one line for each call."""
        if self.screen.terminal and (recent := summaries.recent(self._agent.session.messages)):
            is_part = len(recent) < len(self._agent.session.messages) and self.at_live_prompt
            heading = summaries.continuing(self._agent) + (" · Ctrl+O shows all" if is_part else "")
            self.add([self._paint(one_line(heading, self.screen.width), "dim")])
            self._replay(recent, with_results=False)
        else:
            self.recap()

    def replay(self) -> None:
        """Draw the saved conversation as it looked while it went on."""
        self._replay(self._agent.session.messages, with_results=True)

    def _replay(self, messages: Sequence[Message], *, with_results: bool) -> None:
        for message in messages:
            if isinstance(message, UserMessage):
                self.echo(message.typed)
            elif isinstance(message, AssistantMessage):
                if message.text.strip():
                    self.show(message.text, "markdown")
                for call in message.tool_calls:
                    self._calls[call.id] = Call(call, self._agent.effects_of(call))
            elif isinstance(message, ToolMessage) and with_results:
                self._on_result(message.tool_call_id, message)
            elif isinstance(message, ToolMessage) and message.tool_call_id in self._calls:
                self.add(self._view.heading(self._calls[message.tool_call_id], message), "calls")
        self._calls.clear()

    def open_rows(self, height: int) -> list[str]:
        """Draw what is not final yet, in at most `height` rows."""
        rows: list[str] = []
        if self._stream and (preview := self._stream.preview(self.screen.width)):
            rows += preview if self._group is self._stream else ["", *preview]
        elif self._calls and self._group != "calls":
            rows.append("")
        for call in self._calls.values():  # Each gets its share, so that all stay in view.
            rows += self._view.running(call, height // len(self._calls))
        return rows[-height:] if any(rows) else []

    def on_event(self, event: events.Event) -> None:
        match event:
            case events.MessageUpdate(stream_event=piece):
                self._on_piece(piece)
            case events.AgentStart(messages=prompts):
                self.running, self._prompts = True, prompts
                self._cost_before = self._agent.usage.cost_usd or 0.0
            case events.TurnStart():
                self._streamed, self._retry_reason = False, ""
                self._doing("Waiting for the model")
            case events.MessageEnd(message=message):
                self._on_message(message)
            case events.ToolExecutionStart():
                call = ToolCall(event.tool_call_id, event.tool_name, event.arguments)
                self._calls[call.id] = Call(call, self._agent.effects_of(call))
                self._doing(f"Running {event.tool_name}")
            case events.ToolExecutionUpdate() if event.tool_call_id in self._calls:
                self._calls[event.tool_call_id].add_output(event.partial)
            case events.ToolExecutionEnd():
                self._on_result(event.tool_call_id, event.result)
            case events.Retry():
                self._on_retry(event)
            case events.ErrorEvent():
                self._close_stream()
                self.notice(event.error, "error")
            case events.AgentEnd():
                self._on_run_end(event)
            case events.SessionChange() if not self.is_ready:  # The first recap is still to come.
                pass
            case events.SessionChange(reason="switch"):
                self.show_recent()
            case events.SessionChange():
                self.recap()
        self.screen.refresh()

    def _on_piece(self, piece: events.StreamEvent) -> None:
        match piece:
            case events.TextDelta(delta=text) if text:
                self._streamed = True
                self._feed(text, thinking=False)
            case events.ThinkingDelta(delta=text) if text:
                self._feed(text, thinking=True)
            case events.ToolCallStart():
                self._preparing, self._prepared_chars = one_line(piece.name, 40), 0
                self._doing(f"Preparing {piece.name}")
            case events.ToolCallArgsDelta():
                self._prepared_chars += len(piece.delta)
                if self.activity and (kilobytes := self._prepared_chars // 1000):
                    self.activity.label = f"Preparing {self._preparing} ({kilobytes} kB)"

    def _feed(self, text: str, *, thinking: bool) -> None:
        if self._stream is None or thinking != self._thinking:
            if not text.strip("\n"):
                return
            self._close_stream()
            self._doing("Thinking" if thinking else "Writing")
            if not thinking:
                self._stream = markdown_stream(self.screen)
            elif self.verbose:
                self._stream = FullReasoning(self.screen)
            else:
                self._stream = FoldedReasoning(self._paint)
            self._thinking = thinking
        self._stream.feed(text)
        self._undrawn += len(text)
        if self._undrawn >= SLICE:
            self._advance()

    def _on_message(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            if not self._streamed:
                self._feed(message.text, thinking=False)
            self._close_stream()
            self._doing("Working")
        elif isinstance(message, UserMessage) and self.running:
            self._close_stream()
            if message not in self._prompts:
                self.echo(message.typed)

    def _on_result(self, call_id: str, result: ToolMessage) -> None:
        call = self._calls.pop(call_id, None) or Call(ToolCall(call_id, "tool", {}), Effects())
        self.add(self._view.heading(call, result) + self._view.result(call, result), "calls")
        if not self._calls:
            self._doing("Working")

    def _on_retry(self, retry: events.Retry) -> None:
        self._close_stream()
        void = " The reply above is discarded." if self._streamed else ""
        attempt = f"attempt {retry.attempt} of {retry.total_attempts}"
        # In a long outage the countdown says enough.
        if void or retry.reason != self._retry_reason or not self.screen.styled:
            self.notice(f"{retry.reason.rstrip('.')}.{void} Trying again ({attempt}).", "warning")
        self._retry_reason = retry.reason
        self._streamed = False
        self._doing("Waiting for the model")

    def _on_run_end(self, event: events.AgentEnd) -> None:
        self._close_stream()
        self.running = False
        replied = any(isinstance(message, AssistantMessage) for message in event.messages)
        if event.error == "aborted":
            self.notice("Stopped.")
        elif self._switches["footer"] and replied:
            seconds = self.activity.seconds if self.activity else 0
            footer = summaries.footer(
                self._agent, event.messages, seconds, self._cost_before, brief=self.at_live_prompt
            )
            if footer:
                self.notice(footer)
        if self.queued:
            self.notice(f"{plural(self.queued, 'message')} still queued for the next run (/queue).")

    @property
    def _view(self) -> CallView:
        return CallView(self._paint, self.screen.width, self.verbose, self.at_live_prompt)

    def _doing(self, label: str) -> None:
        if self.activity:
            self.activity.begin_step(one_line(label, 50))

    def _advance(self) -> None:
        self._undrawn = 0
        if self._stream and (text := self._stream.take(self.screen.width)):
            self._write(text, self._stream)

    def _close_stream(self) -> None:
        if stream := self._stream:
            self._stream = None
            stream.close()
            if text := stream.take(self.screen.width):
                self._write(text, stream)

    def _write(self, text: str, group: object) -> None:
        same = group is self._group or (isinstance(group, str) and group == self._group)
        gap = "" if same or self._group is None else "\n"
        self._group, self._mid_line = group, not text.endswith("\n")
        self._keep(gap + text)
        self.screen.write(gap + text)

    def _keep(self, text: str) -> None:
        self._written.append(text)
        self._written_chars += len(text)
        while self._written_chars > _KEPT_CHARS and len(self._written) > 1:
            self._written_chars -= len(self._written.popleft())
