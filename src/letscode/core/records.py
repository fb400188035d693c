"""Typed views of the entries, `meta` and `details` that several plugins read."""

import enum
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

import msgspec
from msgspec import Struct

from letscode.core.messages import (
    AssistantMessage,
    CustomMessage,
    LLMMessage,
    Message,
    Text,
    ToolMessage,
    Usage,
    UserMessage,
)

T = TypeVar("T")
PermissionMode = Literal["auto", "ask", "plan", "yolo"]
"""What runs unasked. The mode in force is `agent.permission_mode`."""
Verdict = Literal[
    "proven",
    "passed",
    "not shown",
    "weakened",
    "failed",
    "not run",
    "refused",
    "unchecked",
    "untested",
]
"""letscode's word on a run, in its `Receipt`. [The guide](../guide/checks.md) explains each."""


class PermissionAnswer(enum.StrEnum):
    """The keys of the options in a question about a tool call, as `ui.select` gets them."""

    ONCE = "y"
    SESSION = "s"
    PROJECT = "p"
    FOLDER = "f"
    NO = "n"


class Record(Struct):
    """The payload of the custom entries of one `kind`. Subclass it for entries of your own."""

    kind: ClassVar[str]

    def entry(self) -> CustomMessage:
        """A new entry that holds this record, for `session.append`."""
        return CustomMessage(self.kind, msgspec.to_builtins(self))

    @classmethod
    def of(cls, message: Message) -> Self | None:
        """The record in `message`. None for any other message, and for a damaged entry."""
        if isinstance(message, CustomMessage) and message.kind == cls.kind:
            return _converted(message.payload, cls)
        return None

    @classmethod
    def latest(cls, messages: Sequence[Message]) -> Self | None:
        """The newest such record among `messages`."""
        for message in reversed(messages):
            if record := cls.of(message):
                return record
        return None


class ModelChange(Record):
    """From here on the conversation is with `model`, named as `--model` takes it."""

    kind = "model_change"
    model: str


class ModeChange(Record):
    """The model was told that the permission mode is now `mode`."""

    kind = "permission_mode"
    mode: PermissionMode


class Compaction(Record, kw_only=True):
    """Older messages were replaced, in the model's view, by `summary`.

    `kept` counts the entries just before it that stay in view. `requests` are the ids of the
    user messages that stay word for word. `cuts` maps a message's id to the number of characters
    that each long text of that message keeps. `pinned` holds texts that follow the summary.
    """

    kind = "compaction"
    summary: str
    collapsed_count: int = 0
    kept: int | None = None
    requests: list[str] = []
    files: list[str] = []
    cuts: dict[str, int] = {}
    pinned: list[str] = []


class CompactionBridge(Record):
    """A user turn that stands before or after a summary. The one after it has the pinned texts.

    `transform_context` gets these among its messages. They are never stored.
    """

    kind = "compaction_bridge"
    text: str


class Wake(Record):
    """A plugin woke the model with `text`. The run that follows belongs to the prompt before it."""

    kind = "wake"
    text: str


class ShellCommand(Record, omit_defaults=True):
    """The user ran `!command`. `ending` says how that went, and `job` is what it left running."""

    kind = "shell"
    command: str
    output: str = ""
    ending: str = ""
    job: int | None = None


class JobEnded(Record, kw_only=True):
    """A job is over. `exit_code` is None if the user `stopped` it, or if nobody could see it.

    `seen` means that a call's result has told the model already. `output` is its last lines.
    """

    kind = "job_ended"
    job: int
    command: str
    log: str
    exit_code: int | None = None
    hidden_exit_code: int | None = None
    stopped: bool = False
    sandboxed: bool = False
    seen: bool = False
    output: str = ""

    @property
    def failed(self) -> bool:
        """Whether the job, or a part of its pipeline, is known to have failed."""
        return bool(self.exit_code or self.hidden_exit_code)


class CheckFailure(Record):
    """The project's check did not pass, and the model is sent back to work.

    `outcome` says in words how it ended. `exit_code` is None if it was stopped or could not start.
    It is 0 if the check passed only with changed tests, and `output` is then that of the old ones.
    """

    kind = "check_failure"
    command: str
    exit_code: int | None
    output: str
    outcome: str


class CheckRun(Record):
    """The check as it stands when the model stops, if its output does not go back to the model.

    With the `verdict` "weakened", `output` is that of the tests as they were.
    """

    kind = "check"
    command: str
    exit_code: int | None
    output: str
    verdict: Verdict | None = None


class Goal(Record):
    """A job that the model is kept at. `prompt` is the id of the message with which it began."""

    kind = "goal"
    text: str
    prompt: str
    status: Literal["open", "met", "dropped"] = "open"

    @classmethod
    def in_force(cls, messages: Sequence[Message]) -> Self | None:
        """The goal of this branch, unless it has been met or dropped."""
        goal = cls.latest(messages)
        return goal if goal and goal.status == "open" else None


