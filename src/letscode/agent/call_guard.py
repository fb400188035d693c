"""The environment as a tool gets it: what the call did not declare is judged first."""

import contextlib
import errno
from collections.abc import Callable
from pathlib import Path

from letscode.agent.env_views import EnvView
from letscode.agent.host import Host
from letscode.agent.masker import refuse_new_secrets
from letscode.core.context import Agent
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv, Sandbox
from letscode.core.errors import ToolError
from letscode.core.messages import ToolCall


class CallGuard:
    """What one running call may do unasked, and the way to ask for more."""

    def __init__(
        self, agent: Agent, host: Host, call: ToolCall, declared: Effects, values: dict[str, str]
    ) -> None:
        self._values = values
        self._agent, self._host, self._call = agent, host, call
        self.declared, self._approved = declared, [declared]
        self._readable, self._writable = self._paths(declared.paths), self._paths(declared.writes)
        self.refused = False

    def _paths(self, names: tuple[str, ...]) -> set[Path]:
        # Resolved now: a link that is swapped after the approval leads somewhere unapproved.
        paths = set()
        for name in names:
            with contextlib.suppress(OSError):
                paths.add(self._agent.env.resolve(name))
        return paths

    async def authorize(self, effects: Effects) -> None:
        """Put `effects` to the gates unless they are approved, and raise `ToolError` on a no."""
        reads, writes = self._paths(effects.reads), self._paths(effects.writes)
        if reads <= self._readable and writes <= self._writable and self._covers_action(effects):
            return
        if block := await self._agent.gate_access(self._call, effects):
            self.refused = True
            raise ToolError(block.reason, advice=block.advice)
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

    async def refuse_masks(self, path: Path, data: bytes) -> None:
        """Raise `ToolError` if `data` would bring a mask, or its value, into the file."""
        await refuse_new_secrets(self._agent, path, data, self._values)

    async def announce(self, hook: str, path: Path, **arguments: bytes) -> None:
        """Tell the plugins of a change to `path`, and refuse it if the file changed meanwhile.

        They can take a second over it, in which the user may save the file.
        """
        env = self._agent.env
        before = await env.stat(path)
        await self._host.all(hook, call=self._call, path=path, **arguments)
        if await env.stat(path) != before:
            raise ToolError(f"Someone else has just changed {path}.", advice="Try again.")


class GuardedEnv(EnvView):
    """The `Workspace` of a tool. `guard` gives that of its call, or None once the call is over."""

    def __init__(self, inner: ExecutionEnv, guard: Callable[[], CallGuard | None]) -> None:
        super().__init__(inner)
        self._guard = guard

    async def read_bytes(self, path: Path, offset: int = 0, size: int | None = None) -> bytes:
        await self._authorize(Effects(reads=(str(path),)))
        return await super().read_bytes(path, offset, size)

    async def list_folder(self, path: Path) -> list[str]:
        await self._authorize(Effects(reads=(str(path),)))
        return await super().list_folder(path)

    async def write_bytes(self, path: Path, data: bytes) -> None:
        # The path that is judged and recorded is the one that is written.
        target = self.resolve(str(path))
        await self._authorize(_change_of(path, target, data))
        if guard := self._guard():
            await guard.refuse_masks(target, data)
            await guard.announce("before_write", target, data=data)
        await super().write_bytes(target, data)

    async def remove(self, path: Path) -> None:
        target = self.resolve(str(path.parent)) / path.name
        if self.resolve(str(path)) != target:  # A link, whose own place must be judged too.
            await self._authorize(Effects(writes=(str(target.parent),)))
        await self._authorize(_change_of(path, target, None))
        if guard := self._guard():
            await guard.announce("before_remove", target)
        await super().remove(target)

    async def _admit(self, command: str, confined: bool | Sandbox) -> bool | Sandbox:
        if isinstance(confined, Sandbox):
            is_freer = self.sandbox is not None and not self.sandbox.covers(confined)
        else:
            is_freer = not confined
        await self._authorize(Effects(command=command, unsandboxed=is_freer))
        return confined

    async def _authorize(self, effects: Effects) -> None:
        if guard := self._guard():
            try:
                await guard.authorize(effects)
            except ToolError as refusal:
                raise PermissionError(errno.EACCES, str(refusal)) from None


def _change_of(path: Path, target: Path, data: bytes | None) -> Effects:
    """Describe a write of `data`, or with None a removal, for the gates."""

    async def preview(env: ExecutionEnv) -> str:
        from letscode.workspace.files.diffs import unified_diff

        found = await env.stat(target)
        before = await env.read_bytes(target) if found and found.kind == "file" else None
        return unified_diff(str(target), before, data or b"")

    return Effects(writes=(str(path),), preview=preview)
