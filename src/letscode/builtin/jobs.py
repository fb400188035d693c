"""Background jobs: `/jobs`, and telling the user and the model when one ends."""

import signal
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from letscode import (
    AgentEnd,
    AgentStart,
    CommandRegistry,
    CommandResult,
    Context,
    CustomMessage,
    Effects,
    EndReason,
    Job,
    JobDetails,
    JobEnded,
    LetscodeError,
    LLMMessage,
    Message,
    Section,
    ShellCommand,
    Text,
    ToolCall,
    ToolMessage,
    code_block,
    command_line,
    cut_middle,
    hookimpl,
    job_control,
    new_id,
    one_line,
)
from letscode.util.tasks import Tasks

_LINES_SHOWN, _LINES_SENT, _MAX_CHARS_SENT = 6, 30, 4_000
_WAKING = "[A job that you started has ended. Act on its result if your task needs that.]"
_ASKED_TO_END = (128 + signal.SIGINT, 128 + signal.SIGTERM)  # As a shell reports those signals.


class _Endings:
    """Holds the ends of jobs until saving them cannot part a tool call from its result."""

    def __init__(self) -> None:
        self.unrecorded: list[JobEnded] = []
        self.stopped: set[int] = set()
        self.in_a_run = False
        self.hooks = Tasks()
        self.unwatch: Callable[[], None] | None = None


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "jobs",
        jobs,
        usage="[end ID|all]",
        complete=lambda ctx: [*(f"end {job.id}" for job in ctx.env.jobs()), "end all"],
        while_running=True,
    )


async def jobs(args: str, ctx: Context) -> str:
    """List the commands running in the background, or end one or all."""
    running = ctx.env.jobs()
    match args.split():
        case []:
            lines = [f"{job.id}  {_shown(job)}  (log: {job.log})" for job in running]
            hint = "End one with /jobs end ID, or all with /jobs end all."
            return "\n".join([*lines, hint]) if lines else "No background jobs."
        case ["end" | "kill", which]:
            chosen = [job for job in running if which in ("all", str(job.id))]
            if not chosen and which != "all":
                raise LetscodeError(f"There is no job {which}. /jobs lists them.")
            for job in chosen:
                ctx.state(_Endings).stopped.add(job.id)
                await ctx.env.end_job(job)
            ended = [f"Ended {job.id}  {_shown(job)}" for job in chosen]
            return "\n".join(ended) or "No background jobs."
    raise LetscodeError("Usage: /jobs, /jobs end ID or /jobs end all")


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    endings = ctx.state(_Endings)

    def ended(job: Job, result: CommandResult) -> None:
        ending = _ending(job, stopped=job.id in endings.stopped)
        if not ending.stopped:
            ending.exit_code, ending.hidden_exit_code = result.exit_code, result.hidden_exit_code
            ending.sandboxed = bool(result.refusals)
            lines = ctx.agent.masks.apply(result.output).rstrip().splitlines()
            ending.output = "\n".join(lines[-_LINES_SENT:])
            shown = (f"  {one_line(line, 200)}" for line in lines[-_LINES_SHOWN:])
            text = "\n".join([_headline(ending), *shown])
            ctx.ui.notify(text, "warning" if _went_wrong(ending) else "info")
        endings.unrecorded.append(ending)
        endings.hooks.start(ctx.fire("job_ended", job=replace(ending)))
        if not endings.in_a_run:
            _wake_for_news(ctx)

    if endings.unwatch is None and (control := job_control(ctx.agent.env)):
        endings.unwatch = control.watch_jobs(ended)


@hookimpl
def letscode_on_event(event: AgentStart | AgentEnd, ctx: Context) -> None:
    ctx.state(_Endings).in_a_run = isinstance(event, AgentStart)
    if isinstance(event, AgentEnd):
        _wake_for_news(ctx)


@hookimpl
async def letscode_before_request(ctx: Context) -> None:
    await _record(ctx)


