"""How far the present task has come.

It is read from the session at every turn, so a job survives a retry, a restart and a new model.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from letscode import (
    Agent,
    AssistantMessage,
    CommandDetails,
    Denial,
    Effects,
    Message,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from letscode.builtin.guided.task import Task

_NO_TESTS = re.compile(r"(?im)^[= ]*no tests ran\b")
_DISTRACTIONS = re.compile(
    r'(?m)^  File "(?:<frozen |[^"\n]*/lib/python3).*\n(?:    .*\n)*|^\[The sandbox .*\]$'
)


@dataclass(frozen=True)
class Step:
    call: ToolCall
    result: ToolMessage
    effects: Effects

    @property
    def path(self) -> str:
        return next(iter(self.effects.paths), "")

    @property
    def command(self) -> str:
        return self.effects.command or ""

    @property
    def failed(self) -> bool:
        """A test runner exits with an error even for a sound script, if that holds no tests."""
        return self.result.is_error and not _NO_TESTS.search(self.result.text)

    @property
    def output(self) -> str:
        """Without what would only distract: Python's own frames, and advice on tool arguments."""
        return _DISTRACTIONS.sub("", self.result.text).strip("\n")

    @property
    def refused(self) -> bool:
        return not self.result.ran

    @property
    def was_unusable(self) -> bool:
        return self.refused and not Denial.of(self.result)

    @property
    def could_not_start(self) -> bool:
        """Whether the fault is in the command itself, and not in the project."""
        details = CommandDetails.of(self.result)
        missing = re.search(r"\A\S+: No module named", self.result.text)
        return bool(missing or (details and details.exit_code in (126, 127)))

    @property
    def is_change(self) -> bool:
        return bool(self.effects.writes)


@dataclass(frozen=True)
class Progress:
    prompt: UserMessage
    steps: list[Step]
    answer: str

    @property
    def task(self) -> Task:
        return Task(self.prompt.typed.strip())

    @property
    def seen(self) -> list[str]:
        """The files that were read or written, and so may be shown to the model."""
        return _paths(step for step in self.steps if not step.failed)

    @property
    def tried(self) -> list[str]:
        return _paths(self.steps)

    @property
    def changed(self) -> list[str]:
        return _paths(step for step in self.steps if step.is_change and not step.failed)

    @property
    def commands(self) -> list[Step]:
        return [step for step in self.steps if step.command]

    @property
    def fresh_commands(self) -> list[Step]:
        """The commands run since the last change, whose output still holds."""
        fresh: list[Step] = []
        for step in self.steps:
            if step.is_change and not step.failed:
                fresh.clear()
            elif step.command:
                fresh.append(step)
        return fresh


def _paths(steps: Iterable[Step]) -> list[str]:
    return list(dict.fromkeys(step.path for step in steps if step.path))


def latest_tasks(messages: Sequence[Message], count: int, agent: Agent) -> list[Progress]:
    """The last `count` things that the user asked for, the newest last."""
    starts = [at for at, message in enumerate(messages) if isinstance(message, UserMessage)]
    spans = list(itertools.pairwise([*starts, len(messages)]))
    return [_progress(messages[start:end], agent) for start, end in spans[-count:]]


def _progress(messages: Sequence[Message], agent: Agent) -> Progress:
    prompt, *rest = messages
    assert isinstance(prompt, UserMessage)
    replies = [message for message in rest if isinstance(message, AssistantMessage)]
    calls = {call.id: call for reply in replies for call in reply.tool_calls}
    results = [message for message in rest if isinstance(message, ToolMessage)]
    answered = [(calls[r.tool_call_id], r) for r in results if r.tool_call_id in calls]
    steps = [Step(call, result, agent.effects_of(call)) for call, result in answered]
    # The unusable calls for which a model was taken over are no steps of the job.
    own = {call.id for reply in replies if "guided" not in reply.meta for call in reply.tool_calls}
    steps = [step for step in steps if not (step.was_unusable and step.call.id in own)]
    return Progress(prompt, steps, replies[-1].text if replies else "")
