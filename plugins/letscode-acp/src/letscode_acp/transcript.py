"""The conversation as the editor shows it, whether it is happening or being loaded."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from acp import schema

import letscode
from letscode import (
    Agent,
    Checklist,
    CommandDetails,
    Effects,
    Event,
    FileDetails,
    Image,
    Message,
    Part,
    ToolCall,
    ToolMessage,
    one_line,
)
from letscode_acp.diffs import changes
from letscode_acp.outbox import Outbox, fenced, text_block

_LIVE_OUTPUT_CHARS = 4_000


@dataclass
class Call:
    """A tool call in the editor. It has an `id` of its own, since some models repeat theirs.

    `paths` are the files that it is about.
    """

    id: str
    title: str
    paths: Sequence[str] = ()
    output: str = ""


class Transcript:
    def __init__(self, agent: Agent, outbox: Outbox) -> None:
        self._agent, self._outbox = agent, outbox
        self._running: dict[str, Call] = {}
        self._streamed = False
        self._checklist = Checklist([])

    @property
    def latest_call(self) -> Call | None:
        return next(reversed(self._running.values()), None)

    def show(self, event: Event) -> None:
        match event:
            case letscode.MessageUpdate(letscode.TextDelta(delta)):
                self._streamed = True
                self._outbox.write(delta)
            case letscode.MessageUpdate(letscode.ThinkingDelta(delta)):
                self._outbox.write(delta, thought=True)
            case letscode.MessageEnd(letscode.AssistantMessage() as message):
                if message.text and not self._streamed:
                    self._outbox.write(message.text)
                self._streamed = False
            case letscode.ToolExecutionStart(call_id, name, arguments):
                self._start(ToolCall(call_id, name, arguments))
            case letscode.ToolExecutionUpdate(call_id, partial) if call_id in self._running:
                call = self._running[call_id]
                call.output = (call.output + partial)[-_LIVE_OUTPUT_CHARS:]
                self.update(call, content=content_of(call.output))
            case letscode.ToolExecutionEnd(_, result):
                self._finish(result)
            case letscode.Retry(attempt, total, delay, reason):
                void = " The reply above is void." if self._streamed else ""
                self._streamed = False
                notice = f"{reason}\nAttempt {attempt} of {total} in {delay:.0f} s.{void}"
                self._outbox.say(fenced(notice))
            case letscode.AgentEnd():
                self._abandon()

    def replay(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, letscode.UserMessage):
                # After what was typed come attached files, which the editor never showed.
                images = [part for part in message.content[1:] if isinstance(part, Image)]
                for part in (*message.content[:1], *images):
                    self._outbox.post(schema.UserMessageChunk(content=_block(part)))
            elif isinstance(message, letscode.AssistantMessage):
                self._abandon()
                if reasoning := letscode.ReplyMeta.of(message).reasoning:
                    self._outbox.write(reasoning, thought=True)
                if message.text:
                    self._outbox.write(message.text)
                for call in message.tool_calls:
                    self._start(call)
            elif isinstance(message, ToolMessage):
                self._finish(message)
        self._abandon()
        self.show_plan(Checklist.latest(self._agent.session.messages))

    def show_plan(self, checklist: Checklist) -> None:
        if checklist != self._checklist:
            self._checklist = checklist
            self._outbox.post(_plan(checklist))

    def announce(self, title: str, paths: Sequence[str] = (), **fields: Any) -> Call:
        call = Call(f"call-{letscode.new_id()}", one_line(title, 200), paths)
        if paths:
            fields["locations"] = [schema.ToolCallLocation(path=path) for path in paths]
        self._outbox.post(schema.ToolCallStart(tool_call_id=call.id, title=call.title, **fields))
        return call

    def update(self, call: Call, **fields: Any) -> None:
        self._outbox.post(schema.ToolCallProgress(tool_call_id=call.id, **fields))

    def _start(self, call: ToolCall) -> None:
        effects = self._agent.effects_of(call)
        self._running[call.id] = self.announce(
            effects.subject if effects.command else f"{call.name} {effects.subject}",
            [self._absolute(path) for path in effects.paths],
            kind=_kind_of(effects),
            status="in_progress",
            raw_input=call.arguments,
        )

    def _finish(self, result: ToolMessage) -> None:
        if not (call := self._running.pop(result.tool_call_id, None)):
            return
        file, command = FileDetails.of(result), CommandDetails.of(result)
        content = content_of(result.text)
        if file and file.diff:
            paths = [each.path for each in file.files] or call.paths or [file.path]
            content[:0] = content_of(file.diff, "diff", [path for path in paths if path])
        images = [part for part in result.content if isinstance(part, Image)]
        content += [schema.ContentToolCallContent(content=_block(image)) for image in images]
        self.update(
            call,
            title=call.title,  # The call may have begun in an earlier turn, before a question.
            status="failed" if result.is_error else "completed",
            content=content,
            raw_output={"exit_code": command.exit_code} if command else None,
        )
        if checklist := Checklist.of(result):
            self.show_plan(checklist)

    def _abandon(self) -> None:
        """Mark the calls without a result as failed, or they would spin in the editor for ever."""
        while self._running:
            self.update(self._running.popitem()[1], status="failed")

    def _absolute(self, path: str) -> str:
        path = os.path.expanduser(path.replace("\0", ""))
        return os.path.normpath(self._agent.env.cwd / path)


def _plan(checklist: Checklist) -> schema.AgentPlanUpdate:
    entries = [
        schema.PlanEntry(content=one_line(step.text, 500), status=step.status, priority="medium")
        for step in checklist.steps
    ]
    return schema.AgentPlanUpdate(entries=entries)


def _kind_of(effects: Effects) -> schema.ToolKind:
    if effects.command is not None:
        return "execute"
    if effects.writes:
        return "edit"
    if effects.address:
        return "fetch"
    return "read" if effects.reads else "other"


def content_of(text: str, format: str = "text", paths: Sequence[str] = ()) -> list[Any]:
    """Make what a tool call shows. A diff of `paths` becomes the editor's own kind, if it can."""
    if format == "diff" and (found := changes(text, paths)):
        return [
            schema.FileEditToolCallContent(path=path, old_text=old, new_text=new)
            for path, old, new in found
        ]
    if not text.strip():
        return []
    return [schema.ContentToolCallContent(content=text_block(as_markdown(text, format)))]


def as_markdown(text: str, format: str) -> str:
    if format == "markdown":
        return letscode.printable(text)
    return fenced(text, "diff" if format == "diff" else "")


def _block(part: Part) -> Any:
    if isinstance(part, Image):
        return schema.ImageContentBlock(data=part.data, mime_type=part.mime_type)
    return text_block(part.text)
