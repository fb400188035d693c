"""Skills, each a tool and a `/skill:NAME` command, and prompt templates, each a command."""

import functools
import re
from pathlib import Path

from msgspec.structs import replace

from letscode import (
    CommandRegistry,
    Context,
    Prompt,
    Section,
    Skill,
    SkillRegistry,
    Text,
    ToolRegistry,
    UserMessage,
    hookimpl,
    one_line,
)
from letscode.builtin.skills.catalog import Findings, Template, find_skills, find_templates

# A template of such a name is the same job in the user's own words. No other built-in command gives
# way, since a cloned project must not be able to turn /plan or /undo into a prompt.
_SAME_JOB = ("review", "commit")
_INVOCATION = re.compile(r"/skill:(\S+)\s*")


@hookimpl
async def letscode_register_skills(registry: SkillRegistry, ctx: Context) -> None:
    adopted = [folder for found in await ctx.fire("adopted") for folder in found.skill_folders]
    for skill in find_skills(ctx, adopted):
        registry.add(skill, replace=True)


@hookimpl
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    if ctx.agent.skills:
        from letscode.builtin.skills.offer import Offer

        hidden = ctx.state(Findings).command_only
        skills = [skill for skill in ctx.agent.skills.values() if skill.name not in hidden]
        ctx.state(Offer).register(skills, registry)


@hookimpl
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    if not ctx.agent.skills:
        return None
    from letscode.builtin.skills.offer import Offer

    return ctx.state(Offer).index(ctx)


@hookimpl
def letscode_pinned(room: int, ctx: Context) -> list[Section]:
    from letscode.builtin.skills.instructions import skills_in_use

    return skills_in_use(ctx, room // 2)


@hookimpl
async def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    registry.add("skills", list_skills, while_running=True)
    adopted: dict[str, Path] = {}
    for found in await ctx.fire("adopted"):
        adopted |= found.templates
    built_ins = {plugin.name for plugin in ctx.agent.plugins if plugin.origin == "built-in"}
    for template in find_templates(ctx, adopted):
        name = template.name
        if name in _SAME_JOB and name in registry and registry.owner(name) in built_ins:
            registry.remove(name)
        if name in registry:
            if template.path not in adopted.values():
                ctx.warn_once(f"Skipped {template.path}: /{name} is a command. Rename it.")
                continue
            name = f"claude:{name}"
        fill = functools.partial(_fill, template)
        registry.add(name, fill, help=template.help, usage=template.usage)
    for skill in ctx.agent.skills.values():
        _add_skill_commands(skill, registry)


def _add_skill_commands(skill: Skill, registry: CommandRegistry) -> None:
    short = _command_name(skill)
    bare = set()
    if skill.folder and ".claude" in skill.folder.parts:  # Claude Code's users type no prefix.
        bare = {short, "-".join(skill.folder.name.split())}
    run, about = functools.partial(_invoke, f"skill:{short}"), one_line(skill.description, 200)
    for name in (f"skill:{short}", *sorted(bare)):
        if name not in registry:
            registry.add(name, run, help=about, usage="[MESSAGE]")


@hookimpl
async def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    """Add the body of the skill that a prompt invokes.

    It is a part of its own, so that nothing in it is taken for something typed.
    """
    if invocation := _INVOCATION.match(message.typed):
        from letscode.builtin.skills.instructions import LOADED, instructions

        for skill in ctx.agent.skills.values():
            if _command_name(skill) == invocation[1]:
                body = Text(await instructions(skill, message.typed[invocation.end() :], ctx))
                meta = message.meta | {LOADED: skill.name}
                return replace(message, content=[*message.content, body], meta=meta)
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


def _invoke(name: str, args: str) -> Prompt:
    return Prompt(f"/{name} {args}".strip())


async def _fill(template: Template, args: str, ctx: Context) -> Prompt:
    from letscode.builtin.skills.placeholders import Expansion

    expansion = Expansion(args, template.path.parent, ctx)
    text = await expansion.text(template.body)
    return Prompt(text if expansion.used_arguments else f"{text}\n\n{args}".strip())