class SchemaFault(Record):
    """The answer did not fit `--schema`, and the model is asked again. `fault` says why."""

    kind = "schema_fault"
    fault: str


class Checkpoint(Record):
    """A run is about to make its first change. `prompt` is the id of the run's prompt.

    `whole_project` is False if the changes that commands make are not recorded.
    """

    kind = "checkpoint"
    prompt: str = ""
    whole_project: bool = False


class ChangedFile(Struct):
    """`change` is "written" where no checkpoint tells more. Binary files have no line counts.

    `ignored` marks a file that git ignores, such as a build's product.
    """

    path: str
    change: Literal["added", "modified", "deleted", "written"]
    added: int | None = None
    removed: int | None = None
    ignored: bool = False

    def row(self) -> str:
        """The file as one line of a list."""
        counts = "" if self.added is None else f"  +{self.added} -{self.removed}"
        return f"{self.change:8}  {self.path}{counts}"


class FileChanges(Record):
    """What the run that began with the message `prompt` has changed so far.

    `files` holds the first 200 of `file_count`. `uncertain` names the files among them whose
    change is unproven, since it was only seen in a comparison. `lost` names what the run destroyed
    that has no copy. `git` has a line for each ref or other part of a repository that changed.
    """

    kind = "changes"
    prompt: str = ""
    files: list[ChangedFile] = []
    file_count: int = 0
    uncertain: list[str] = []
    lost: list[str] = []
    git: list[str] = []


class PastFile(Struct, frozen=True):
    """A file or a symlink as it was at an earlier entry, which the `past_files` hook gives.

    `mode` is its whole `st_mode`, or None if it did not exist. `proven` is False if only a
    comparison shows that a run changed it. `read` blocks, and gives its bytes, unmasked, or a
    link's target. It raises `LetscodeError` if there is no copy. `edited_since` means that someone
    has changed the runs' own lines, so `read` lacks that person's later edits too.
    """

    path: Path
    mode: int | None
    exists_now: bool
    proven: bool
    read: Callable[[], bytes]
    edited_since: bool = False


class RanCommand(Struct, omit_defaults=True):
    """A command in a `Receipt`. With neither `exit_code` nor `state`, it was stopped.

    The `state` "running" is a job that goes on, and "unknown" one whose end nobody saw. "piped" is
    a pipeline of which only the last part is known, and "typed" is input to a job. With "hidden",
    the command as a whole gave 0, and `exit_code` is that of a part before a `|` or an `&`.
    """

    command: str
    exit_code: int | None
    state: Literal["running", "unknown", "piped", "typed", "hidden"] | None = None


class CheckResult(Struct):
    """How the project's check went after the last edit."""

    command: str
    status: Literal["passed", "failed", "not run"]
    exit_code: int | None = None


class Proof(Struct, omit_defaults=True):
    """What the check did in copies of the project. None stands for a question that did not arise.

    `old_tests` is about the new code with `changed_tests` as they were, but for the names that the
    run `renamed`. `allowed` means that the job may change them. `new_tests` is about the old code
    with the tests that `added_tests` gained. `before` is about the project before the run.
    `reason` says why something is "not shown".
    """

    changed_tests: list[str] = []
    old_tests: Literal["pass", "fail", "not shown"] | None = None
    renamed: dict[str, str] = {}
    allowed: bool = False
    added_tests: list[str] = []
    new_tests: Literal["pass", "fail", "not shown"] | None = None
    before: Literal["pass", "fail"] | None = None
    reason: str = ""

    @property
    def in_doubt(self) -> bool:
        """Whether the pass may rest on changes to tests that the job was not allowed to make."""
        return self.old_tests == "not shown" and not self.allowed


class Attempt(Struct):
    """One of a run's `--attempts`: its model, how it ended, and what it used.

    It has an `error` if it failed because its model could not go on.
    """

    model: str
    verdict: Verdict
    usage: Usage
    error: str | None = None


class Receipt(Record, omit_defaults=True):
    """What a finished run changed and ran. It has the same fields for files as `FileChanges`.

    Receipts from before release 2.0 have no `verdict`.
    """

    kind = "receipt"
    files: list[ChangedFile]
    file_count: int
    commands: list[RanCommand]
    check: CheckResult | None
    warnings: list[str]
    uncertain: list[str] = []
    lost: list[str] = []
    git: list[str] = []
    verdict: Verdict | None = None
    proof: Proof | None = None
    attempts: list[Attempt] = []


class PromptMeta(Struct, frozen=True):
    """The keys of a user message's `meta` that plugins and frontends may read.

    `files` holds absolute paths. `versions` has the `file_version` of each that was given whole.
    `continues` marks a message that joined a run, and so belongs to the prompt before it.
    """

    files: list[str] = []
    versions: dict[str, str] = {}
    continues: bool = False

    @classmethod
    def of(cls, prompt: UserMessage) -> Self:
        """A key that is missing or damaged has its default."""
        return _sound_part(prompt.meta, cls)


