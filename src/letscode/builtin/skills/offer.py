"""A tool for each skill while they are few; beyond that, an index and one tool."""

import functools
import re
from typing import Annotated, Any

from letscode import (
    Context,
    Section,
    Skill,
    Tool,
    ToolRegistry,
    ToolResult,
    estimate_tokens,
    one_line,
)
from letscode.builtin.skills.instructions import load

MAX_TOOLS = 64  # Half of what OpenAI takes, which leaves room for the others.
_MAX_TOOL_TOKENS = 8_000
_MAX_INDEX_TOKENS = 2_000
_MAX_TOOL_NAME = 64
_MATCHES_SHOWN = 10


class Offer:
    def __init__(self) -> None:
        self._skills: dict[str, Skill] = {}
        self._tool_tokens = 0
        self._described = ""

    def register(self, skills: list[Skill], registry: ToolRegistry) -> None:
        self._skills, self._tool_tokens = {skill.name: skill for skill in skills}, 0
        self._described = "\n".join(_line(skill, 80) for skill in skills)
        for skill in skills:
            tool = Tool(
                name=_tool_name(skill, registry),
                description=skill.description,
                parameters={"type": "object", "properties": {"message": {"type": "string"}}},
                run=functools.partial(_use, skill),
                access="read",
                offered=lambda ctx: not self._too_many(ctx),
            )
            self._tool_tokens += estimate_tokens(tool.spec)
            registry.add(tool)
        if skills:
            registry.add(self.skill, access="read", offered=self._too_many)

    def _too_many(self, ctx: Context) -> bool:
        room = min(ctx.agent.window // 16, _MAX_TOOL_TOKENS)
        return len(self._skills) > MAX_TOOLS or self._tool_tokens > room

    async def skill(
        self,
        name: Annotated[str, "A skill's name, or words to search for"],
        ctx: Context,
        message: str = "",
    ) -> ToolResult:
        """Find or load a skill: instructions for one kind of job."""
        if found := self._skills.get(name.strip()):
            return await load(found, message, ctx)
        wanted = _stems(name)

        def score(skill: Skill) -> int:
            return 3 * len(wanted & _stems(skill.name)) + len(wanted & _stems(skill.description))

        best = sorted(filter(score, self._skills.values()), key=score, reverse=True)
        lines = [_line(skill, 300) for skill in best[:_MATCHES_SHOWN]]
        heading = "Load one of these by its name:" if lines else "No skill matches those words."
        return ToolResult("\n".join([heading, *lines]))

    def index(self, ctx: Context) -> list[Section]:
        """List the skills with their descriptions if those fit, or else as many names as fit."""
        if not self._too_many(ctx) or "skill" not in ctx.agent.active_tools():
            return []
        room = min(ctx.agent.window // 32, _MAX_INDEX_TOKENS)
        text = self._described
        if estimate_tokens(text) > room:
            text = _names_that_fit(list(self._skills), room)
        heading = "Before a job that one of these skills covers, load it with the skill tool."
        return [Section("skills", f"{heading}\n{text}")]


def _names_that_fit(names: list[str], tokens: int) -> str:
    for count, name in enumerate(names):
        tokens -= estimate_tokens(f"{name}, ")
        if tokens <= 0:
            return ", ".join([*names[:count], f"and {len(names) - count:,} more: search"])
    return ", ".join(names)


def _line(skill: Skill, width: int) -> str:
    return f"{skill.name}: {one_line(skill.description, width)}"


def _stems(text: str) -> set[str]:
    """Cut each word short, so that "deploying" finds "deployment". Chinese goes by character."""
    return {word[:5] for word in re.findall(r"[\u4e00-\u9fff]|[^\W_]+", text.casefold())}


def _tool_name(skill: Skill, taken: ToolRegistry) -> str:
    stem = "skill_" + re.sub(r"[^A-Za-z0-9_]", "_", skill.name)
    name, number = stem[:_MAX_TOOL_NAME], 1
    while name in taken:
        number += 1
        suffix = f"_{number}"
        name = stem[: _MAX_TOOL_NAME - len(suffix)] + suffix
    return name


async def _use(skill: Skill, arguments: dict[str, Any], ctx: Context) -> ToolResult:
    return await load(skill, str(arguments.get("message") or ""), ctx)
