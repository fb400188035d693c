"""One request being worked on: what is known and done, and the tool calls that do it."""

import itertools
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from letscode import (
    CHARS_PER_TOKEN,
    AssistantMessage,
    CommandDetails,
    Context,
    LetscodeError,
    Message,
    Request,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
    cut_middle,
    new_id,
    one_line,
)
from letscode.builtin.guided import prompts
from letscode.builtin.guided.model import GuidedModel, prompt_of
from letscode.builtin.guided.places import Place
from letscode.builtin.guided.project import Project
from letscode.builtin.guided.relay import Relay

MAX_SHOWN_CHARS = 12_000
_NO_TESTS = re.compile(r"(?im)^[= ]*no tests ran\b")
_DISTRACTIONS = re.compile(r'(?m)^  File "[^"\n]*/lib/python3.*\n(?:    .*\n)*|^\[The sandbox .*')


class Ran(NamedTuple):
    """A command and how it went. `could_start` is False if the fault is in the command itself."""

    command: str
    output: str
    failed: bool
    could_start: bool = True


class Job:
    def __init__(self, project: Project, ctx: Context) -> None:
        self.project, self._ctx, self._relay = project, ctx, ctx.state(Relay)
        self.text, self.changed = prompt_of(ctx).typed.strip(), self._relay.changed
        self.room = min(ctx.agent.window * CHARS_PER_TOKEN // 4, MAX_SHOWN_CHARS)
        """How many characters of files the model may be shown at once."""
        self.earlier = _earlier_jobs(ctx.session.messages)
        self.refers_back = False
        self.question_hints = ""
        self.ran: list[Ran] = []
        self.checks: list[str] = []
        """What was checked and what could not be, as the user is told at the end."""
        self.may_probe = True
        self._readable: dict[str, bool] = {}

    @property
    def model(self) -> GuidedModel:
        return self._relay.model

    def question(self, *parts: str) -> str:
        """Put the plugins' notes and the user's attachments before what the model is asked."""
        in_view = tuple(f'<file path="{name}">' for name, ok in self._readable.items() if ok)
        attached = [p.text for p in prompt_of(self._ctx).content[1:] if isinstance(p, Text)]
        beside = [*_notes(self.model.turn.request), *attached]
        cut = [cut_middle(text, self.room // 4) for text in beside if not text.startswith(in_view)]
        history = self.earlier if self.refers_back else []
        return "\n\n".join(filter(None, [*history, *cut, *parts]))

    async def reply(self, reply: list[ToolCall] | str) -> Sequence[Message]:
        """End the turn, and give all that the session has gained by the next."""
        known = len(self._ctx.session.messages)
        await self._relay.reply(reply)
        return self._ctx.session.messages[known:]

    async def may_show(self, places: Sequence[Place]) -> list[Place]:
        """Read the places with the tool, and give those that the user's rules let through."""
        unread = {p.source.name: p for p in places if p.source.name not in self._readable}
        calls = [_call("read", path=n, offset=p.start + 1, limit=20) for n, p in unread.items()]
        for call, result in zip(calls, await self._carry_out(calls), strict=True):
            self._readable[call.arguments["path"]] = not result.is_error
        return [place for place in places if self._readable[place.source.name]]

    async def asks_for(self, name: str) -> bool:
        """Say whether the model wants to read a file that is not ours to pick, and may."""
        if name not in self._readable:
            question = prompts.task(self.text, f"Do you need to read {name}?")
            self._readable[name] = False
            if await self.model.choose(question, "read", ["yes", "no"]) == "yes":
                [result] = await self._carry_out([_call("read", path=name, limit=40)])
                self._readable[name] = not result.is_error
        return self._readable[name]

    async def save(self, changes: dict[str, tuple[str, str]]) -> None:
        """Take each file from its old text to its new one."""
        calls = [_saving(name, old, new) for name, (old, new) in changes.items()]
        for name, result in zip(changes, await self._carry_out(calls), strict=True):
            if result.is_error:
                raise _refusal(name, result)
            if name not in self.changed:
                self.changed.append(name)

    async def run(self, command: str, **limits: float) -> Ran:
        [result] = await self._carry_out([_call("bash", command=command, **limits)])
        if not result.ran:
            raise _refusal(one_line(command, 100), result)
        details = CommandDetails.of(result)
        is_missing = re.match(r"\S+: (No module named|can't open file)", result.text)
        return Ran(
            command,
            self.project.with_short_paths(_DISTRACTIONS.sub("", result.text).strip("\n")),
            # A test runner exits with an error even for a sound script, if that holds no tests.
            failed=result.is_error and not _NO_TESTS.search(result.text),
            could_start=not (is_missing or (details and details.exit_code in (126, 127))),
        )

    async def _carry_out(self, calls: list[ToolCall]) -> list[ToolMessage]:
        offered = {tool.name for tool in self.model.turn.request.tools}
        if missing := [call.name for call in calls if call.name not in offered]:
            raise LetscodeError(f"It needs the tool {missing[0]}, which is turned off.")
        news = await self.reply(calls) if calls else []
        results = {m.tool_call_id: m for m in news if isinstance(m, ToolMessage)}
        return [results[call.id] for call in calls]


def _call(tool: str, /, **arguments: object) -> ToolCall:
    return ToolCall(new_id()[:9], tool, arguments)


def _refusal(subject: str, result: ToolMessage) -> LetscodeError:
    reason = result.text if result.ran else result.text.partition(". ")[0]  # The rest is advice.
    return LetscodeError(f"{subject}: {one_line(reason, 300).rstrip('.')}.")


def _saving(name: str, old: str, new: str) -> ToolCall:
    """Replace only the lines that differ, so that what the user saves meanwhile is kept."""
    if not old.strip():
        return _call("write", path=name, content=new)
    before, after = old.split("\n"), new.split("\n")
    head = len(os.path.commonprefix([before, after]))  # noqa: RUF071
    tail = len(os.path.commonprefix([before[head:][::-1], after[head:][::-1]]))  # noqa: RUF071
    while True:
        found, put = "\n".join(before[head : len(before) - tail]), after[head : len(after) - tail]
        is_unique = old.find(found) == old.rfind(found)
        if (found.strip() and put and is_unique) or head == tail == 0:
            return _call("edit", path=name, old_string=found, new_string="\n".join(put))
        head, tail = max(head - 1, 0), max(tail - 1, 0)


def _earlier_jobs(messages: Sequence[Message]) -> list[str]:
    """Sum up the two jobs before the present one."""
    jobs: list[list[str]] = []
    for message in messages:
        if isinstance(message, UserMessage):
            jobs.append([message.typed, ""])
        elif jobs and isinstance(message, AssistantMessage):
            jobs[-1][1] = message.text
    short = [(one_line(asked, 300), one_line(said, 300)) for asked, said in jobs[-3:-1]]
    return [f"Earlier task: {asked}\nReply: {said}" for asked, said in short]


def _notes(request: Request) -> list[str]:
    """List what plugins have told the model between its last words before and its first step."""
    messages = request.messages
    typed = max((at for at, m in enumerate(messages) if m.role == "user" and not m.kind), default=0)
    replies = [-1, *(at for at, m in enumerate(messages) if m.role == "assistant"), len(messages)]
    start, end = next(pair for pair in itertools.pairwise(replies) if pair[1] > typed)
    return [message.text for message in messages[start + 1 : end] if message.kind]
