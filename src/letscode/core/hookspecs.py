"""Every hook, in the order in which a session meets them. `make api` copies them into the manual.

An implementation may be async, and names only the arguments it wants. Each docstring starts with
how answers combine. "All", "Chain" and "First block" run in the order of registration, built-in
plugins first; for "First", the plugin registered last is asked first.
"""

from pathlib import Path
from typing import Literal

import pluggy

from letscode.core.adopted import Adopted, OtherConversation
from letscode.core.context import Context, EndReason, FrontendFactory, RunResult
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import ContextOverflowError, LetscodeError
from letscode.core.events import Event
from letscode.core.findings import Finding
from letscode.core.messages import (
    CustomMessage,
    LLMMessage,
    Message,
    ToolCall,
    ToolMessage,
    Usage,
    UserMessage,
)
from letscode.core.model import Model, ProviderFactory, Request, Responder, Section
from letscode.core.records import JobEnded, PastFile
from letscode.core.registry import (
    CliRegistry,
    CommandRegistry,
    Registry,
    SkillRegistry,
    ToolRegistry,
)
from letscode.core.tools import Block, Tool

NotificationKind = Literal["permission_prompt", "idle_prompt"]

hookspec = pluggy.HookspecMarker("letscode")
hookimpl = pluggy.HookimplMarker("letscode")
"""The decorator that marks a function as a hook. It takes `tryfirst=True` or `trylast=True`."""


@hookspec
def letscode_register_cli(registry: CliRegistry) -> None:
    """All. Add flags and subcommands.

    Fires once when the command line starts, before there is an agent, so it cannot be async and has
    no `ctx`. Add to `registry` with `flag` and `command`. The result is ignored.
    """


@hookspec
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    """All. Add a frontend for `--frontend` or `--mode`.

    Fires when the command line has been read, before there is an agent, so it cannot be async and
    has no `ctx`. Add a function that makes a `Frontend` to `registry`. The result is ignored.
    """


@hookspec
def letscode_execution_env(ctx: Context) -> ExecutionEnv | None:
    """First. Supply the place where tools work.

    Fires once as the agent starts, before anything is registered. Return an `ExecutionEnv`, and
    every tool and child agent reaches files and commands through it. With no answer they work on
    this machine. An exception stops the start, so that work meant for elsewhere never happens here.
    """


@hookspec
def letscode_register_providers(registry: Registry[ProviderFactory], ctx: Context) -> None:
    """All. Add a way to reach models.

    Fires as the agent starts, and again at `/reload`. Add a `ProviderFactory` to `registry` under a
    name, which `-m NAME/MODEL` then selects. The result is ignored.
    """


@hookspec
def letscode_register_skills(registry: SkillRegistry, ctx: Context) -> None:
    """All. Add skills.

    Fires as the agent starts, after the providers, and again at `/reload`. Add each `Skill` to
    `registry`. The result is ignored.
    """


@hookspec
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    """All. Add tools for the model.

    Fires as the agent starts, after the skills, and again at `/reload`. `registry` holds the tools
    of earlier plugins, which you may replace or remove, and takes yours. The result is ignored.
    """


@hookspec
def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    """All. Add slash commands.

    Fires as the agent starts, after the tools, and again at `/reload`. `registry` holds the
    commands of earlier plugins, and takes yours. The result is ignored.
    """


@hookspec
def letscode_adopted(ctx: Context) -> Adopted | None:
    """All. Offer a set-up that was made for another program.

    Fires whenever the plugins for permissions, skills, instructions, shell hooks or helpers look
    for their material. That is often, so keep the answer ready. Return an `Adopted`, and each of
    them uses its part beside letscode's own files.
    """


@hookspec
def letscode_other_conversations(ctx: Context) -> list[OtherConversation] | None:
    """All. Offer this project's conversations with another program.

    Fires when `letscode -r` or `/resume` lists sessions, and when memory looks for conversations to
    search. Return an `OtherConversation` for each, and leave reading it whole to its `read`.
    """


@hookspec
def letscode_session_start(ctx: Context) -> None:
    """All. Prepare for a conversation.

    Fires when the agent has started and everything is registered, and again after the conversation
    was reset or exchanged for another. `ctx.session` has the messages of one that is resumed. The
    result is ignored.
    """


@hookspec
def letscode_resolve_model(name: str | None, ctx: Context) -> Model | None:
    """First. Turn a name into a model.

    Fires when a model is first needed, and at each switch. `name` is what the user, the config or
    the session asks for, or None if none of them names one. Return a `Model` to have it used, or
    None for a name that is not yours. A `LetscodeError` ends the search and is shown to the user.
    """


@hookspec
def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    """Chain. Amend what the user sent.

    Fires for each prompt and each queued `UserMessage`, but not for a slash command. `message` has
    not been saved yet. The message that you return is saved and sent in its place.
    """


@hookspec
def letscode_before_request(overflow: ContextOverflowError | None, ctx: Context) -> None:
    """All. Append entries to the session before the model is asked.

    Fires in every turn, before the request is built, with None as `overflow`. If the server finds
    the request too long, it fires again with that error, and the request is repeated only if it has
    become smaller. The result is ignored.
    """


