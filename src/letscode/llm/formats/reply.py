"""Putting a streamed reply together: what the wire formats have in common."""

from abc import ABC, abstractmethod
from typing import Any

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.events import (
    Stop,
    StreamEvent,
    TextDelta,
    ThinkingDelta,
    ToolCallArgsDelta,
    ToolCallEnd,
    ToolCallStart,
    UsageReport,
)
from letscode.core.messages import AssistantMessage, StopReason, Text, ToolCall, Usage
from letscode.llm.formats.finish_reasons import ending_of
from letscode.llm.json_fields import Json
from letscode.llm.tool_calls import CUT_OFF, new_call_id, parse_arguments
from letscode.util.json_text import to_json
from letscode.util.text import one_line, well_formed

MAX_REPLY_CHARACTERS = 16_000_000
# What keeping one more piece or call costs in memory, beside its own characters.
_PIECE_COST = 16
_CALL_COST = 4000


class StreamedText:
    """Text that arrives in pieces. It joins an emoji that a server split between two."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._half = ""

    def add(self, piece: str) -> str:
        piece, self._half = self._half + piece, ""
        if piece and "\ud800" <= piece[-1] <= "\udbff":
            piece, self._half = piece[:-1], piece[-1]
        if piece := well_formed(piece):
            self.parts.append(piece)
        return piece

    def __str__(self) -> str:
        return "".join(self.parts)


class OpenCall:
    """A tool call whose name and arguments may still be arriving."""

    def __init__(self, call_id: str) -> None:
        self.id = call_id
        self.name = ""
        self.arguments = StreamedText()


class Reply(ABC):
    """A reply in the making. A wire format says what each of its events means."""

    def __init__(self) -> None:
        self.text, self.reasoning = StreamedText(), StreamedText()
        self.calls: list[OpenCall] = []
        self.usage: Usage | None = None
        self.logprobs: list[tuple[str, float]] = []
        self.cut_off = False
        self.paused = False  # The model stopped on its way, and means to go on.
        self.refusal = ""  # Why a safety filter stopped the reply, if one did.
        self.failed_with = ""  # The finish reason, if it is not that of a sound reply.
        self.complete = False  # The server has said that the model finished.
        self.closed = False  # Nothing more will come.
        self._ids: set[str] = set()
        self._events: list[StreamEvent] = []
        self.size = 0

    @abstractmethod
    def take(self, event: Json) -> None:
        """Read one event, or a whole reply from a server that does not stream."""

    def replay(self) -> Json:
        """Return what must be sent back with this reply, under the name of the format."""
        return {}

    def take_finish_reason(self, reason: str) -> None:
        self.complete = True
        match ending_of(reason):
            case "cut off":
                self.cut_off = True
            case "out of window":
                self._stop_at_window()
            case "paused":
                self.paused = True
            case "filtered":
                why = one_line(reason.lower(), 100)
                self.refusal = f"The provider's content filter stopped the reply ({why})"
            case "server fault":
                raise ProviderError(f"The server gave up on the reply: {reason}.", retryable=True)
            case "unsound":
                self.failed_with = one_line(reason, 100)

    def count_kept(self, characters: int) -> None:
        """Count what is about to be kept, and stop an endless reply before memory runs out."""
        self.size += characters + _PIECE_COST
        if self.size > MAX_REPLY_CHARACTERS:
            raise ProviderError(
                f"The reply grew past the limit of {MAX_REPLY_CHARACTERS:,} characters and was "
                "stopped. Set max_output for this model in catalog.toml, or try /model."
            )

    def add_text(self, piece: str | None) -> None:
        if piece and (piece := self.text.add(piece)):
            self.count_kept(len(piece))
            self._events.append(TextDelta(piece))

    def add_reasoning(self, piece: str | None) -> None:
        if piece and (piece := self.reasoning.add(piece)):
            self.count_kept(len(piece))
            self._events.append(ThinkingDelta(piece))

    def add_logprobs(self, tokens: list[Json]) -> None:
        for entry in tokens:
            match entry:
                case {"token": str(token), "logprob": int(logprob) | float(logprob)}:
                    self.count_kept(len(token))
                    self.logprobs.append((token, logprob))

    def open_call(self, call_id: str | None) -> OpenCall:
        usable = well_formed(call_id) if call_id and call_id not in self._ids else new_call_id()
        self.count_kept(_CALL_COST + len(usable))
        self._ids.add(usable)
        self.calls.append(OpenCall(usable))
        return self.calls[-1]

    def add_to_call(self, call: OpenCall, name: str | None, arguments: Any) -> None:
        """Add a piece of JSON text, or the whole arguments, to a call. Its first name stays."""
        if name and not call.name:
            self.count_kept(len(name))
            call.name = well_formed(name).strip()
            self._events.append(ToolCallStart(call.id, call.name))
            self._events += [ToolCallArgsDelta(call.id, early) for early in call.arguments.parts]
        if not arguments:
            return
        piece = arguments if isinstance(arguments, str) else to_json(arguments).decode()
        self.count_kept(len(piece))
        if call.arguments.parts == ["{}"] and piece.strip():  # It was only a placeholder.
            call.arguments.parts.clear()
        if (piece := call.arguments.add(piece)) and call.name:
            self._events.append(ToolCallArgsDelta(call.id, piece))

    def _stop_at_window(self) -> None:
        """End a reply that the window cut off. If it had no room to begin, that is an overflow."""
        if not (self.text.parts or self.calls):
            raise ContextOverflowError("The conversation left the model no room for a reply.")
        self.cut_off = True

    def new_events(self) -> list[StreamEvent]:
        events, self._events = self._events, []
        return events

    def finish(self) -> AssistantMessage:
        calls, invalid = [], {}
        for call in self.calls:
            self.add_to_call(call, "unnamed", None)
            self._events.append(ToolCallEnd(call.id))
            arguments = {}
            try:
                arguments = parse_arguments(str(call.arguments))
            except ValueError as error:
                invalid[call.id] = CUT_OFF if self.cut_off else str(error)
            # Even if it parses: some servers close the JSON of a call that they cut off.
            if self.cut_off and (call is self.calls[-1] or not call.arguments.parts):
                arguments, invalid[call.id] = {}, CUT_OFF
            calls.append(ToolCall(call.id, call.name, arguments))
        reason: StopReason = "max_tokens" if self.cut_off else "tool_calls" if calls else "end_turn"
        if self.usage:
            self._events.append(UsageReport(self.usage))
        self._events.append(Stop(reason))
        meta = {
            "reasoning": str(self.reasoning),
            "replay": self.replay(),
            "invalid_calls": invalid,
            "unfinished": self.paused and not calls,
            "logprobs": self.logprobs,
        }
        return AssistantMessage(
            content=[Text(str(self.text))] if self.text.parts else [],
            tool_calls=calls,
            stop_reason=reason,
            usage=self.usage,
            meta={key: value for key, value in meta.items() if value},
        )
