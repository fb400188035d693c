"""The work of the `bash` tool: running a command, attending to a job, and wording the result."""

import contextlib
import re
from collections import Counter
from typing import NamedTuple

from letscode import (
    Advice,
    CommandDetails,
    CommandResult,
    Context,
    Job,
    JobDetails,
    RunningCommand,
    Sandbox,
    ToolError,
    ToolResult,
    command_line,
    job_control,
)
from letscode.builtin.tools.results import result_chars
from letscode.builtin.tools.sandbox_hint import sandbox_hint

MAX_CHARS = 30_000
_CONTROL_KEY = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_KEYS = {"^C": "\x03", "^D": "\x04", "\x03": "\x03", "\x04": "\x04"}


class _SecondsWaited(Counter[int]):
    """The total wait for each job. It makes results differ, so that they look like no loop."""


class _Note(NamedTuple):
    """A line in brackets below the output. The person sees `fact`, and the model also `advice`."""

    fact: str = ""
    advice: str = ""

    def __str__(self) -> str:
        return f"[{' '.join(filter(None, self))}]"


class BashCall:
    def __init__(self, ctx: Context, timeout: float, until: str, max_timeout: int) -> None:
        self._ctx, self._max_timeout = ctx, max_timeout
        self._control = job_control(ctx.agent.env)
        self._asked_timeout, self._timeout = timeout, _seconds(timeout, max_timeout)
        self._until = _pattern(until) if until else None

    async def run(
        self, command: str, *, confined: bool, keep: bool, tty: bool, end: bool
    ) -> ToolResult:
        ctx, room = self._ctx, result_chars(self._ctx, MAX_CHARS)
        if end and not command:
            raise ToolError(f"Say which job to end. {self._running_jobs()}")
        if self._control:
            running = await ctx.env.start_command(
                command, max_chars=room, confined=confined, terminal=tty
            )
            result = await self._wait(running, keep=keep or tty or bool(self._until))
        elif keep or tty or self._until:
            raise ToolError(
                "keep, tty and until do not work in this environment.", advice="Leave them out."
            )
        else:
            result = await ctx.env.run(
                command,
                timeout=self._timeout,
                max_chars=room,
                on_output=ctx.progress,
                confined=confined,
            )
        notes = []
        if result.job:
            notes.append(_Note(advice=self._goes_on(result.job, result, tty)))
        elif result.timed_out:
            notes.append(self._timed_out())
        if result.exit_code:
            notes.append(_Note(advice=f"Exit code {result.exit_code}"))  # Frontends have `details`.
        log = result.job.log if result.job else result.log
        details = CommandDetails(
            exit_code=result.exit_code,
            command=command,
            log=str(log) if log else None,
            job=result.job.id if result.job else None,
            hidden_exit_code=result.hidden_exit_code,
        )
        text, advice = _worded(result, notes, ctx.env.sandbox)
        return ToolResult(
            text,
            is_error=bool(result.exit_code) or (result.timed_out and not result.job),
            details=details.as_dict() | advice.as_dict(),
        )

    async def attend_to_job(self, job_id: int, typed: str, *, end: bool) -> ToolResult:
        running = self._control.find_job(job_id) if self._control else None
        if running is None:
            raise ToolError(
                f"There is no job {job_id}.",
                advice=f"To run a command, leave job out. {self._running_jobs()}",
            )
        if typed:
            await _type(running, typed, job_id)
        if end:
            await running.end()
        result = await self._wait(running, keep=True)
        if result.job:
            note = _Note(advice=self._still_running(job_id, result))
            result.hidden_exit_code = None  # It may be old news, and the job's end will tell it.
        elif end:
            note, result.exit_code = _Note(f"Job {job_id} has ended."), None
        elif result.exit_code is None:
            note = _Note(f"Job {job_id} has ended. Its exit code is unknown.")
        else:
            note = _Note(f"Job {job_id} has ended with exit code {result.exit_code}.")
        text, advice = _worded(result, [note], running.sandbox)
        return ToolResult(
            text,
            is_error=bool(result.exit_code),
            details=JobDetails(job=job_id, ended=result.job is None).as_dict() | advice.as_dict(),
        )

    @property
    def _offers_jobs(self) -> bool:
        """Whether the model was shown the arguments for jobs, so that a note may advise them."""
        tool = self._ctx.tools.get("bash")
        offered = tool.spec_for(self._ctx.agent.window).parameters if tool else {}
        return "job" in offered.get("properties", ())

    async def _wait(self, running: RunningCommand, *, keep: bool) -> CommandResult:
        return await running.wait(
            self._timeout, keep=keep, until=self._until, on_output=self._ctx.progress
        )

    def _goes_on(self, job: Job, result: CommandResult, tty: bool) -> str:
        sentences = []
        if result.moved:
            sentences.append("The user moved this command to the background; do not run it again.")
        elif result.timed_out:
            sentences.append(f"Not done after {self._timeout:g} s.")
        sentences.append(
            f"Running in the background as job {job.id}; stop it with `kill -- -{job.id}`."
        )
        if tty:
            sentences.append(f"With job={job.id}, command is typed into it as a line, or ^C or ^D.")
        elif self._offers_jobs:
            sentences.append(f"If you need its result, wait with job={job.id} before you answer.")
        return " ".join([*sentences, f"Log: {job.log}"])

    def _still_running(self, job_id: int, result: CommandResult) -> str:
        if result.moved:
            return f"The user cut the wait short. Job {job_id} is still running."
        if result.timed_out:
            waited = self._ctx.state(_SecondsWaited)
            waited[job_id] += round(self._timeout)
            return f"Job {job_id} is still running; you have waited {waited[job_id]} s in all."
        return f"Job {job_id} is still running."

    def _timed_out(self) -> _Note:
        other_way = "set keep=true" if self._offers_jobs else "run it with & at the end"
        advice = f"Raise timeout, or {other_way}."
        if self._timeout != self._asked_timeout:
            advice = f"timeout is in seconds, {self._max_timeout} at most. {advice}"
        return _Note(f"Timed out after {self._timeout:g} s.", advice)

    def _running_jobs(self) -> str:
        jobs = [f"{job.id} ({command_line(job.command, 40)})" for job in self._ctx.env.jobs()]
        return f"Running: {', '.join(jobs)}." if jobs else "None is running."