@hookspec
def letscode_system_prompt(ctx: Context) -> str | None:
    """First. Replace the base prompt.

    Fires each time a request is built, unless `--system` was given. The text that you return stands
    at the start of the system prompt, in place of letscode's own. Instruction files and other
    sections still follow it.
    """


@hookspec
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    """All. Add to the system prompt.

    Fires each time a request is built. The sections that you return follow the base prompt. Return
    the same text every time, because any change makes the server read the whole conversation again.
    """


@hookspec
def letscode_helper_sections(ctx: Context) -> list[Section] | None:
    """All. Add to the system prompt of a helper.

    Fires once when `task` or `/review` starts a helper, which does not load your plugin. `ctx` is
    that of the agent that starts it. Return what the helper should know too, such as how the user
    wants the tests to be run. It also fires when a commit message is drafted.
    """


@hookspec
def letscode_transform_context(messages: list[Message], ctx: Context) -> list[Message] | None:
    """Chain. Choose the messages that a request is made from.

    Fires each time a request is built. `messages` is the current branch, as earlier plugins left
    it. The list that you return is used for this request alone, and nothing is saved. Do not change
    the messages themselves; put copies in the list.
    """


@hookspec
def letscode_convert_to_llm(messages: list[Message], ctx: Context) -> list[LLMMessage] | None:
    """First. Replace the whole conversion of messages for the model.

    Fires each time a request is built, with the `messages` that `transform_context` left. The list
    that you return becomes the request's messages, and `render_custom_message` is then not asked.
    """


@hookspec
def letscode_render_custom_message(message: CustomMessage, ctx: Context) -> LLMMessage | None:
    """First. Tell the model what an entry of your own kind says.

    Fires for each `CustomMessage`, each time a request is built. If `message.kind` is yours, return
    an `LLMMessage` or a `UserMessage`, which is sent in its place. Return the same one every time.
    An entry that nobody renders is not sent.
    """


@hookspec
def letscode_on_request(request: Request, ctx: Context) -> None:
    """All. See a request as it leaves.

    Fires in every turn once `request` is built, and not for `ctx.complete`. You may set its
    `extra`, `max_tokens`, `sampling` or `tool_choice` in place. The result is ignored.
    """


@hookspec
def letscode_responder(request: Request, ctx: Context) -> Responder | None:
    """First. Make a turn's reply yourself, in place of one request.

    Fires in every turn, after `on_request`, with the `request` that would be sent. Return an async
    function. It gets a `Turn`, through which it may ask the model as often as it likes. Its reply
    is saved and its calls are run like the model's own, and what it raises ends the run.
    """


@hookspec
def letscode_before_tool_call(
    call: ToolCall, tool: Tool, ctx: Context, effects: Effects
) -> Block | None:
    """First block. Refuse a call.

    Fires before each call runs, a child agent's too. `call` has the checked arguments, and
    `effects` says what it will do. Return a `Block`, and the model gets its reason in place of a
    result. None passes the call to the next gate. An exception blocks the call too.

    One call may touch several files, as a batch of `edit` does. `effects` lists them all, so go by
    that and not by the arguments.
    """


@hookspec
def letscode_before_access(call: ToolCall, effects: Effects, ctx: Context) -> Block | None:
    """First block. Refuse something that a running call did not declare.

    Fires when the tool behind `call` goes beyond its declared effects through `ctx.env`, or calls
    `ctx.authorize`. `effects` is what it wants to do. Return a `Block`, and its reason is
    raised: as `PermissionError` by `ctx.env`, and as `ToolError` by `ctx.authorize`. An exception
    blocks the operation too. `/review` asks this hook too, about each file that it would show,
    and so does a check that has no sandbox, for which the call's `id` is empty.
    """


@hookspec
def letscode_before_write(call: ToolCall, path: Path, data: bytes, ctx: Context) -> None:
    """All. See a write before it lands.

    Fires when `call` is about to put `data` in `path` through `ctx.env`. The write has been
    approved, and the file still has its old content. What shell commands write is not seen. The
    result is ignored.
    """


@hookspec
def letscode_before_remove(call: ToolCall, path: Path, ctx: Context) -> None:
    """All. See a removal before it happens.

    Fires when `call` is about to remove `path` through `ctx.env`. The removal has been approved,
    and the file is still there. The result is ignored.
    """


@hookspec
def letscode_reports_errors(path: Path, ctx: Context) -> bool | None:
    """All. Take over the syntax check of a file.

    Fires when a call has changed `path`, which is about to be checked for new syntax errors. Return
    True to leave that check out, because your own `after_tool_call` reports this file's errors, as
    a language server does.
    """


@hookspec
def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context, effects: Effects
) -> ToolMessage | None:
    """Chain. Amend a call's result.

    Fires when `call` has its `result`, before anybody sees that. It also fires for a refused call,
    where `result.ran` is False, but not when the run is stopped. The message that you return is
    saved and sent in its place, and must keep the `tool_call_id`. `effects` lists what it touched.
    """


