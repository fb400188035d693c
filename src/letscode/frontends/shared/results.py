"""What a person is told of a tool's result, in every terminal frontend."""

from letscode.core.effects import Effects
from letscode.core.messages import Image, ToolMessage
from letscode.core.records import Advice, CommandDetails, FileDetails
from letscode.frontends.shared.unified_diff import changes_of, counts
from letscode.util.text import plural, printable


class ResultView:
    """A tool's result as a person sees it, without what is meant for the model.

    `diff` is the change that the call made, if any, and `failed` covers a command's exit code too.
    With `verbose`, `text` is all that the model got.
    """

    def __init__(self, result: ToolMessage, effects: Effects, *, verbose: bool = False) -> None:
        self._result, self._effects = result, effects
        self._command = CommandDetails.of(result)
        self._verbose = verbose
        file = FileDetails.of(result)
        self.diff = file.diff if file and file.diff and not result.is_error else ""
        self.failed = result.is_error or bool(self._command and self._command.failed)

    @property
    def is_error(self) -> bool:
        """Whether `text` is an error's message, and not a command's output."""
        return self._result.is_error and not self._command

    @property
    def outcome(self) -> str:
        """A few words for the call's line, such as "exit 2" or "+3 -1", or none."""
        command = self._command
        if command and command.exit_code:
            return f"exit {command.exit_code}"
        if command and command.hidden_exit_code:
            return f"exit {command.hidden_exit_code} in a part"
        if command and command.job is not None:
            return f"job {command.job}"
        if self._result.is_error:
            return ""
        if self.diff:
            return counts(changes_of(self.diff))
        if any(isinstance(part, Image) for part in self._result.content):
            return "image"
        return plural(self._lines_read(), "line") if self._effects.only_reads else ""

    @property
    def text(self) -> str:
        """What goes below the call's line and its diff. It is empty for a read that worked."""
        if self._verbose:
            return printable(self._result.text).rstrip().lstrip("\n")
        if self._effects.only_reads and not self._result.is_error:
            return ""
        text = printable(Advice.left_out(self._result))
        # The first paragraph only restates a diff. Show what plugins added below it.
        return text.partition("\n\n")[2] if self.diff else text

    def _lines_read(self) -> int:
        """Count the lines, less the notes in brackets that follow those of a file."""
        lines = self._result.text.rstrip().split("\n")
        while FileDetails.of(self._result) and lines and lines[-1].startswith("["):
            lines.pop()
        return len(lines)
