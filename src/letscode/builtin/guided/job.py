"""One request being worked on: what is known and done, and the tool calls that do it."""

import re
from functools import cache
from typing import NamedTuple

from letscode import CommandDetails, Context, LetscodeError, ToolCall, ToolMessage, new_id, one_line
from letscode.builtin.guided import prompts
from letscode.builtin.guided.model import GuidedModel
from letscode.builtin.guided.places import Place
from letscode.builtin.guided.project import Project
from letscode.builtin.guided.relay import Relay, prompt_of
from letscode.builtin.guided.search import ranked
from letscode.workspace.files.diffs import common_length

_NO_TESTS = re.compile(r"(?im)^[= ]*no tests ran\b")
_DISTRACTIONS = re.compile(r'(?m)^  File "[^"\n]*/lib/python3.*\n(?:    .*\n)*|^\[The sandbox .*')


class Ran(NamedTuple):
    """A command and how it went. `could_start` is False if the fault is in the command itself."""

    command: str
    output: str
    failed: bool
    could_start: bool = True


class Job:
    def __init__(self, ctx: Context) -> None:
        self.project, self.model, self._ctx = Project(ctx), GuidedModel(ctx), ctx
        self.relay = ctx.state(Relay)
        self.text, self.changed = prompt_of(ctx).typed.strip(), self.relay.changed
        self.question_hints = ""
        self.ran: list[Ran] = []
        self.checks: list[str] = []
        """What was checked and what could not be, as the user is told at the end."""
        self.may_probe = True
        self.ranked = cache(lambda files, step: ranked(dict(files), step))

    async def choose(self, question: str, field: str, options: list[str]) -> str:
        return await self.model.choose(prompts.TASK.format(self.text, question), field, options)

    async def may_show(self, place: Place) -> bool:
        """Read the place with the tool, and say whether the user's rules let that through."""
        if (name := place.source.name) not in self.model.readable:
            result = await self._call("read", path=name, offset=place.start + 1, limit=20)
            self.model.readable[name] = not result.is_error
        return self.model.readable[name]

    async def asks_for(self, name: str) -> bool:
        """Say whether the model wants to read a file that is not ours to pick, and may."""
        if name not in self.model.readable:
            wants = await self.choose(f"Do you need to read {name}?", "read", ["yes", "no"])
            result = await self._call("read", path=name, limit=40) if wants == "yes" else None
            self.model.readable[name] = bool(result and not result.is_error)
        return self.model.readable[name]

    async def save(self, name: str, old: str, new: str) -> None:
        if old.strip():
            result = await self._call("edit", path=name, **_replacement(old, new))
        else:
            result = await self._call("write", path=name, content=new)
        if result.is_error:
            raise _refusal(name, result)
        if name not in self.changed:
            self.changed.append(name)

    async def run(self, command: str, **limits: float) -> Ran:
        result = await self._call("bash", command=command, **limits)
        if not result.ran:
            raise _refusal(one_line(command, 100), result)
        details = CommandDetails.of(result)
        is_missing = re.match(r"\S+: (No module named|can't open file)", result.text)
        return Ran(
            command,
            _DISTRACTIONS.sub("", result.text).strip("\n").replace(f"{self._ctx.env.cwd}/", ""),
            # A test runner exits with an error even for a sound script, if that holds no tests.
            failed=result.is_error and not _NO_TESTS.search(result.text),
            could_start=not (is_missing or (details and details.exit_code in (126, 127))),
        )

    async def _call(self, tool: str, /, **arguments: object) -> ToolMessage:
        if all(offered.name != tool for offered in self.relay.turn.request.tools):
            raise LetscodeError(f"The job needs the tool {tool}, which is turned off.")
        self.project.is_stale |= tool != "read"
        news = await self.relay.end_turn("", [ToolCall(new_id()[:9], tool, arguments)])
        return next(message for message in news if isinstance(message, ToolMessage))


def _refusal(subject: str, result: ToolMessage) -> LetscodeError:
    reason = result.text if result.ran else result.text.partition(". ")[0]  # The rest is advice.
    return LetscodeError(f"The job is not done. {subject}: {one_line(reason, 300).rstrip('.')}.")


def _replacement(old: str, new: str) -> dict[str, str]:
    """Replace only the lines that differ, so that what the user saves meanwhile is kept."""
    before, after = old.split("\n"), new.split("\n")
    head = common_length(before, after)
    tail = common_length(before[head:][::-1], after[head:][::-1])
    while True:
        found, put = "\n".join(before[head : len(before) - tail]), after[head : len(after) - tail]
        if (found.strip() and put and old.find(found) == old.rfind(found)) or head == tail == 0:
            return {"old_string": found, "new_string": "\n".join(put)}
        head, tail = max(head - 1, 0), max(tail - 1, 0)
