"""Skills, each a tool and a `/skill:NAME` command, and prompt templates, each a command."""

import functools
import re
from typing import Any

from msgspec.structs import replace

from letscode import (
    CommandRegistry,
    Context,
    Prompt,
    Skill,
    SkillRegistry,
    Text,
    Tool,
    ToolRegistry,
    UserMessage,
    hookimpl,
    one_line,
)
from letscode.builtin.skills.finding import Findings, find_skills, find_templates

_MAX_TOOL_NAME = 64
_INVOCATION = re.compile(r"/skill:(\S+)")
_PLACEHOLDER = re.compile(r"\{\{\s*args\s*\}\}|\$ARGUMENTS\b")


@hookimpl
def letscode_register_skills(registry: SkillRegistry, ctx: Context) -> None:
    for skill in find_skills(ctx):
        registry.add(skill, replace=True)


@hookimpl(trylast=True)
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    for skill in ctx.agent.skills.values():
        if skill.name not in ctx.state(Findings).command_only:
            tool = Tool(
                name=_tool_name(skill, registry),
                description=skill.description,
                parameters={"type": "object", "properties": {"message": {"type": "string"}}},
                run=functools.partial(_use, skill),
                access="read",
            )
            registry.add(tool)


# Last, so that a template finds every command's name taken.
@hookimpl(trylast=True)
def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    if "skills" not in registry:
        registry.add("skills", list_skills, while_running=True)
    for skill in ctx.agent.skills.values():
        if (name := f"skill:{_command_name(skill)}") not in registry:
            run = functools.partial(_invoke, name)
            registry.add(name, run, help=one_line(skill.description, 200), usage="[MESSAGE]")
    for template in find_templates(ctx):
        if template.name in registry:
            ctx.warn_once(f"Skipped {template.path}: /{template.name} is a command. Rename it.")
        else:
            run = functools.partial(_fill, template.body)
            registry.add(
                template.name, run, help=template.help, usage=template.usage, fallback=True
            )


@hookimpl
def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    """The body is a part of its own, so that nothing in it is taken for something typed."""
    if invocation := _INVOCATION.match(message.typed):
        for skill in ctx.agent.skills.values():
            if _command_name(skill) == invocation[1]:
                return replace(message, content=[*message.content, Text(_instructions(skill))])
    return None


def list_skills(ctx: Context) -> str:
    """List skills, and those that could not be loaded"""
    findings = ctx.state(Findings)
    lines = []
    for skill in ctx.agent.skills.values():
        source = skill.folder or f"from the plugin {ctx.agent.skills.owner(skill.name)}"
        lines += [
            f"/skill:{_command_name(skill)}  {one_line(skill.description, 200)}",
            f"    {source}",
        ]
    hint = "No skills. Put one in .letscode/skills/NAME/SKILL.md, here or in your home folder."
    return "\n".join([*(lines or [hint]), *findings.skipped])


def _command_name(skill: Skill) -> str:
    return re.sub(r"[\s/]+", "-", skill.name)


def _tool_name(skill: Skill, taken: ToolRegistry) -> str:
    stem = "skill_" + re.sub(r"[^A-Za-z0-9_]", "_", skill.name)
    name, number = stem[:_MAX_TOOL_NAME], 1
    while name in taken:
        suffix = f"_{(number := number + 1)}"
        name = stem[: _MAX_TOOL_NAME - len(suffix)] + suffix
    return name


def _instructions(skill: Skill) -> str:
    where = f" Its other files, and any relative paths, are in {skill.folder}"
    return f"Follow the skill {skill.name}.{where if skill.folder else ''}\n\n{skill.body}"


async def _use(skill: Skill, arguments: dict[str, Any], ctx: Context) -> str:
    message = arguments.get("message")
    return _instructions(skill) + (f"\n\nApply it to this: {message}" if message else "")


def _invoke(name: str, args: str) -> Prompt:
    return Prompt(f"/{name} {args}".strip())


def _fill(body: str, args: str) -> Prompt:
    text, places = _PLACEHOLDER.subn(lambda _: args, body)
    return Prompt(text if places else f"{body}\n\n{args}".strip())
