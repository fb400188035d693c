"""The Protocols that a plugin or a frontend holds: the context, the session and the agent."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, Self, TypeVar

from msgspec import Struct, field

from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv, Workspace
from letscode.core.events import Event
from letscode.core.masks import Masks
from letscode.core.messages import AssistantMessage, CustomMessage, Message, Part, ToolCall, Usage
from letscode.core.model import Model, ProviderFactory, Request, Thinking
from letscode.core.records import PermissionMode, ReplyMeta
from letscode.core.registry import CommandRegistry, Registry, SkillRegistry, ToolRegistry
from letscode.core.settings import Settings
from letscode.core.tools import Block, Tool
from letscode.core.ui import UI

T = TypeVar("T")
Listener = Callable[[Event], Awaitable[None] | None]
EndReason = Literal["quit", "done", "interrupt", "reset", "switch"]
"""Why a conversation ends.

"quit" means that the person left, "done" that a one-shot run or a program finished, and
"interrupt" that a signal came. After "reset" and "switch" the agent goes on with another one.
"""


class Entry(Struct, frozen=True):
    """A message and its place in the session's tree. A first message has no parent."""

    parent_id: str | None
    message: Message


class SessionInfo(Struct, frozen=True):
    """`title` is the session's name, or else the start of its first prompt.

    `folder` is where it began, if that is another folder of the project.
    """

    id: str
    title: str
    modified: float
    folder: Path | None = None


class PluginInfo(Struct, frozen=True):
    """`origin` is "built-in", a distribution's name or a file's path.

    `error` says why it did not load, and `gate_missing` that it would have judged tool calls.
    """

    name: str
    version: str
    origin: str
    error: str | None = None
    disabled: bool = False
    gate_missing: bool = False


class RunResult(Struct, kw_only=True):
    """How a prompt or a command ended. `messages` is what it added to the session."""

    messages: list[Message] = []
    usage: Usage = field(default_factory=Usage)
    error: str | None = None
    aborted: bool = False
    exit_code: int = 0
    answer: str | None = None
    """Set by a plugin, at the end of the run, to stand in for what the model last said."""
    out_of_turns: bool = False
    """Whether `--max-turns` ended the run."""

    @property
    def text(self) -> str:
        """The model's last answer, with any parts of it that the output limit cut off before."""
        if self.answer is not None:
            return self.answer
        parts: list[str] = []
        for message in reversed(self.messages):
            if isinstance(message, AssistantMessage):
                if parts and message.text.strip() and message.stop_reason != "max_tokens":
                    break
                parts.append("" if ReplyMeta.of(message).unrun_call else message.text)
            elif parts and not isinstance(message, CustomMessage):
                break
        return "".join(reversed(parts))

    def fail(self, error: str, exit_code: int = 1) -> None:
        """Make the run a failure, with this message and exit code."""
        self.error, self.exit_code = error, exit_code


class Session(Protocol):
    """The conversation: a tree of messages with one current branch."""

    @property
    def id(self) -> str:
        """What `--session` and `/resume` take to open it again."""

    @property
    def path(self) -> Path | None:
        """Where it is saved; None under `--no-session`."""

    @property
    def name(self) -> str | None:
        """The name that it was given, if any."""

    @property
    def messages(self) -> Sequence[Message]:
        """The current branch, oldest first, with all that was compacted."""

    @property
    def entries(self) -> Mapping[str, Entry]:
        """Every branch, by message id, in the order written."""

    def branch(self, entry_id: str | None) -> list[Message]:
        """The messages from the root to `entry_id`."""

    def numbered(self) -> list[Message]:
        """The entries that `/tree` shows; the first is number 1."""

    def append(self, message: Message) -> None:
        """Save a message at the end of the current branch. No event is sent."""

    def rename(self, name: str) -> None:
        """Give it a name, as `/name` does."""

    def saved(self) -> list[SessionInfo]:
        """This project's sessions, the most recently used first."""

    async def move(self, entry_id: str | None) -> None:
        """Continue from `entry_id`; None is before the first message."""

    async def reset(self) -> None:
        """Start an empty branch in the same file."""

    async def new(self, messages: Sequence[Message] = ()) -> None:
        """Switch to a new session, which is empty or starts with `messages`."""

    async def fork(self, entry_id: str | None = None) -> None:
        """Switch to a new session holding the branch up to `entry_id`, or the current one."""

    async def clone(self) -> None:
        """Switch to a copy of the whole tree."""

    async def switch(self, session_id: str) -> None:
        """Open another session by its id, the start or end of its id, or its name."""


