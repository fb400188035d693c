"""The `task` tool of a project that defines helpers of its own."""

from typing import Annotated, Any

from letscode import Access, Context, HelperProfile, ToolError, one_line

_DESCRIPTION_CHARS = 4_000
_EACH_CHARS = 300


class NamedHelpers:
    def __init__(self, profiles: list[HelperProfile], opening: str) -> None:
        self._opening = opening
        self._profiles = {profile.name: profile for profile in profiles}

    @property
    def description(self) -> str:
        width = min(_DESCRIPTION_CHARS // len(self._profiles), _EACH_CHARS)
        lines = [f"{name}: {one_line(p.description, width)}" for name, p in self._profiles.items()]
        return "\n".join([f"{self._opening} The agents:", *lines])

    def access(self, arguments: dict[str, Any]) -> Access:
        profile = self._profiles.get(arguments.get("agent", ""))
        writes = arguments.get("write", profile is not None and profile.writes)
        return "own" if writes and (profile is None or profile.writes) else "read"

    async def task(
        self,
        prompt: str,
        ctx: Context,
        agent: str = "",
        write: Annotated[bool | None, "May change files"] = None,
    ) -> str:
        from letscode.builtin.task.delegation import delegate

        if agent and agent not in self._profiles:
            raise ToolError(f"There is no agent {agent}. There are: {', '.join(self._profiles)}.")
        given = {"agent": agent} if write is None else {"agent": agent, "write": write}
        return await delegate(
            prompt,
            ctx,
            write=self.access(given) == "own",
            profile=self._profiles.get(agent),
        )
