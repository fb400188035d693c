"""The environment as a tool gets it: what the call did not declare is judged first."""

import contextlib
import errno
import functools
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from letscode.core.effects import Effects
from letscode.core.env import CommandResult, ExecutionEnv
from letscode.core.errors import ToolError
from letscode.core.tools import Block

T = TypeVar("T")


class CallGuard:
    """What one running call may do unasked, and the way to ask for more."""

    def __init__(
        self,
        env: ExecutionEnv,
        declared: Effects,
        judge: Callable[[Effects], Awaitable[Block | None]],
        before_write: Callable[[Path, bytes], Awaitable[None]],
    ) -> None:
        self._env, self._judge = env, judge
        self.before_write = before_write
        self._approved = [declared]
        self._readable, self._writable = self._paths(declared.paths), self._paths(declared.writes)
        self.running = True
        self.refused = False

    def _paths(self, names: tuple[str, ...]) -> set[Path]:
        # Resolved now: a link that is swapped after the approval leads somewhere unapproved.
        paths = set()
        for name in names:
            with contextlib.suppress(OSError):
                paths.add(self._env.resolve(name))
        return paths

    async def authorize(self, effects: Effects) -> None:
        reads, writes = self._paths(effects.reads), self._paths(effects.writes)
        if reads <= self._readable and writes <= self._writable and self._covers_action(effects):
            return
        if block := await self._judge(effects):
            self.refused = True
            raise ToolError(block.reason)
        self._readable |= reads
        self._writable |= writes
        self._approved.append(effects)

    def _covers_action(self, wanted: Effects) -> bool:
        command = wanted.command is None or any(
            known.command == wanted.command and (known.unsandboxed or not wanted.unsandboxed)
            for known in self._approved
        )
        address = wanted.address is None or any(
            known.address == wanted.address for known in self._approved
        )
        return command and address


_current_guard: ContextVar[CallGuard | None] = ContextVar("current_guard", default=None)


def current_guard() -> CallGuard | None:
    """A task that a tool started and left behind is no longer part of the call."""
    guard = _current_guard.get()
    return guard if guard and guard.running else None


@contextlib.contextmanager
def guarded_by(guard: CallGuard | None) -> Iterator[None]:
    token = _current_guard.set(guard)
    try:
        yield
    finally:
        _current_guard.reset(token)


class Forwarding:
    """Stands for `inner`, with whatever else that offers beyond the Protocol."""

    def __init__(self, inner: ExecutionEnv) -> None:
        self._inner: ExecutionEnv
        vars(self)["_inner"] = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # So that `isinstance` tells what the environment really is.
        return self._inner.__class__


class GuardedEnv(Forwarding):
    """`ctx.env`. During a call, what the tool did not declare is judged as it happens."""

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._inner, name, value)

    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)
        # Not a method, because only some environments have it.
        return functools.partial(_run_judged, found) if name == "start_command" else found

    async def read_bytes(self, path: Path, offset: int = 0, size: int | None = None) -> bytes:
        await _pass_guard(Effects(reads=(str(path),)))
        with guarded_by(None):
            return await self._inner.read_bytes(path, offset, size)

    async def list_folder(self, path: Path) -> list[str]:
        await _pass_guard(Effects(reads=(str(path),)))
        with guarded_by(None):
            return await self._inner.list_folder(path)

    async def write_bytes(self, path: Path, data: bytes) -> None:
        async def preview(env: ExecutionEnv) -> str:
            from letscode.workspace.files.diffs import unified_diff

            before = await env.read_bytes(target) if await env.stat(target) else None
            return unified_diff(str(target), before, data)

        # The path that is judged and recorded is the one that is written.
        target = self._inner.resolve(str(path))
        await _pass_guard(Effects(writes=(str(path),), preview=preview))
        if guard := current_guard():
            await self._announce_write(guard, target, data)
        with guarded_by(None):
            await self._inner.write_bytes(target, data)

    async def _announce_write(self, guard: CallGuard, path: Path, data: bytes) -> None:
        """The plugins can take a second over it, in which the user may save the file."""
        with guarded_by(None):
            before = await self._inner.stat(path)
        await guard.before_write(path, data)
        with guarded_by(None):
            if await self._inner.stat(path) != before:
                raise ToolError(f"Someone else has just changed {path}. Try again.")

    async def run(self, command: str, **options: Any) -> CommandResult:
        return await _run_judged(self._inner.run, command, **options)


async def _run_judged(run: Callable[..., Awaitable[T]], command: str, **options: Any) -> T:
    await _pass_guard(Effects(command=command, unsandboxed=not options.get("confined", True)))
    with guarded_by(None):
        return await run(command, **options)


async def _pass_guard(effects: Effects) -> None:
    if guard := current_guard():
        try:
            await guard.authorize(effects)
        except ToolError as refusal:
            raise PermissionError(errno.EACCES, str(refusal)) from None
