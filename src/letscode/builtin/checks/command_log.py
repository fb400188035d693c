"""The receipt's lines for commands, which say `exit 0` only of what is known to have succeeded."""

from letscode import (
    CommandDetails,
    Context,
    Effects,
    JobDetails,
    JobEnded,
    RanCommand,
    RunResult,
    ToolMessage,
    command_line,
)
from letscode.workspace.shell.purpose import purpose_of
from letscode.workspace.shell.script import parse_script

_MAX_CHARS = 500


class CommandLog:
    def __init__(self) -> None:
        self._ran: list[tuple[str, CommandDetails | JobDetails | None]] = []
        self._unfinished: list[RanCommand] = []

    def before_call(self, effects: Effects) -> None:
        if effects.command is not None:
            self._unfinished = [RanCommand(command_line(effects.command, _MAX_CHARS), None)]

    def after_call(self, effects: Effects, result: ToolMessage) -> None:
        self._unfinished, ending = [], CommandDetails.of(result)
        command = effects.command or (ending and (ending.command or effects.subject))
        if result.ran and command:
            self._ran.append((command, ending or JobDetails.of(result)))

    def lines(self, run: RunResult, ctx: Context, *, looks: bool = True) -> list[RanCommand]:
        """List the commands. Without `looks`, leave out those that ended and only showed files."""
        ran = self._ran if looks else [each for each in self._ran if not _only_looked(*each)]
        running = {job.id for job in ctx.env.jobs()}
        ended = {record.job: record for record in map(JobEnded.of, run.messages) if record}
        lines = [_line(command, details, running, ended) for command, details in ran]
        return lines + self._unfinished


def _only_looked(command: str, details: CommandDetails | JobDetails | None) -> bool:
    has_ended = isinstance(details, CommandDetails) and details.job is None
    return has_ended and purpose_of(command) == "looks"


def _line(
    command: str,
    details: CommandDetails | JobDetails | None,
    running: set[int],
    ended: dict[int, JobEnded],
) -> RanCommand:
    shown = command_line(command, _MAX_CHARS)
    if not isinstance(details, CommandDetails):
        return RanCommand(shown, None, "typed" if details else None)
    outcome: CommandDetails | JobEnded = details
    if details.job is not None and not details.exit_code:
        if details.job in running:
            return RanCommand(shown, None, "running")
        job = ended.get(details.job)
        if job is None or job.exit_code is None:
            return RanCommand(shown, None, None if job and job.stopped else "unknown")
        outcome = job
    if outcome.exit_code == 0 and outcome.hidden_exit_code:
        return RanCommand(shown, outcome.hidden_exit_code, "hidden")
    unreported = outcome.exit_code == 0 and outcome.hidden_exit_code is None
    if unreported and parse_script(command).has_pipe:
        return RanCommand(shown, None, "piped")
    return RanCommand(shown, outcome.exit_code)
