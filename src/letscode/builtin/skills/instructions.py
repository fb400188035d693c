"""A skill's instructions as the model gets them, at first and after a compaction."""

from letscode import (
    Context,
    Message,
    Section,
    Skill,
    ToolMessage,
    ToolResult,
    UserMessage,
    estimate_tokens,
)
from letscode.builtin.skills.placeholders import Expansion

LOADED = "skill"
"""The key, in a result's `details` or a prompt's `meta`, of the name of the skill that it holds."""


async def instructions(skill: Skill, args: str, ctx: Context) -> str:
    body = await Expansion(args, skill.folder, ctx).text(skill.body)
    where = f" Its other files, and any relative paths, are in {skill.folder}"
    return f"Follow the skill {skill.name}.{where if skill.folder else ''}\n\n{body}"


async def load(skill: Skill, message: str, ctx: Context) -> ToolResult:
    text = await instructions(skill, message, ctx)
    text += f"\n\nApply it to this: {message}" if message else ""
    return ToolResult(text, details={LOADED: skill.name})


def skills_in_use(ctx: Context, room: int) -> list[Section]:
    """Repeat the skills that were loaded, newest first, in `room` tokens. The rest are named."""
    texts: dict[str, str] = {}
    for message in reversed(ctx.session.messages):
        if (loaded := _loaded_in(message)) and loaded[0] not in texts:
            name, text = loaded
            if estimate_tokens(text) > room:
                text = f"The skill {name} was in use. Load it again before you go on with it."
            room -= estimate_tokens(text)
            texts[name] = text
    return [Section("A skill in use", text) for text in texts.values()]


def _loaded_in(message: Message) -> tuple[str, str] | None:
    if isinstance(message, ToolMessage) and isinstance(message.details.get(LOADED), str):
        return message.details[LOADED], message.text
    if isinstance(message, UserMessage) and isinstance(name := message.meta.get(LOADED), str):
        texts = (getattr(part, "text", "") for part in message.content)
        return name, next((text for text in texts if text.startswith("Follow the skill")), name)
    return None
