"""Taking an agent's snapshots. The first one of a large project is started early, and shown."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Iterator

from letscode import Context, LetscodeError, pin_lines, user_folder
from letscode.builtin.checkpoints.scan import Pace, TooLargeError, take_snapshot
from letscode.builtin.checkpoints.snapshot import Snapshot
from letscode.builtin.checkpoints.store import Store, store_of

_SLOW_SECONDS = 2
_SHOW_EVERY_SECONDS = 0.5


class Scanner:
    """It remembers which roots are too large, since finding that out can take seconds."""

    def __init__(self) -> None:
        self._pace = Pace()
        self._too_large: dict[bytes, str] = {}
        self._head_start: asyncio.Future[None] | None = None

    def for_agent(self, ctx: Context) -> Callable[[Store], Snapshot]:
        return functools.partial(self._scan, ctx)

    def _scan(self, ctx: Context, store: Store) -> Snapshot:
        if verdict := self._too_large.get(store.root):
            raise TooLargeError(verdict)
        private = [user_folder(), *([ctx.session.path.parent] if ctx.session.path else [])]
        try:
            return take_snapshot(store, private, self._pace)
        except TooLargeError as error:
            self._too_large[store.root] = str(error)
            raise

    def start_early(self, ctx: Context) -> None:
        """Copy the project while the model thinks and reads. A failure shows when it matters."""

        def copy_project() -> None:
            with contextlib.suppress(OSError, LetscodeError):
                store = store_of(ctx)
                if not (store.folder / "latest").exists():
                    with store.locked():
                        self._scan(ctx, store)

        self._head_start = self._head_start or asyncio.ensure_future(
            asyncio.to_thread(copy_project)
        )

    async def catch_up(self) -> None:
        if self._head_start:
            await asyncio.wait([self._head_start])

    def stop(self) -> None:
        self._pace.stop.set()

    @contextlib.contextmanager
    def first_look(self, ctx: Context) -> Iterator[None]:
        """Show progress if the block is slow, and stop the scan if it is cancelled."""
        showing = asyncio.create_task(self._show_progress(ctx))
        try:
            yield
        except asyncio.CancelledError:
            self.stop()
            self._pace = Pace()  # The run's last look must still be possible.
            raise
        finally:
            showing.cancel()

    async def _show_progress(self, ctx: Context) -> None:
        await asyncio.sleep(_SLOW_SECONDS)
        ctx.ui.notify(
            "Saving a checkpoint. The first one copies the project; later ones are quick."
        )
        try:
            while True:
                done, total = self._pace.copied, self._pace.to_copy
                line = f"{done:,} of {total:,} files" if total else "finding the files"
                pin_lines(ctx.ui, "checkpoint", [f"Checkpoint: {line}"])
                await asyncio.sleep(_SHOW_EVERY_SECONDS)
        finally:
            pin_lines(ctx.ui, "checkpoint", [])
