"""The results of the commands that only look."""

from collections.abc import Callable
from typing import Any

from letscode.core.context import Agent
from letscode.core.messages import CustomMessage, Message
from letscode.util.text import one_line


def state(agent: Agent) -> dict[str, Any]:
    session = agent.session
    return {
        "busy": agent.busy,
        "model": agent.model.name if agent.model else agent.settings.model,
        "thinking": agent.thinking,
        "window": agent.window,
        "usage": agent.usage,
        "labels": agent.labels,
        "tools": list(agent.active_tools()),
        "queued": len(agent.steering) + len(agent.follow_ups),
        "cwd": agent.settings.cwd,
        "session": {"id": session.id, "name": session.name, "path": session.path},
    }


def commands(agent: Agent) -> dict[str, Any]:
    return {
        "commands": [
            {
                "name": c.name,
                "usage": c.usage,
                "help": c.help,
                "while_running": c.while_running is True,
            }
            for c in agent.commands.values()
        ]
    }


def messages(agent: Agent) -> dict[str, Any]:
    return {"messages": list(agent.session.messages)}


def tree(agent: Agent) -> dict[str, Any]:
    session = agent.session
    numbers = {message.id: number for number, message in enumerate(session.numbered(), 1)}
    entries = [
        {
            "id": id,
            "parent_id": entry.parent_id,
            "number": numbers.get(id),
            "role": entry.message.__struct_config__.tag,
            "text": _summary(entry.message),
        }
        for id, entry in session.entries.items()
    ]
    return {"current": session.messages[-1].id if session.messages else None, "entries": entries}


def _summary(message: Message) -> str:
    return message.kind if isinstance(message, CustomMessage) else one_line(message.text, 200)


QUERIES: dict[str, Callable[[Agent], dict[str, Any]]] = {
    query.__name__: query for query in (state, commands, messages, tree)
}