@hookspec
def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    """All. Check the work, and keep the run going if need be.

    Fires when the model has answered without a call and nothing is queued. `run` holds the messages
    so far. After `ctx.agent.follow_up(...)` the model takes another turn, and this hook fires
    again, so set yourself a limit. The result is ignored.
    """


@hookspec
def letscode_model_failed(error: LetscodeError, run: RunResult, ctx: Context) -> bool | None:
    """All. Take over a run whose model cannot go on.

    Fires when a request has failed for good, or after `ctx.agent.give_up(...)`. It does not fire
    for the user's stop, a limit or any other `abort`. To keep the run going, call
    `ctx.agent.follow_up(...)` and return True, and later plugins are not asked. Otherwise the run
    fails with `error`.
    """


@hookspec
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    """All. Act on a run that is over.

    Fires once for each prompt, whether it succeeded, failed or was stopped, before the `AgentEnd`
    event. `run` says how it went, and `run.fail(...)` makes it a failure. The result is ignored.
    """


@hookspec
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    """All. Save and clean up when a conversation is left.

    Fires while `ctx.session` is still the old conversation. After the `reason` "reset" or "switch"
    the agent lives on, and `session_start` follows. After "quit", "done" or "interrupt" it closes,
    so end your processes. The result is ignored.
    """


@hookspec
def letscode_on_event(event: Event, ctx: Context) -> None:
    """All. Observe what happens.

    Fires for every `event`, after the frontend has had it. That includes each streamed piece of a
    reply, and the run waits for you, so be quick. To get only some kinds, name them in the
    annotation, as in `event: AgentStart | AgentEnd`. The result is ignored.
    """


@hookspec
def letscode_on_usage(model: Model, usage: Usage, ctx: Context) -> None:
    """All. Count what a request used.

    Fires once for each request that `model` billed, after `usage` was added to the agent's total.
    That includes side requests, failures and the requests of child agents. The result is ignored.
    """


@hookspec
def letscode_notification(kind: NotificationKind, message: str, ctx: Context) -> None:
    """All. Tell a person who may be looking elsewhere.

    Fires in a terminal or in the background, with a `message` to pass on. The `kind` is
    "permission_prompt" when a run waits for any answer, and "idle_prompt" when one has ended after
    ten seconds or more, or with no terminal attached. The result is ignored.
    """


@hookspec
def letscode_before_compact(ctx: Context) -> None:
    """All. Act before older messages leave the model's view.

    Fires just before they are summarised, when `ctx.agent.next_request()` still holds them. The
    result is ignored.
    """


@hookspec
def letscode_pinned(room: int, ctx: Context) -> list[Section] | None:
    """All. Keep text in the model's view through a compaction.

    Fires at each compaction. The sections that you return are stored with it, and follow the
    summary word for word, each under its label, unless a message that stays holds the text. All
    plugins share `room` tokens. If they ask for more, the longest texts lose their middles.
    """


@hookspec
def letscode_job_ended(job: JobEnded, ctx: Context) -> None:
    """All. Act on the end of a background job.

    Fires as soon as any job ends, during a run or between runs. `job` has its exit code, its last
    lines and its log. The result is ignored.
    """


@hookspec
def letscode_rewind(entry_id: str | None, ctx: Context) -> list[str] | None:
    """All. Move the session to an entry, and put the files as they were there.

    Fires only when a plugin calls `ctx.fire("rewind", entry_id=...)`, which works during a run.
    None as `entry_id` is before the first message. The checkpoints plugin asks about files that are
    in doubt, if someone is there, and answers with the paths that it left alone as someone else's.
    Without an answer, nothing has moved.
    """


@hookspec
def letscode_take_back(ctx: Context) -> bool | None:
    """All. Put back the files that the last prompt changed, and leave the conversation as it is.

    Fires only when a plugin calls `ctx.fire("take_back")`, which works during a run. The
    checkpoints plugin answers True, and `/redo` then brings the changes back. Without an answer,
    the files stay as they are.
    """


@hookspec
def letscode_past_files(entry_id: str | None, ctx: Context) -> list[PastFile] | None:
    """All. Give the files as they were at an entry, without touching the user's.

    Fires only when a plugin calls `ctx.fire("past_files", entry_id=...)`, which works during a run.
    A prompt's id stands for the start of its run. The checkpoints plugin answers with each file
    that runs have changed since, with the user's own edits kept. No answer means that it is not
    known.
    """


@hookspec
def letscode_opening_request(request: Request, ctx: Context) -> Request | None:
    """First. Say what a local server should read ahead of time.

    Fires when a local server is about to read `request` while the user types. If your responder
    will send something else, return the start of that, and the server reads it instead.
    """


@hookspec
def letscode_doctor(ctx: Context) -> list[Finding] | None:
    """All. Add lines to `letscode doctor`.

    Fires when that command has made its own checks. The findings that you return are printed after
    them, and a "FAIL" among them makes its exit code 1.
    """
