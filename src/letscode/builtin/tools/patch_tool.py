"""`apply_patch` as models and guards see it, and who is offered it in place of `edit`."""

import functools
import re
from typing import Any

from letscode import Context, Effects, Tool, ToolResult, tool_from_function

_TRAINED_ON_PATCHES = re.compile(r"(?:^|[/.:])(?:gpt-(?:4\.1|[5-9]|oss)|o[34]\b|codex)", re.I)


def apply_patch(input: str) -> None:
    """Change files, all or none. input is lines: `*** Begin Patch`; sections `*** Add File: path`
    (+ lines), `*** Delete File: path` or `*** Update File: path` (optional `*** Move to: path`,
    then @@ hunks of context, - and + lines); `*** End Patch`."""


def patch_tool(ctx: Context) -> Tool:
    shape = tool_from_function(apply_patch)

    def check(given: dict[str, Any]) -> dict[str, Any]:
        from letscode.builtin.tools.apply_patch import checked_patch

        return checked_patch(ctx, shape.check(given)["input"])

    return Tool(
        name=shape.name,
        description=shape.description,
        parameters=shape.parameters,
        run=run,
        check=check,
        effects=functools.partial(effects, ctx),
        offered=offers_patches,
        twin="edit",
    )


async def run(arguments: dict[str, Any], ctx: Context) -> ToolResult:
    from letscode.builtin.tools.apply_patch import run_patch

    return await run_patch(ctx, arguments)


def effects(ctx: Context, arguments: dict[str, Any]) -> Effects:
    from letscode.builtin.tools.apply_patch import patch_effects

    return patch_effects(ctx, arguments)


def offers_patches(ctx: Context) -> bool:
    """Whether the model gets `apply_patch` in place of `edit`. A plugin's own `edit` stays."""
    model = ctx.agent.model
    trained = model is not None and _TRAINED_ON_PATCHES.search(model.id) is not None
    return trained and ctx.tools.twin_of("edit") is not None


def takes_patches(ctx: Context) -> bool:
    """Whether a call of the built-in `apply_patch` would be accepted."""
    active = ctx.agent.active_tools()
    offered = active.get("apply_patch") or ("edit" in active and ctx.tools.twin_of("edit"))
    return isinstance(offered, Tool) and offered.run is run
