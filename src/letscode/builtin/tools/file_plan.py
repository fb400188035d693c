"""The changes that a batch of edits or a patch makes, worked out before any is saved."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Generic

from letscode import (
    Context,
    ExecutionEnv,
    FileChange,
    ToolError,
    ToolResult,
    changes_diff,
    cut_middle,
    find_path,
    save_changes,
)
from letscode.builtin.tools.held_steps import HeldSteps, Step
from letscode.builtin.tools.results import result_chars
from letscode.workspace.files.modes import mode_of, set_mode

MAX_FILE_BYTES = 32 << 20


class FilePlan(ABC, Generic[Step]):
    """The files as the steps so far leave them. None stands for a file that does not exist."""

    held: ClassVar[type[HeldSteps[Any]]]

    def __init__(self, ctx: Context, env: ExecutionEnv, steps: list[Step]) -> None:
        self._ctx, self._env, self._steps = ctx, env, steps
        self._room = result_chars(ctx, 10_000)
        self._before: dict[Path, bytes | None] = {}
        self._after: dict[Path, bytes | None] = {}
        self._written_whole: set[Path] = set()
        self._origins: dict[Path, Path] = {}
        self._reports: list[str] = []

    @abstractmethod
    async def _take(self, step: Step) -> None:
        """Add a step to the plan, or raise `ToolError` and leave the plan as it was."""

    async def preview(self) -> str:
        return changes_diff(self._env, await self._changes())

    async def run(self, resumed: str) -> ToolResult:
        """Save every change or none. `resumed` is the key of the held steps among them."""
        ctx, changes = self._ctx, await self._changes()
        # A moved file is saved as a new one, and must keep its mode.
        modes = {new: await mode_of(ctx.agent, old) for new, old in self._origins.items()}
        details = await save_changes(ctx, changes)
        for path, mode in modes.items():
            if mode is not None:
                await set_mode(ctx.agent, path, mode)
        ctx.state(self.held).release(resumed)
        report = cut_middle("\n".join(self._reports), self._room)
        return ToolResult(report, details=details.as_dict())

    async def _changes(self) -> list[FileChange]:
        """Take the steps. Removals come last: a crash in a move leaves two copies, and not none."""
        try:
            await self._ctx.state(self.held).take_all(self._steps, self._take)
        except ToolError as error:
            raise ToolError(cut_middle(str(error), self._room)) from None
        changes = [
            FileChange(path, before, after or b"", path in self._written_whole, after is None)
            for path, after in self._after.items()
            if (before := self._before[path]) is not None or after is not None
        ]
        return sorted(changes, key=lambda change: change.removes)

    async def _now(self, path: Path, given: str) -> bytes | None:
        if path not in self._before:
            self._before[path] = await content_of(self._env, path, given)
        return self._after.get(path, self._before[path])


async def path_to_write(env: ExecutionEnv, given: str) -> Path:
    if given.endswith("/"):
        raise ToolError(f"{given} names a folder.", advice="Give the path of a file.")
    return await find_path(env, given)


async def content_of(env: ExecutionEnv, path: Path, given: str) -> bytes | None:
    """The bytes of a file that is to be changed, or None if there is none."""
    info = await env.stat(path)
    if info is None:
        return None
    if info.kind != "file":
        raise ToolError(f"{given} is {'a folder' if info.kind == 'folder' else 'not a file'}.")
    if info.size > MAX_FILE_BYTES:
        raise ToolError(
            f"{given} is over the limit of {MAX_FILE_BYTES >> 20} MB.", advice="Use bash."
        )
    return await env.read_bytes(path)
