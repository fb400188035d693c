"""What is known at the start of a turn, and how much of it the model is shown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from letscode import (
    CHARS_PER_TOKEN,
    Agent,
    CheckFailure,
    Context,
    LLMMessage,
    Request,
    Text,
    cut_middle,
    one_line,
)
from letscode.builtin.guided import prompts
from letscode.builtin.guided.excerpts import MAX_PLACES, Excerpt, excerpts
from letscode.builtin.guided.finding import Project
from letscode.builtin.guided.progress import Progress, latest_tasks
from letscode.builtin.guided.task import Task

MAX_SHOWN_CHARS = 12_000
MAX_LISTED_NAMES = 40
_EARLIER_TASKS = 2


@dataclass(frozen=True)
class Situation:
    """`texts` are the files that have been read, as they are now.

    Of the files that the task names, `named` may be shown unasked, `withheld` are ignored or hold
    keys, and `missing` do not exist. `notes` are what plugins tell the model beside the task, and
    `complaint` is the failure of the project's check, if the model has not acted on it yet.
    `room` is how many characters the files may take, a quarter of the window.
    """

    project: Project
    progress: Progress
    earlier: list[Progress]
    texts: dict[str, str]
    named: list[str]
    withheld: list[str]
    missing: list[str]
    notes: list[str]
    complaint: str
    room: int

    @classmethod
    async def of(cls, request: Request, ctx: Context) -> "Situation":
        *earlier, progress = latest_tasks(ctx.session.messages, _EARLIER_TASKS + 1, ctx.agent)
        project, task = await Project.of(ctx), progress.task
        named = list(await project.texts(project.named_in(task.text)))
        others = [name for name in task.file_names if not set(project.named_in(name)) & set(named)]
        if not named and not others:
            others = await project.full_paths_in(task.text)
        present = [name for name in others if await project.exists(name)]
        texts = {name: await project.text(name) for name in progress.seen}
        notes, complaint = _said_by_plugins(request.messages, ctx.agent)
        return cls(
            project,
            progress,
            earlier,
            texts={name: text for name, text in texts.items() if text is not None},
            named=named,
            withheld=[name for name in present if name not in progress.tried],
            missing=[name for name in others if name not in present and not task.spares(name)],
            notes=notes,
            complaint=complaint,
            room=min(ctx.agent.window * CHARS_PER_TOKEN // 4, MAX_SHOWN_CHARS),
        )

    @property
    def task(self) -> Task:
        return self.progress.task

    @property
    def must_change_files(self) -> bool:
        """Whether the job is done by edits, so that a command that fails is a reason for more."""
        task = self.task
        names_a_file = bool(self.named or (self.missing and task.may_create))
        by_shell = task.may_need_shell and not names_a_file
        if self.progress.changed or (task.wants_change and not by_shell):
            return not task.handles_whole_files
        return task.reports_failure and not task.is_question and not task.wants_run

    @property
    def failure(self) -> str:
        """What went wrong last and has not been tried again."""
        fresh = self.progress.fresh_commands
        return fresh[-1].output if fresh and fresh[-1].failed else self.complaint

    def places(self, name: str) -> list[Excerpt]:
        base = re.escape(name.rpartition("/")[2])
        lines = re.findall(rf'\b{base}(?:", line |:)(\d{{1,9}})', self.failure)
        task = Task(f"{self.task.text[:1_000]}\n{self.failure[-500:]}".strip())
        return excerpts(self.texts[name], task, int(lines[-1]) if lines else None)

    def files(self, names: Iterable[str]) -> list[str]:
        """As many as there is room for, in this order."""
        shown: list[str] = []
        room = self.room
        for name in names:
            places = self.places(name)[: MAX_PLACES if self.task.is_question else 1]
            text = prompts.file(name, "\n...\n".join(place.text for place in places))
            if len(text) <= room or not shown:
                shown.append(cut_middle(text, room))
                room -= len(text)
        return shown

    def question(self, files: Sequence[str], *closing: str) -> str:
        """The files come first, so that the questions of one job begin alike."""
        beside = [*self.notes, *self._attachments(), *self._outputs(), self.complaint]
        cut = [cut_middle(self.project.with_short_paths(x), self.room // 4) for x in beside if x]
        return prompts.question([*self._history(), *files, *cut], self.task.text, *closing)

    def overview(self, *closing: str) -> str:
        """The question with all that is in view, and what has been done."""
        files = self.files(self.texts)
        if not files and not self.missing and (names := self.project.names[:MAX_LISTED_NAMES]):
            files = [f"Files: {', '.join(names)}"]
        done = [f"Done: {name} is updated." for name in self.progress.changed]
        return self.question(files, *done, *closing)

    def _history(self) -> list[str]:
        """Earlier tasks mislead a small model, so it sees them only if this one needs them."""
        if self.task.file_names and not self.task.refers_back:
            return []
        return [
            f"Earlier task: {one_line(before.task.text, 300)}\n"
            f"Reply: {one_line(before.answer, 300)}"
            for before in self.earlier
        ]

    def _attachments(self) -> list[str]:
        parts = [part.text for part in self.progress.prompt.content[1:] if isinstance(part, Text)]
        in_view = tuple(f'<file path="{name}">' for name in self.texts)
        return [text for text in parts if not text.startswith(in_view)]

    def _outputs(self) -> list[str]:
        fresh = self.progress.fresh_commands[-3:]
        return [prompts.command(step.command, step.output) for step in fresh]


def _said_by_plugins(messages: Sequence[LLMMessage], agent: Agent) -> tuple[list[str], str]:
    """What they added around the task, and a failure of the check that is still to be mended."""
    typed = [at for at, m in enumerate(messages) if m.role == "user" and not m.kind]
    replies = [at for at, m in enumerate(messages) if m.role == "assistant"]
    task = typed[-1] if typed else 0
    start = max((at for at in replies if at < task), default=-1) + 1
    end = min((at for at in replies if at > task), default=len(messages))
    notes = [message.text for message in messages[start:end] if message.kind]
    complaint = ""
    for message in messages[end:]:
        if message.kind == CheckFailure.kind:
            complaint = message.text
        elif any(e.writes or e.command for e in map(agent.effects_of, message.tool_calls)):
            complaint = ""
    return notes, complaint
