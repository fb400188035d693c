"""Background jobs: `/jobs`, and telling the user and the model when one ends."""

import signal
from collections.abc import Callable, Sequence

from letscode import (
    CommandRegistry,
    CommandResult,
    Context,
    CustomMessage,
    EndReason,
    Job,
    JobDetails,
    JobEnded,
    LetscodeError,
    LLMMessage,
    Message,
    ShellCommand,
    ToolMessage,
    command_line,
    hookimpl,
    job_control,
    one_line,
)

_LINES_SHOWN = 6
_ASKED_TO_END = (128 + signal.SIGINT, 128 + signal.SIGTERM)  # As a shell reports those signals.


class _Endings:
    """Ends of jobs wait here until saving them cannot part a tool call from its result."""

    def __init__(self) -> None:
        self.unrecorded: list[JobEnded] = []
        self.stopped: set[int] = set()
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
            lines = result.output.rstrip().splitlines()[-_LINES_SHOWN:]
            text = "\n".join([_headline(ending), *(f"  {one_line(line, 200)}" for line in lines)])
            ctx.ui.notify(text, "warning" if _went_wrong(ending) else "info")
        endings.unrecorded.append(ending)

    if endings.unwatch is None and (control := job_control(ctx.agent.env)):
        endings.unwatch = control.watch_jobs(ended)


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    _record(ctx)


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    _record(ctx)


@hookimpl
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    """A resumed conversation must not believe that its server is still up."""
    endings = ctx.state(_Endings)
    if reason not in ("reset", "switch") and endings.unwatch:
        endings.unwatch()
        for job in ctx.env.jobs():
            ctx.ui.notify(f"Ending job {job.id}, which is still running: {_shown(job)}")
            endings.unrecorded.append(_ending(job, stopped=True))
    _record(ctx)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    """Without the job's output, which reaches the model only past the guards on tool results."""
    ending = JobEnded.of(message)
    if ending is None or ending.seen:
        return None
    lines = [_headline(ending), f"Log: {ending.log}"]
    if _went_wrong(ending) and ending.sandboxed:
        lines.append("The sandbox refused it something.")
    return LLMMessage.user("[" + "\n".join(lines) + "]")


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


def _record(ctx: Context) -> None:
    """Save the ends of the jobs that the conversation mentions, which leaves out those of `!!`."""
    unrecorded = ctx.state(_Endings).unrecorded
    while unrecorded:
        ending = unrecorded.pop(0)
        if mention := _last_mention(ending.job, ctx.session.messages):
            ending.seen = mention.ended
            ctx.session.append(ending.entry())


def _last_mention(job_id: int, messages: Sequence[Message]) -> JobDetails | None:
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            if (details := JobDetails.of(message)) and details.job == job_id:
                return details
        elif (ran := ShellCommand.of(message)) and ran.job == job_id:
            return JobDetails(job=job_id)
    return None