async def _type(running: RunningCommand, text: str, job_id: int) -> None:
    """Type only whole lines, with no editing keys, so that what runs is what the rules judged."""
    if not running.alive:
        raise ToolError(
            f"Job {job_id} has ended, so nothing was typed.", advice="Leave command empty."
        )
    if not running.has_terminal:
        raise ToolError(
            f"Job {job_id} takes no input: it was started without tty=true.",
            advice="To wait for it, leave command empty.",
        )
    if text.strip() in _KEYS:
        await running.send(_KEYS[text.strip()])
    elif _CONTROL_KEY.search(text := text.replace("\r\n", "\n")):
        raise ToolError("Only lines of text can be typed, or ^C or ^D alone.")
    else:
        await running.send(text.removesuffix("\n") + "\n")


def _worded(
    result: CommandResult, notes: list[_Note], sandbox: Sandbox | None
) -> tuple[str, Advice]:
    if result.log:
        part = "The whole output" if result.log_is_whole else "Only the start of the output"
        notes = [_Note(f"{part} is in {result.log}"), *notes]
    if result.hidden_exit_code and not result.exit_code:
        hidden = f"A part before a | or & exited with code {result.hidden_exit_code}"
        notes = [*notes, _Note(advice=hidden)]
    if result.refusals:
        notes = [*notes, _Note(*sandbox_hint(result.refusals, sandbox))]
    lines = [result.output.rstrip("\n"), *map(str, notes)]
    passages = [f" {note.advice}" if note.fact else str(note) for note in notes if note.advice]
    return "\n".join(filter(None, lines)) or "(no output)", Advice(passages)


def _seconds(timeout: float, ceiling: int) -> float:
    if not timeout > 0:
        raise ToolError("timeout must be a positive number of seconds.")
    if timeout > ceiling and timeout % 1000 == 0:  # Milliseconds, as other agents take.
        timeout /= 1000
    return min(timeout, ceiling)


def _pattern(until: str) -> re.Pattern[str]:
    """Compile `until` to match as plain text too, since `[y/n]?` is seldom escaped."""
    with contextlib.suppress(re.error):
        # A leading `.*` changes no outcome, and would scan a long line again from each character.
        expression = re.sub(r"(^|(?<!\\)\|)\.\*\??", r"\1", until)
        pattern = re.compile(f"{expression}|{re.escape(until)}", re.MULTILINE)
        if not pattern.search(""):  # `(y/n)?` as a pattern would match before any output.
            return pattern
    return re.compile(re.escape(until))
