"""Every hook. An implementation may be async, and names only the arguments it wants.

Hooks that combine as "all" or "chain" run in the order of registration, built-in plugins first;
for "first", the plugin registered last is asked first. `tryfirst` and `trylast` override both.
"""

from pathlib import Path

import pluggy

from letscode.core.adopted import Adopted
from letscode.core.context import Context, EndReason, FrontendFactory, RunResult
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import ContextOverflowError
from letscode.core.events import Event
from letscode.core.findings import Finding
from letscode.core.messages import (
    CustomMessage,
    LLMMessage,
    Message,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from letscode.core.model import Model, ProviderFactory, Request, Responder, Section
from letscode.core.offers import Block, Tool
from letscode.core.registry import (
    CliRegistry,
    CommandRegistry,
    Registry,
    SkillRegistry,
    ToolRegistry,
)

hookspec = pluggy.HookspecMarker("letscode")
hookimpl = pluggy.HookimplMarker("letscode")


@hookspec
def letscode_register_cli(registry: CliRegistry) -> None:
    """All. Add flags and subcommands. It runs before there is an agent, and cannot be async."""


@hookspec
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    """All. Add a frontend for `--frontend` or `--mode`. Like the last, it cannot be async."""


@hookspec
def letscode_execution_env(ctx: Context) -> ExecutionEnv | None:
    """First. Supply the place where tools work. It fires once, before anything is registered."""


@hookspec
def letscode_register_providers(registry: Registry[ProviderFactory], ctx: Context) -> None:
    """All. Add a way to reach models; `-m NAME/MODEL` selects it."""


@hookspec
def letscode_adopted(ctx: Context) -> Adopted | None:
    """All. Give what you found in another program's files. It is asked often, so keep it ready."""


@hookspec
def letscode_register_skills(registry: SkillRegistry, ctx: Context) -> None:
    """All. Add skills."""


@hookspec
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    """All. Add tools."""


@hookspec
def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    """All. Add slash commands."""


@hookspec
def letscode_resolve_model(name: str | None, ctx: Context) -> Model | None:
    """First. Turn a name, or the lack of one, into a model. A `LetscodeError` reaches the user."""


@hookspec
def letscode_system_prompt(ctx: Context) -> str | None:
    """First. Replace the base prompt. `--system` wins over this."""


@hookspec
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    """All. Add to the system prompt. Any change of the text costs the cached prefix."""


@hookspec
def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    """Chain. Amend what the user sent, before it is saved."""


@hookspec
def letscode_before_request(overflow: ContextOverflowError | None, ctx: Context) -> None:
    """All. Append entries to the session. It fires again, with `overflow`, after that error."""


@hookspec
def letscode_transform_context(messages: list[Message], ctx: Context) -> list[Message] | None:
    """Chain. Return what this request is to see, without changing the messages themselves."""


@hookspec
def letscode_render_custom_message(message: CustomMessage, ctx: Context) -> LLMMessage | None:
    """First. Render a kind of your own. Kinds that nobody claims are not sent."""


@hookspec
def letscode_convert_to_llm(messages: list[Message], ctx: Context) -> list[LLMMessage] | None:
    """First. Replace the whole conversion."""


@hookspec
def letscode_on_request(request: Request, ctx: Context) -> None:
    """All. See a turn's request as it leaves, or set its `extra`, `max_tokens` or `tool_choice`."""


@hookspec
def letscode_responder(request: Request, ctx: Context) -> Responder | None:
    """First. Return an async function that makes this turn's reply, in place of one request.

    It gets a `Turn`, through which it may ask the model as often as it likes. Its reply is saved
    and its calls are run like the model's own, and what it raises ends the run.
    """


@hookspec
def letscode_opening_request(request: Request, ctx: Context) -> Request | None:
    """First. A local server is about to read `request` ahead of time, while the user types.

    A plugin whose responder will send something else returns the start of that instead.
    """


@hookspec
def letscode_before_tool_call(call: ToolCall, tool: Tool, ctx: Context) -> Block | None:
    """First block, in the order of registration. An exception blocks the call too."""


@hookspec
def letscode_before_access(call: ToolCall, effects: Effects, ctx: Context) -> Block | None:
    """First block. A running call is about to do something that its tool did not declare."""


@hookspec
def letscode_before_write(call: ToolCall, path: Path, data: bytes, ctx: Context) -> None:
    """All. A running call is about to put `data` in `path`, which still has its old content."""


@hookspec
def letscode_reports_errors(path: Path, ctx: Context) -> bool | None:
    """All. A call has changed `path`, which is about to be checked for new syntax errors.

    Return True to leave that check out, because your own `after_tool_call` reports this file's
    errors, as a language server does.
    """


@hookspec
def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context
) -> ToolMessage | None:
    """Chain. Amend any result. `result.ran` is False if the tool was never called."""


@hookspec
def letscode_on_event(event: Event, ctx: Context) -> None:
    """All. Observe. The run waits for it, once for every streamed piece."""


@hookspec
def letscode_session_start(ctx: Context) -> None:
    """All. The agent has started, or the conversation was reset or exchanged for another."""


@hookspec
def letscode_before_compact(ctx: Context) -> None:
    """All. Older messages are about to leave the model's view."""


@hookspec
def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    """All. The model has finished and nothing is queued. A follow-up keeps the run going."""


@hookspec
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    """All. A run is over, however it ended. `run.fail(...)` makes it a failure."""


@hookspec
def letscode_rewind(entry_id: str | None, ctx: Context) -> list[str] | None:
    """All. Fire this to move the session to an entry and put the files as they were there.

    It works during a run, and asks nothing. The checkpoints plugin answers with the paths that it
    left alone as someone else's. Without an answer, nothing has moved.
    """


@hookspec
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    """All. The conversation is about to be left. After "reset" and "switch" the agent lives on."""


@hookspec
def letscode_doctor(ctx: Context) -> list[Finding] | None:
    """All. `letscode doctor` has made its own checks. The findings are printed after them."""
