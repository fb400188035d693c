"""The export in ATIF, the Agent Trajectory Interchange Format of the Harbor benchmark harness."""

import functools
import json
from datetime import UTC, datetime
from typing import Any

from letscode import (
    AssistantMessage,
    Compaction,
    Context,
    CustomMessage,
    Image,
    LetscodeError,
    Message,
    Part,
    ReplyMeta,
    ToolMessage,
    Usage,
    UserMessage,
    __version__,
)
from letscode.util.json_text import map_strings

Json = dict[str, Any]
_NOTES = (
    "The system prompt, images and side requests, such as those of summaries and helpers, "
    "are left out."
)


async def as_atif(ctx: Context) -> str:
    steps: list[Json] = []
    step_of_call: dict[str, Json] = {}
    for message in ctx.session.messages:
        if isinstance(message, ToolMessage) and (caller := step_of_call.get(message.tool_call_id)):
            caller.setdefault("observation", {"results": []})["results"].append(_result(message))
        elif fields := await _step(message, ctx):
            when = datetime.fromtimestamp(message.timestamp, UTC).isoformat()
            steps.append({"step_id": len(steps) + 1, "timestamp": when} | _present(fields))
            if isinstance(message, AssistantMessage):
                step_of_call = {call.id: steps[-1] for call in message.tool_calls}
    if not steps:
        raise LetscodeError("There is nothing to export yet.")
    replies = [m for m in ctx.session.messages if isinstance(m, AssistantMessage)]
    total = _metrics(sum((reply.usage or Usage() for reply in replies), Usage()))
    model = ReplyMeta.of(replies[-1]).model if replies else ""
    trajectory = {
        "schema_version": "ATIF-v1.7",
        "session_id": ctx.session.id,
        "agent": _present(
            {"name": "letscode", "version": __version__, "model_name": model or None}
        ),
        "notes": _NOTES,
        "steps": steps,
        "final_metrics": {f"total_{name}": value for name, value in total.items()}
        | {"total_steps": len(steps)},
    }
    # The texts are masked before JSON escapes them, which would hide a quoted secret.
    masked = map_strings(trajectory, functools.cache(ctx.agent.masks.apply))
    return json.dumps(masked, indent=2, ensure_ascii=False) + "\n"


async def _step(message: Message, ctx: Context) -> Json | None:
    """Give the fields of a message's step, or None for an entry that the model never saw."""
    match message:
        case UserMessage():
            return {"source": "user", "message": _text(message.content)}
        case AssistantMessage():
            return _reply(message)
        case ToolMessage():  # Its call was lost.
            return {"source": "system", "message": _text(message.content)}
        case CustomMessage():
            if compaction := Compaction.of(message):
                text = compaction.summary
            else:
                rendered = await ctx.fire("render_custom_message", message=message)
                text = _text(rendered[-1].content) if rendered else ""
            extra = {"kind": message.kind}
            return {"source": "system", "message": text, "extra": extra} if text else None


def _reply(message: AssistantMessage) -> Json:
    meta = ReplyMeta.of(message)
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    ]
    return {
        "source": "agent",
        "model_name": meta.model or None,
        "message": _text(message.content),
        "reasoning_content": meta.reasoning or None,
        "tool_calls": calls or None,
        "metrics": message.usage and _metrics(message.usage),
    }


def _result(message: ToolMessage) -> Json:
    failed = {"extra": {"is_error": True}} if message.is_error else {}
    return {"source_call_id": message.tool_call_id, "content": _text(message.content)} | failed


def _metrics(usage: Usage) -> Json:
    return _present(
        {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "cached_tokens": usage.cache_read_tokens,
            "cost_usd": usage.cost_usd,
        }
    )


def _text(parts: list[Part]) -> str:
    return "\n\n".join(f"[{p.mime_type}]" if isinstance(p, Image) else p.text for p in parts)


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