@hookimpl
async def letscode_run_end(ctx: Context) -> None:
    _wake_for_news(ctx)
    await _record(ctx)


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    """Record that the jobs end, or a resumed conversation would think that its server is up."""
    endings = ctx.state(_Endings)
    if reason not in ("reset", "switch") and endings.unwatch:
        endings.unwatch()
        await endings.hooks.end()
        for job in ctx.env.jobs():
            ctx.ui.notify(f"Ending job {job.id}, which is still running: {_shown(job)}")
            endings.unrecorded.append(_ending(job, stopped=True))
    await _record(ctx)


@hookimpl
def letscode_pinned(ctx: Context) -> list[Section] | None:
    known = [job for job in ctx.env.jobs() if _last_mention(job.id, ctx.session.messages)]
    lines = [f"Job {job.id}: {command_line(job.command, 200)} (log: {job.log})" for job in known]
    return [Section("Jobs that are still running", "\n".join(lines))] if lines else None


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    ending = JobEnded.of(message)
    if ending is None or ending.seen:
        return None
    lines = [_headline(ending), f"Log: {ending.log}"]
    if _went_wrong(ending) and ending.sandboxed:
        lines.append("The sandbox refused it something.")
    output = f"\nThe job's last output:\n{code_block(ending.output)}" if ending.output else ""
    return LLMMessage.user("[" + "\n".join(lines) + "]" + output)


def _shown(job: Job) -> str:
    return command_line(job.command, 60)


def _ending(job: Job, *, stopped: bool) -> JobEnded:
    command = command_line(job.command, 200)
    return JobEnded(job=job.id, command=command, log=str(job.log), stopped=stopped)


def _went_wrong(ending: JobEnded) -> bool:
    return ending.failed and (ending.exit_code or ending.hidden_exit_code) not in _ASKED_TO_END


def _headline(ending: JobEnded) -> str:
    if ending.stopped:
        how = "was stopped by the user"
    elif ending.exit_code is None:
        how = "ended, with an unknown exit code"
    elif ending.hidden_exit_code and not ending.exit_code:
        how = f"ended with exit code {ending.hidden_exit_code} in one of its parts"
    else:
        how = f"ended with exit code {ending.exit_code}"
    return f"Job {ending.job} {how}: {ending.command}"


def _wake_for_news(ctx: Context) -> None:
    """Wake the model if a job of its own has ended by itself, and it has not been told."""
    for ending in ctx.state(_Endings).unrecorded:
        mention = _last_mention(ending.job, ctx.session.messages)
        by_itself = not ending.stopped and ending.exit_code not in _ASKED_TO_END
        if by_itself and isinstance(mention, ToolMessage) and not _told_of_end(mention):
            ctx.agent.wake(_WAKING)


async def _record(ctx: Context) -> None:
    """Save the ends of the jobs that the conversation mentions, which leaves out those of `!!`."""
    unrecorded = ctx.state(_Endings).unrecorded
    while unrecorded:
        ending = unrecorded[0]
        if mention := _last_mention(ending.job, ctx.session.messages):
            seen = _told_of_end(mention)
            output = await _guarded_output(ending, ctx) if ending.output and not seen else ""
            ctx.session.append(replace(ending, seen=seen, output=output).entry())
        del unrecorded[0]


async def _guarded_output(ending: JobEnded, ctx: Context) -> str:
    """Pass the last lines through the guards on results, as if the model had waited for the job."""
    call = ToolCall(new_id(), "bash", {"command": "", "job": ending.job})
    result = ToolMessage(call.id, [Text(ending.output)])
    effects = Effects(subject=f"wait for job {ending.job}")
    amended = await ctx.fire("after_tool_call", call=call, result=result, effects=effects)
    return cut_middle([result, *amended][-1].text, min(ctx.agent.window // 4, _MAX_CHARS_SENT))


def _last_mention(job_id: int, messages: Sequence[Message]) -> Message | None:
    for message in reversed(messages):
        details = JobDetails.of(message) if isinstance(message, ToolMessage) else None
        about = details or ShellCommand.of(message)
        if about and about.job == job_id:
            return message
    return None


def _told_of_end(mention: Message) -> bool:
    details = JobDetails.of(mention) if isinstance(mention, ToolMessage) else None
    return details is not None and details.ended
