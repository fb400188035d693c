"""The model's `memory` tool. Its docstring and signature are sent with every request."""

from typing import Annotated, Any, Literal

from letscode import Context, LetscodeError, ToolError, ToolResult
from letscode_memory.state import Memory


def access(arguments: dict[str, Any]) -> Literal["read", "own"]:
    """Say what kind of call this is. The gate passes "own" calls, which go to the inbox."""
    return "own" if arguments.get("action") in ("save", "delete") else "read"


async def memory(
    ctx: Context,
    action: Literal["save", "delete", "read", "list", "search"],
    name: Annotated[str, "Saving to an existing name replaces that note"] = "",
    text: Annotated[str, "The fact, or words to search for"] = "",
    description: Annotated[str, "One line, if text is long"] = "",
    type: Literal["feedback", "project", "reference", "user"] | None = None,
    scope: Literal["project", "global"] | None = None,
    evidence: Annotated[list[str] | None, "Files the fact rests on"] = None,
) -> ToolResult:
    """Notes for later sessions, one fact each. Keep only what the code, git and AGENTS.md cannot
    tell: the user's preferences and corrections, decisions and why. Never secrets. Search covers
    past conversations too."""
    import letscode_memory.tool_actions as actions

    state = Memory.of(ctx)
    state.store.refresh()
    try:
        if action == "save":
            return actions.save(state, name, text, description, type, scope, evidence)
        if action == "delete":
            return actions.delete(state, name, scope)
        if action == "read":
            return actions.read(state, name or text, scope)
        if action == "search":
            return await actions.search(state, text or name)
        return actions.listing(state)
    except LetscodeError as error:
        raise ToolError(str(error)) from None
