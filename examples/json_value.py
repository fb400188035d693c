"""A tool: the model looks up one value in a large JSON file, and does not have to read it all.

    letscode --plugin json_value.py "which version of react does package-lock.json pin?"

The tool declares its `Effects`, so the user's rules about reading that file apply to it too.
"""

import json
from typing import Annotated, Any

from letscode import Context, Effects, ToolError, ToolRegistry, cut_middle, hookimpl

MAX_FILE_BYTES = 50_000_000
MAX_ANSWER_CHARS = 4_000


@hookimpl
def letscode_register_tools(registry: ToolRegistry) -> None:
    """Add the tool. With `access="read"` it runs beside other reads, and in `plan` mode too."""
    registry.add(json_value, access="read", effects=effects_of)


def effects_of(arguments: dict[str, Any]) -> Effects:
    """Say what a call will do, before it runs."""
    return Effects(reads=(arguments["path"],))


# The model is sent this function's docstring, and a schema made from its types.
async def json_value(
    ctx: Context,
    path: str,
    keys: Annotated[list[str] | None, "The keys or list indexes that lead to the value"] = None,
) -> str:
    """Look up one value in a JSON file. A large value is outlined, so that you can go deeper."""
    value = await load(path, ctx)
    for key in keys or ():
        value = child(value, key)
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_ANSWER_CHARS else outline(value)


async def load(path: str, ctx: Context) -> object:
    """Parse the file. It is read through `ctx.env`, which may be another machine."""
    data = await ctx.env.read_bytes(ctx.env.resolve(path), size=MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"{path} has over {MAX_FILE_BYTES:,} bytes. Use a program such as jq.")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"{path} is not valid JSON: {error}. Read it as text.") from None


def child(value: object, key: str) -> object:
    """Go one level down, or tell the model what is there instead."""
    if isinstance(value, dict) and key in value:
        return value[key]
    if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
        return value[int(key)]
    raise ToolError(f"There is no {key!r} here. {outline(value)}")


def outline(value: object) -> str:
    """Describe a value without what it holds."""
    if isinstance(value, dict):
        text = f"It is an object with the keys {json.dumps(list(value), ensure_ascii=False)}."
    elif isinstance(value, list):
        text = f"It is a list of length {len(value)}."
    else:
        text = f"It is the value {json.dumps(value, ensure_ascii=False)}."
    return cut_middle(text, MAX_ANSWER_CHARS)
