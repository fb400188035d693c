"""Events as a host expects them."""

from letscode.core.context import Agent
from letscode.core.events import (
    Event,
    MessageEnd,
    MessageStart,
    MessageUpdate,
    Retry,
    SessionChange,
    Stop,
    TextDelta,
    UsageReport,
)
from letscode.core.messages import AssistantMessage, Text
from letscode.core.records import ReplyMeta
from letscode.frontends.rpc.commands import Hello


class Translator:
    """Turns events into lines. A host gets a newer type of line only if its `hello` asked."""

    def __init__(self, agent: Agent) -> None:
        self.hello = Hello()
        self._agent = agent
        self._draft = AssistantMessage()

    def line_for(self, event: Event) -> object | None:
        match event:
            case MessageStart(AssistantMessage() as message):
                self._draft = AssistantMessage(id=message.id, timestamp=message.timestamp)
            case Retry():
                self._draft = AssistantMessage(id=self._draft.id, timestamp=self._draft.timestamp)
            case MessageUpdate(piece) if not self.hello.deltas_only:
                if isinstance(piece, TextDelta):
                    self._draft.content = [Text(self._draft.text + piece.delta)]
                elif isinstance(piece, Stop):
                    self._draft.stop_reason = piece.reason
                elif isinstance(piece, UsageReport):
                    self._draft.usage = piece.usage
                return {"type": "message_update", "message": self._draft, "stream_event": piece}
            case MessageEnd(AssistantMessage() as reply) if self._was_stopped(reply):
                return None  # The protocol goes straight to `agent_end`, which holds it.
            case SessionChange(reason):
                line = {"type": "session_change", "reason": reason}
                session_id = self._agent.session.id
                return line | {"session_id": session_id} if self.hello.session_events else None
        return event

    def _was_stopped(self, reply: AssistantMessage) -> bool:
        """Whether the run ends with this reply. With a remark in the queue it goes on."""
        return ReplyMeta.of(reply).aborted and not self._agent.steering
