"""The user's yes to searching this project's conversations with other agents."""

from pathlib import Path

from letscode import OtherConversation, plural
from letscode_memory.inbox.folder import REFUSED, WAITING, name_for
from letscode_memory.state import Memory

SEARCH_HISTORY = "search-history"
"""The action of the proposal that asks for that yes."""
_WHAT_IT_MEANS = (
    "They are read where they are, and never changed. Your model is shown the passages that match "
    "its searches, without tool output or lines that seem to hold a secret."
)


async def allowed_conversations(memory: Memory) -> list[OtherConversation]:
    return await _conversations(memory) if _consent(memory).exists() else []


def allow(memory: Memory) -> str:
    memory.inbox.write(_consent(memory), "")
    memory.inbox.remove(_proposal(memory))
    return (
        "Searches now cover this project's conversations with other agents. If Claude Code has "
        "notes for it, /memory import brings them in."
    )


def forbid(memory: Memory) -> str:
    memory.inbox.add("project", SEARCH_HISTORY, {"action": SEARCH_HISTORY}, "No.", REFUSED)
    memory.inbox.remove(_consent(memory))
    memory.inbox.remove(_proposal(memory))
    return "Searches leave out other agents' conversations. /memory history on changes that."


async def propose_search(memory: Memory) -> None:
    """Put the question in the inbox, if it is open and there are such conversations."""
    if not _proposal(memory).exists() and (question := await _open_question(memory)):
        text = f"{question}\n{_WHAT_IT_MEANS}"
        memory.inbox.add("project", SEARCH_HISTORY, {"action": SEARCH_HISTORY}, text)


async def ask_to_search(memory: Memory) -> str:
    """Ask the question if it is open, for a search by the user. Returns a hint if it cannot."""
    ui = memory.ctx.ui
    if not (question := await _open_question(memory)):
        return ""
    if memory.running or not ui.interactive:
        return "To search this project's conversations with other agents too: /memory history on"
    if key := await ui.select(question, {"y": "yes", "n": "no"}, detail=_WHAT_IT_MEANS):
        ui.notify(allow(memory) if key == "y" else forbid(memory))
    return ""


async def _open_question(memory: Memory) -> str:
    if _consent(memory).exists() or _proposal(memory).with_suffix(REFUSED).exists():
        return ""
    found = await _conversations(memory)
    agents = ", ".join(sorted({conversation.agent for conversation in found}))
    count = plural(len(found), "conversation")
    return f"Let searches cover this project's {count} with {agents}?" if found else ""


async def _conversations(memory: Memory) -> list[OtherConversation]:
    return [one for found in await memory.ctx.fire("other_conversations") for one in found]


def _consent(memory: Memory) -> Path:
    return memory.inbox.folder() / f"{SEARCH_HISTORY}.allowed"


def _proposal(memory: Memory) -> Path:
    return memory.inbox.folder() / f"{name_for(SEARCH_HISTORY)}{WAITING}"
