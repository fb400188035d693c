"""What the calls of a run came to: whether all were refused, and what ran after the last change."""

from letscode import CommandDetails, Denial, Effects, ToolMessage
from letscode.workspace.shell.purpose import Purpose, purpose_of


class Activity:
    def __init__(self, check: str) -> None:
        self._check = check
        self._refused: set[Purpose] = set()
        self._done: set[Purpose] = set()
        self.ran_after_last_change = False
        self.check_failed_at_first = False
        """Whether the model ran the check before it did anything else, and saw it fail."""

    def after_call(self, effects: Effects, result: ToolMessage, *, may_change: bool) -> None:
        """Note a call. `may_change` is what its tool says of one that declares nothing."""
        if effects.command is not None:
            purpose = purpose_of(effects.command)
        elif effects.writes or may_change:
            purpose = "edits" if effects.writes else "runs"
        else:
            return
        if Denial.of(result):
            self._refused.add(purpose)
        elif result.ran and (effects.command is not None or not result.is_error):
            self._note_deed(purpose, effects.command, CommandDetails.of(result))

    def _note_deed(
        self, purpose: Purpose, command: str | None, ending: CommandDetails | None
    ) -> None:
        if command and command.strip() == self._check and self._done <= {"looks"}:
            self.check_failed_at_first = bool(ending and ending.exit_code)
        self._done.add(purpose)
        if purpose in ("edits", "runs"):
            self.ran_after_last_change = purpose == "runs"

    @property
    def all_refused(self) -> bool:
        """Whether every change was refused, or every command that would do more than look."""
        changes = {"edits", "records"}
        if self._refused & changes:
            return not self._done & changes
        if "runs" in self._refused:
            return self._done <= {"looks"}
        return bool(self._refused) and not self._done