class Agent(Protocol):
    """One conversation with its plugins. As an async context manager it starts and closes."""

    ui: UI
    env: ExecutionEnv
    settings: Settings
    thinking: Thinking | None
    usage: Usage
    """The total since launch, side requests and child agents included."""
    permission_mode: PermissionMode | None
    """The mode in force, which `/permissions` switches. None if that plugin is turned off."""
    labels: dict[str, str]
    """Short states for the frontend to show, such as `labels["permissions"] == "auto"`."""
    masks: Masks
    """The secrets that are kept from the model. A plugin may add its own."""
    one_shot: bool
    """True when the program ends after one message."""
    tools: ToolRegistry
    commands: CommandRegistry
    skills: SkillRegistry
    providers: Registry[ProviderFactory]
    steering: list[Message]
    follow_ups: list[Message]
    retry_at: float
    """When, by `time.monotonic`, a failed request is tried again, a helper's too. Else 0."""

    @property
    def session(self) -> Session:
        """The conversation. The same object stays in use when another session is opened."""

    @property
    def model(self) -> Model | None:
        """None until the first request, or `ensure_model`, has needed one."""

    @property
    def window(self) -> int:
        """The context window in tokens, as far as it is known."""

    @property
    def local(self) -> bool:
        """Whether `env` is this machine's own disk and shell, so that `open` finds its files."""

    @property
    def busy(self) -> bool:
        """Whether a run or a command is in progress."""

    @property
    def plugins(self) -> list[PluginInfo]:
        """Every plugin that was found, also those that failed to load or are turned off."""

    async def start(self) -> None:
        """Show start-up warnings and fire `session_start`. Set `ui` first. Safe to repeat."""

    async def close(self, reason: EndReason = "done") -> None:
        """Stop any run, fire `session_end` and release everything. Safe to repeat."""

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *details: object) -> None: ...

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Send every event to `listener`, and wait for it if it is async.

        Call the function that is returned to unsubscribe.
        """

    def is_command(self, line: str) -> bool:
        """Whether `submit` would take `line` for a command, known or not."""

    def runs_beside(self, line: str) -> bool:
        """Whether `submit` takes `line` during a run: a command that only looks, or a typo."""

    def completions(self, command: str) -> list[str]:
        """What the command of that name suggests as its arguments."""

    async def submit(self, line: str, attachments: Sequence[Part] = ()) -> RunResult:
        """Do what a typed line asks: a `/command`, a `!shell` line, or a prompt.

        A failure is an `ErrorEvent` and part of the result, never an exception.
        """

    async def prompt(self, text: str, attachments: Sequence[Part] = ()) -> RunResult:
        """Like `submit`, but `text` always goes to the model."""

    def stream(self, text: str) -> AsyncIterator[Event]:
        """Run `prompt(text)` and yield its events. Closing the iterator stops the run."""

    def steer(self, message: str | Message) -> None:
        """Deliver a message after the current batch of tool calls."""

    def follow_up(self, message: str | Message) -> None:
        """Deliver a message when the run would otherwise end."""

    def redirect(self, message: str | Message) -> bool:
        """Give the model a remark at once, within the same run. False if no run can take it.

        The reply in progress is cut short and waiting calls are dropped. A running command goes
        on as a job, and a helper carries on.
        """

    def wake(self, text: str) -> None:
        """Ask for a run that begins with `text`, once the agent is idle.

        A frontend that holds a conversation starts it. It is dropped if a prompt or a change of
        session comes first, if the last run failed or was stopped, and after ten such runs in a
        row. So keep `text` short, and add the news itself to the session in `before_request`.
        """

    async def woken(self) -> None:
        """For a frontend: wait until a plugin has called `wake`. Then call `resume` when idle."""

    async def resume(self) -> RunResult:
        """Carry out the run that `wake` asked for. It does nothing if that has been dropped."""

    def abort(self, error: str | None = None) -> None:
        """Stop the run or command. With `error` it counts as failed, for that reason."""

    def give_up(self, reason: str) -> None:
        """Say that the model cannot go on, as when it is in a loop.

        After its present step the run fails, unless a plugin takes it over in `model_failed`.
        """

    async def ensure_model(self) -> Model:
        """Resolve the model if that has not happened yet. Raises `UsageError` if there is none."""

    async def connect(self) -> None:
        """Open the connection to the model ahead of a request. A failure is left to the request."""

    async def set_model(self, name: str) -> Model:
        """Switch model, and record that in the session."""

    def active_tools(self) -> dict[str, Tool]:
        """The tools that the model is offered."""

    async def next_request(self) -> Request:
        """The request as it would be sent now, without firing `before_request`."""

    async def gate(
        self, call: ToolCall, tool: Tool, effects: Effects | None = None
    ) -> Block | None:
        """Put a call to every `before_tool_call` hook. Give its `effects` if you have them."""

    async def gate_access(self, call: ToolCall, effects: Effects) -> Block | None:
        """Put something that a running call did not declare to every `before_access` hook."""

    def effects_of(self, call: ToolCall) -> Effects:
        """What any call does or did. For an unknown tool or wrong arguments, only a `subject`."""

    async def reload(self) -> None:
        """Read config, skills, and new or edited plugins again. Flags given at launch stay."""

    async def spawn(
        self, *, builtins: Sequence[str], plugins: Sequence[object] = (), model: str | None = None
    ) -> "Agent":
        """An unsaved agent with this one's settings and environment, and only the given plugins.

        It has this one's model, unless `model` names another. It has this one's sandbox, but not
        its gates or checkpoints: give it a plugin that passes each call to this one's `gate`.
        """


class Context(Protocol):
    """What a hook, tool or command gets by naming a parameter `ctx`."""

    @property
    def agent(self) -> Agent:
        """The agent that this hook, tool or command is working for."""

    @property
    def session(self) -> Session:
        """The agent's conversation."""

    @property
    def env(self) -> Workspace:
        """Files and commands. In a tool's `ctx`, what the call did not declare is judged first."""

    @property
    def ui(self) -> UI:
        """The way to tell or ask the person something, in any frontend."""

    @property
    def settings(self) -> Settings:
        """All the settings and flags."""

    @property
    def cwd(self) -> Path:
        """The working folder, against which relative paths are resolved."""

    @property
    def config(self) -> Mapping[str, Any]:
        """The config table that has this plugin's name."""

    @property
    def tools(self) -> ToolRegistry:
        """The agent's tools; what is added here later belongs to this plugin."""

    @property
    def commands(self) -> CommandRegistry:
        """The agent's slash commands; what is added here later belongs to this plugin."""

    @property
    def effects(self) -> Effects:
        """From inside a tool: what its call declared, and the gates have let through."""

    def state(self, factory: Callable[[], T]) -> T:
        """This agent's own `factory()`, made on first use. Keep nothing in module globals."""

    def warn_once(self, text: str) -> None:
        """Show a warning, unless this agent has already shown the same one."""

    async def progress(self, text: str) -> None:
        """From inside a tool: report output while it runs."""

    async def redirected(self) -> None:
        """From inside a tool: wait until the user makes a remark.

        The call is cancelled half a second later, so return, and let any long work go on beside.
        """

    async def authorize(self, effects: Effects) -> None:
        """From inside a tool: have what it did not declare judged, or raise `ToolError`.

        `env` does this by itself, one operation at a time. Call it to get one approval for
        several files, or for what does not go through `env`, such as an address.
        """

    async def complete(
        self,
        prompt: str,
        *,
        system: str = "",
        after: Request | None = None,
        max_tokens: int | None = None,
    ) -> str:
        """Ask the model aside: no hooks, no tool calls, nothing saved.

        With `after=await ctx.agent.next_request()` it sees the conversation, on the cached prefix.
        """

    async def fire(self, hook: str, **arguments: Any) -> list[Any]:
        """Call every implementation of `letscode_<hook>`; return the answers that are not None.

        In a hook that chains, each implementation gets the answer of the one before it.
        """


class Frontend(Protocol):
    """Events in, user intent out."""

    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        """Set `agent.ui`, start the agent, serve `message` or else a conversation, and return
        the exit code. A signal cancels this coroutine. The caller closes the agent."""


FrontendFactory = Callable[[], Frontend]
"""Makes a frontend, which need not be imported until then."""
