"""Two tools that stand in for all the others when those would crowd the window."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from letscode import (
    Advice,
    Context,
    Denial,
    Effects,
    Text,
    Tool,
    ToolCall,
    ToolError,
    ToolMessage,
    ToolResult,
    new_id,
    one_line,
)
from letscode_mcp.offers.arguments import decoded
from letscode_mcp.offers.tools import subject_of

SEARCH, CALL = "mcp_search", "mcp_call"
_MAX_DESCRIBED = 5
_MAX_NAMED = 200


def _object(**properties: dict[str, str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


_CALL_PARAMETERS = _object(name={"type": "string"}, arguments={"type": "object"})


def stand_ins(catalog: Mapping[str, Mapping[str, Tool]]) -> list[Tool]:
    tools = {name: tool for found in catalog.values() for name, tool in found.items()}

    async def search(arguments: dict[str, Any], ctx: Context) -> str:
        query = str(arguments.get("query") or "")
        # Half as many characters as the window has tokens: an eighth of it.
        return _describe(query, tools, room=min(ctx.agent.window // 2, 20_000))

    async def call(arguments: dict[str, Any], ctx: Context) -> ToolResult:
        tool = tools[arguments["name"]]
        # Under its own name, so that rules, hooks and "always allow" are about this tool alone.
        inner = ToolCall(f"mcp_{new_id()}", tool.name, arguments["arguments"])
        effects = tool.effects_of(inner.arguments)
        result = await _result_of(inner, tool, effects, ctx)
        if amended := await ctx.fire("after_tool_call", call=inner, result=result, effects=effects):
            result = amended[-1]
        return ToolResult(result.content, result.is_error, result.details)

    servers = ", ".join(f"{name} ({len(found)})" for name, found in catalog.items() if found)
    return [
        Tool(
            name=SEARCH,
            description=f"Find tools of the MCP servers by keyword, to use with {CALL}. "
            f"Servers, and how many tools they have: {one_line(servers, 500)}.",
            parameters=_object(query={"type": "string"}),
            run=search,
            access="read",
        ),
        Tool(
            name=CALL,
            description=f"Call a tool that {SEARCH} found.",
            parameters=_CALL_PARAMETERS,
            run=call,
            access="own",
            check=lambda given: _checked(given, tools),
            effects=_effects_of_call,
        ),
    ]


async def _result_of(call: ToolCall, tool: Tool, effects: Effects, ctx: Context) -> ToolMessage:
    if block := await ctx.agent.gate(call, tool, effects):
        details = {"ran": False} | Denial(denied=True).as_dict() | Advice([block.advice]).as_dict()
        text = f"{block.reason} {block.advice}".rstrip()
        return ToolMessage(call.id, [Text(text)], True, details)
    try:
        answer = await tool.run(call.arguments, ctx)
    except ToolError as error:
        answer = ToolResult(str(error), is_error=True)
    if isinstance(answer, str):
        answer = ToolResult(answer)
    content = [Text(answer.content)] if isinstance(answer.content, str) else answer.content
    return ToolMessage(call.id, [*content], answer.is_error, answer.details)


def _effects_of_call(checked: dict[str, Any]) -> Effects:
    return Effects(subject=f"{checked['name']} {subject_of(checked['arguments'])}".rstrip())


def _checked(given: dict[str, Any], tools: Mapping[str, Tool]) -> dict[str, Any]:
    given = decoded(_CALL_PARAMETERS, given)
    name, arguments = str(given.get("name")), given.get("arguments") or {}
    if name not in tools:
        close = ", ".join(tool.name for tool in _ranked(name, tools)[:3]) or "none"
        raise ToolError(f"No MCP tool is named {name!r}. Closest: {close}. Use {SEARCH}.")
    if not isinstance(arguments, dict) or given.keys() - {"name", "arguments"}:
        raise ToolError("Give `name`, and the tool's own arguments as one object in `arguments`.")
    return {"name": name, "arguments": tools[name].check(arguments)}


def _describe(query: str, tools: Mapping[str, Tool], room: int) -> str:
    """Describe the best matches in full, as far as there is room, and the next by name."""
    ranked = _ranked(query, tools)
    lines: list[str] = []
    for tool in ranked[:_MAX_DESCRIBED]:
        entry = {"name": tool.name, "description": tool.description, "arguments": tool.parameters}
        line = json.dumps(entry, ensure_ascii=False)
        if lines and len(line) > room:
            break
        lines.append(line)
        room -= len(line)
    rest = [tool.name for tool in ranked[len(lines) :]] if ranked else list(tools)
    if rest:
        shown = rest[: min(max(room // 40, 10), _MAX_NAMED)]
        more = f", and {len(rest) - len(shown)} more" if len(rest) > len(shown) else ""
        lead = "Other matches" if ranked else "Nothing matches. The tools"
        lines.append(f"{lead} (search for a name to see its arguments): {', '.join(shown)}{more}")
    return "\n".join(lines)


def _ranked(query: str, tools: Mapping[str, Tool]) -> list[Tool]:
    """Rank the tools. A rare word outweighs a common one, and a name outweighs a description."""
    if query.strip() in tools:
        return [tools[query.strip()]]
    words = {name: (_words(name), _words(tool.description)) for name, tool in tools.items()}
    scores = dict.fromkeys(tools, 0.0)
    for word in sorted(_words(query[:1_000]) - {"mcp"}):
        hits = {name: 3 * (word in own) + (word in told) for name, (own, told) in words.items()}
        rarity = math.log(1 + len(tools) / (1 + sum(map(bool, hits.values()))))
        for name, weight in hits.items():
            scores[name] += weight * rarity
    return [tools[name] for name in sorted(tools, key=lambda name: -scores[name]) if scores[name]]


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return {
        re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", w) for w in re.findall(r"[^\W_]+", spaced.lower())
    }
