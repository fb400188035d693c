"""The scrolling conversation: events and saved messages in, blocks out."""

from collections.abc import Sequence

from textual.widgets import Static

from letscode import (
    Agent,
    AgentEnd,
    AgentStart,
    AssistantMessage,
    Compaction,
    ErrorEvent,
    Event,
    Message,
    MessageEnd,
    MessageUpdate,
    ReplyMeta,
    Retry,
    ShellCommand,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolExecutionEnd,
    ToolExecutionStart,
    ToolExecutionUpdate,
    ToolMessage,
    UserMessage,
    cut_middle,
)
from letscode_textual.block_list import BlockList
from letscode_textual.blocks import Call, Folding, Reasoning, plain
from letscode_textual.prose import Prose

MAX_ECHOED_CHARS = 4_000
REPLAYED_MESSAGES = 60


class Transcript(BlockList):
    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self._agent = agent
        self.verbose = agent.settings.verbose
        self.command_is_prompt = False
        """Whether an echoed command, such as `/plan TASK`, stands for the next run's prompt."""
        self._echoed_prompts: Sequence[Message] = ()
        self._calls: dict[str, Call] = {}
        self._retry_reason = ""
        self._prose: Prose | None = None
        self._reasoning: Reasoning | None = None

    @property
    def command_running(self) -> bool:
        return any(call.is_command for call in self._calls.values())

    def note(self, text: str, level: str = "info") -> None:
        self.add(Static(plain(text)), level)

    def echo(self, line: str) -> None:
        self.add(Static(plain(cut_middle(line.strip(), MAX_ECHOED_CHARS))), "user")

    def set_verbose(self, verbose: bool) -> None:
        self.verbose = verbose
        for block in self.query(Folding):
            block.unfold(verbose)

    def replay(self, messages: Sequence[Message]) -> None:
        """Show a saved branch in place of what is there."""
        self.clear()
        self._calls = {}
        if (earlier := len(messages) - REPLAYED_MESSAGES) > 0:
            self.note(f"{earlier:,} earlier entries are not shown. /export saves them all.")
        for message in messages[-REPLAYED_MESSAGES:]:
            self._message(message)
            if isinstance(message, AssistantMessage):
                for call in message.tool_calls:
                    self._call(call)
            elif Compaction.of(message):
                self.note("The conversation was compacted here.")
            elif ran := ShellCommand.of(message):
                self.echo(f"!{ran.command}")
        self._calls.clear()  # Those that a crash left without a result are not running.
        self.anchor()

    def show(self, event: Event) -> None:
        match event:
            case MessageUpdate(TextDelta(delta)):
                prose = self._open_prose()
                prose.set(prose.text + delta)
            case MessageUpdate(ThinkingDelta(delta)):
                reasoning = self._open_reasoning()
                reasoning.text += delta
                reasoning.changed()
            case AgentStart(prompts):
                self._echoed_prompts = prompts if self.command_is_prompt else ()
                self.command_is_prompt = False
            case MessageEnd(message) if message not in self._echoed_prompts:
                self._message(message)
            case ToolExecutionStart(call_id, name, arguments):
                self._call(ToolCall(call_id, name, arguments))
            case ToolExecutionUpdate(call_id, piece) if call_id in self._calls:
                self._calls[call_id].write(piece)
            case ToolExecutionEnd(_, result):
                self._message(result)
            case Retry(attempt, total, _, reason):
                self._close_reply(void=True)
                if attempt == 2 or reason != self._retry_reason:  # Else the countdown says enough.
                    text = f"{reason.rstrip('.')}. Trying again (attempt {attempt} of {total})."
                    self.note(text, "warning")
                self._retry_reason = reason
            case ErrorEvent(error):
                self.note(error, "error")
            case AgentEnd(_, error):
                self._close_reply()
                if error == "aborted":
                    self.note("Stopped.", "warning")

    def _message(self, message: Message) -> None:
        if isinstance(message, UserMessage):
            self._close_reply()
            self.echo(message.typed)
        elif isinstance(message, AssistantMessage):
            if (reasoning := ReplyMeta.of(message).reasoning) and not self._reasoning:
                self._open_reasoning().text = reasoning
            if self._prose:
                self._prose.set(message.text)  # Less any tool call that was written as text.
            elif message.text.strip():
                self.add(Prose(message.text), "reply")
            self._close_reply()
        elif isinstance(message, ToolMessage) and message.tool_call_id in self._calls:
            self._calls.pop(message.tool_call_id).finish(message)

    def _call(self, call: ToolCall) -> None:
        block = self._calls[call.id] = Call(call, self._agent, self.verbose)
        self.add(block, "call")

    def _open_prose(self) -> Prose:
        if self._prose is None:
            self._prose = Prose()
            self.add(self._prose, "reply")
        return self._prose

    def _open_reasoning(self) -> Reasoning:
        if self._reasoning is None:
            self._reasoning = Reasoning(self.verbose)
            self.add(self._reasoning, "reasoning")
        return self._reasoning

    def _close_reply(self, *, void: bool = False) -> None:
        for block in (self._prose, self._reasoning):
            if block and (void or not block.text.strip()):
                self.discard(block)
        self._prose = self._reasoning = None
