"""The recording that an agent has under way."""

from typing import TYPE_CHECKING

from letscode import Block, Context, Effects

if TYPE_CHECKING:
    from letscode.builtin.undo.journal.recorder import Recorder


class Current:
    """Holds the `recorder` of the last run that could change files, which may be over."""

    def __init__(self) -> None:
        self.prompt_id = ""
        self.has_begun = False
        self.recorder: Recorder | None = None

    @property
    def running(self) -> "Recorder | None":
        return self.recorder if self.has_begun else None

    async def begin(self, ctx: Context) -> "Recorder | None":
        """Give the recorder of this run, and start it if need be. None if that failed."""
        if not self.has_begun:
            from letscode.builtin.undo.journal.recorder import Recorder

            self.has_begun = True
            earlier, self.recorder = self.recorder, Recorder.begin(ctx, self.prompt_id)
            if earlier:
                await earlier.close()
        return self.recorder

    async def before_call(self, call_id: str, effects: Effects, ctx: Context) -> Block | None:
        """Prepare for a call that may change files. It is refused if that would lose too much."""
        recorder = await self.begin(ctx)
        refusal = await recorder.before_call(call_id, effects) if recorder else None
        if effects.command and not refusal:
            from letscode.builtin.undo.git_loss import ask_about_loss, destroys_history

            if destroys_history(effects.command) and not await self._keeps_git(effects, ctx):
                refusal = await ask_about_loss(effects.command, ctx)
        if refusal and recorder:
            await recorder.after_call(call_id, failed=True)
        return refusal

    async def _keeps_git(self, effects: Effects, ctx: Context) -> bool:
        """Say whether `.git` could be brought back. An unsaved session's copies do not last."""
        return bool(ctx.session.path and self.recorder and await self.recorder.keeps_git(effects))

    async def end_run(self) -> None:
        recorder, self.has_begun = self.running, False
        if recorder:
            await recorder.end_run()

    async def close(self) -> None:
        """End all recording, that of jobs too, so that the journal is complete."""
        try:
            await self.end_run()
        finally:
            recorder, self.recorder = self.recorder, None
            if recorder:
                await recorder.close()
