"""The recording that an agent has under way."""

from typing import TYPE_CHECKING

from letscode import Block, Context, Effects

if TYPE_CHECKING:
    from letscode.builtin.undo.journal.recorder import Recorder


class Current:
    """`recorder` is that of the last run that could change files, which may be over."""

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
        # Without a session, the copies are gone when letscode exits.
        keeps_git = recorder and ctx.session.path and recorder.keeps_git(effects)
        if effects.command and not (refusal or keeps_git):
            from letscode.builtin.undo.unkept_history import ask_if_destroyed

            refusal = await ask_if_destroyed(effects.command, ctx)
        if refusal and recorder:
            await recorder.after_call(call_id, failed=True)
        return refusal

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
