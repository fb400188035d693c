"""The pickers that an editor shows for a session: permissions, model and thinking."""

import contextlib
from typing import get_args

from acp import schema

from letscode import UI, Agent, LetscodeError, PermissionMode, Thinking, one_line
from letscode_acp.errors import refusal

_MODES: dict[PermissionMode, str] = {
    "auto": "Edit the project and run sandboxed commands without asking",
    "ask": "Ask before every change and command",
    "plan": "Change nothing",
    "yolo": "No questions and no sandbox",
}
_LEVELS = ("default", *get_args(Thinking))


def modes(agent: Agent) -> schema.SessionModeState | None:
    """List the permission modes, for editors that predate `configOptions`."""
    if (current := agent.permission_mode) is None:
        return None
    available = [
        schema.SessionMode(id=mode, name=mode.capitalize(), description=description)
        for mode, description in _MODES.items()
    ]
    return schema.SessionModeState(current_mode_id=current, available_modes=available)


def pickers(agent: Agent, models: list[str]) -> list[schema.SessionConfigOptionSelect]:
    found = []
    if mode := agent.permission_mode:
        choices = [_choice(name, name.capitalize(), about) for name, about in _MODES.items()]
        found.append(_picker("mode", "Permissions", "mode", mode, choices))
    model = (agent.model.name if agent.model else agent.settings.model) or "none"
    choices = [_choice(name, name) for name in dict.fromkeys([*models, model])]
    found.append(_picker("model", "Model", "model", model, choices))
    choices = [_choice(level, f"Thinking: {level}") for level in _LEVELS]
    level = agent.thinking or "default"
    found.append(_picker("thinking", "Thinking", "thought_level", level, choices))
    return found


def command_to_set(option: str, value: str) -> str:
    """Return the slash command that gives `option` this `value`."""
    if option == "mode" and value not in _MODES:
        raise refusal(f"{value!r} is not a mode. The modes are {', '.join(_MODES)}.")
    commands = {"mode": "/permissions", "model": "/model", "thinking": "/thinking"}
    if option not in commands:
        raise refusal(f"There is no option {option!r}. The options are {', '.join(commands)}.")
    if not value.strip():
        raise refusal(f"The option {option} needs a value.")
    return f"{commands[option]} {value}"


async def reachable_models(agent: Agent) -> list[str]:
    """List what `/model` offers. A child looks, so that the session stays free for a prompt."""
    with contextlib.suppress(LetscodeError, OSError):
        await agent.ensure_model()
        async with await agent.spawn(builtins=["models"]) as child:
            child.ui = _Onlooker()
            await child.submit("/model")
            return [name for name in child.completions("model") if not name.endswith("/")]
    return []


class _Onlooker(UI):
    """Lets a command get as far as its question, and answers none."""

    interactive = True


def _choice(value: str, name: str, about: str | None = None) -> schema.SessionConfigSelectOption:
    return schema.SessionConfigSelectOption(
        value=value, name=one_line(name, 200), description=about
    )


def _picker(
    option: str,
    name: str,
    category: str,
    current: str,
    choices: list[schema.SessionConfigSelectOption],
) -> schema.SessionConfigOptionSelect:
    return schema.SessionConfigOptionSelect(
        type="select",
        id=option,
        name=name,
        category=category,
        current_value=current,
        options=choices,
    )