class ReplyMeta(Struct, frozen=True):
    """The keys of a reply's `meta` that plugins and frontends may read.

    `model` names the model that wrote it, and `reasoning` is the thinking to show. `invalid_calls`
    maps the id of each call that must not run to the reason. `aborted` means that the user stopped
    it. `unrun_call` means that its text ends in a call that was not run, so it is no answer.
    `unfinished` means that the model only said what it is doing, and has more to do. `logprobs` has
    each token of its text with the logarithm of its probability, if asked for and the server tells.
    """

    model: str = ""
    reasoning: str = ""
    invalid_calls: dict[str, str] = {}
    aborted: bool = False
    unrun_call: bool = False
    unfinished: bool = False
    logprobs: list[tuple[str, float]] = []

    @classmethod
    def of(cls, reply: AssistantMessage | LLMMessage) -> Self:
        """A key that is missing or damaged has its default."""
        return _sound_part(reply.meta, cls)


class Details(Struct, omit_defaults=True):
    """Some of the keys of a tool result's `details`."""

    def as_dict(self) -> dict[str, Any]:
        """What to pass as `ToolResult(details=...)`."""
        return dict(msgspec.to_builtins(self))

    @classmethod
    def of(cls, result: ToolMessage) -> Self | None:
        """None if the result has none of these keys, or lacks a required one."""
        if result.details.keys().isdisjoint(cls.__struct_encode_fields__):
            return None
        return _converted(result.details, cls)


class FileDetails(Details):
    """The file that a call read or changed.

    `path` is absolute. `version` stands for the content that the model now knows. `diff` is a
    unified diff, which frontends show. If the model knows only a part, `lines` says which: how
    many lines come before it, and where it stops, or None at the file's end. A call that changed
    several files lists them in `files`, and `diff` covers them all.
    """

    path: str = ""
    version: str = ""
    diff: str | None = None
    lines: tuple[int, int | None] | None = None
    files: "list[FileDetails]" = []


class CommandDetails(Details):
    """How a call's command ended. `exit_code` is None if it was stopped.

    `log` is the file with its whole output, and `job` the id of what it left running.
    """

    exit_code: int | None
    command: str = ""
    log: str | None = None
    job: int | None = None
    hidden_exit_code: int | None = None
    """That of a part that failed before a `|` or an `&`, or 0 if pipelines ran and none failed."""

    @property
    def failed(self) -> bool:
        """Whether the command, or a part of it, ended with a code other than 0."""
        return bool(self.exit_code or self.hidden_exit_code)


class Advice(Details):
    """The passages of a result's text that are meant for the model alone.

    The terminal frontends leave them out, except with `/verbose` and in the full transcript.
    """

    passages: list[str] = msgspec.field(name="advice", default_factory=list)

    def added_to(self, result: ToolMessage) -> ToolMessage:
        """A copy of `result` that ends with these passages, and has them marked."""
        known = Advice.of(result) or Advice()
        marks = Advice([*known.passages, *self.passages]).as_dict()
        content = [*result.content, *map(Text, self.passages)]
        return msgspec.structs.replace(result, content=content, details=result.details | marks)

    @classmethod
    def left_out(cls, result: ToolMessage) -> str:
        """The text of `result` as a person should see it."""
        text = result.text
        for passage in filter(None, (cls.of(result) or cls()).passages):
            before, _, after = text.rpartition(passage)
            text = before + after
        return text.rstrip().lstrip("\n")


class JobDetails(Details):
    """The job that a call started or attended to, and whether its result told of the job's end."""

    job: int
    ended: bool = False


class Denial(Details):
    """A gate stopped the call, or something that the call tried while it ran."""

    denied: bool


class ChecklistStep(Struct):
    """One line of a `Checklist`."""

    text: str
    status: Literal["pending", "in_progress", "completed"]


class Checklist(Details):
    """The model's plan for a long job. It stands until a later result brings another."""

    steps: list[ChecklistStep] = msgspec.field(name="checklist")

    @classmethod
    def latest(cls, messages: Sequence[Message]) -> Self:
        """The checklist that stands after `messages`. It has no steps if there is none."""
        for message in reversed(messages):
            if ChecklistCleared.of(message):
                break
            if isinstance(message, ToolMessage) and (checklist := cls.of(message)):
                return checklist
        return cls([])


class ChecklistCleared(Record):
    """The user dropped the checklist that stood until here."""

    kind = "checklist_cleared"


def _converted(fields: dict[str, Any], shape: type[T]) -> T | None:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError:
        return None


def _sound_part(fields: dict[str, Any], shape: type[T]) -> T:
    """Convert the fields that are sound, and leave the others at the defaults of `shape`."""
    if whole := _converted(fields, shape):
        return whole
    sound = {key: value for key, value in fields.items() if _converted({key: value}, shape)}
    return msgspec.convert(sound, shape)
