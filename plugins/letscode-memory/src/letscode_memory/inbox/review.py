"""`/memory review`, `accept` and `refuse`: the user's answers to the proposals."""

from letscode import LetscodeError, UsageError
from letscode_memory.history.other_agents import propose_search
from letscode_memory.inbox.proposals import (
    RETIRE,
    SAVE,
    accept,
    action_of,
    propose_retirement,
    target_of,
    waiting,
)
from letscode_memory.inbox.upkeep import propose_upkeep
from letscode_memory.learning.conversation import catch_up
from letscode_memory.notes.draft import SCOPES
from letscode_memory.notes.note import Note
from letscode_memory.notes.replaced import retire
from letscode_memory.notes.search import closest_to
from letscode_memory.state import Memory

_NOTHING = "No proposal is waiting."
_OTHER_ANSWERS = {"n": "no, and never again", "l": "later", "q": "stop"}
_ID_CHARS = 6


async def review(memory: Memory) -> str:
    """Ask about each proposal in turn, or list them if nobody can be asked."""
    ui = memory.ctx.ui
    if ui.interactive:
        await catch_up(memory)
    propose_upkeep(memory)
    await propose_search(memory)
    proposals = waiting(memory)
    if not proposals:
        return _NOTHING
    if not ui.interactive:
        listed = (f"{p.path.stem[:_ID_CHARS]}  {_describe(p, memory)}\n" for p in proposals)
        return "\n".join([*listed, "Answer with /memory accept ID|all, or /memory refuse ID|all."])
    for number, proposal in enumerate(proposals, 1):
        if not await _ask(proposal, f"({number} of {len(proposals)})", memory):
            break
    left = len(waiting(memory))
    memory.mark_announced()
    return f"{left} left for later." if left else "That was all."


def answer(ids: str, memory: Memory, *, yes: bool) -> str:
    """Accept or refuse the proposals with these ids, or all of them."""
    proposals = waiting(memory)
    if ids != "all":
        named = ids.replace(",", " ").split() or [""]
        proposals = [_with_id(wanted, proposals) for wanted in named]
    if yes:
        return "\n".join(accept(proposal, memory) for proposal in proposals) or _NOTHING
    for proposal in proposals:
        memory.inbox.refuse(proposal)
    return f"Refused {len(proposals)}." if proposals else _NOTHING


def _with_id(wanted: str, proposals: list[Note]) -> Note:
    if len(wanted) < _ID_CHARS:
        raise UsageError("Give `all`, or the ids that `letscode -p '/memory review'` lists.")
    for proposal in proposals:
        if proposal.path.stem.startswith(wanted):
            return proposal
    raise LetscodeError(f"No proposal has the id {wanted!r}. /memory review shows those that wait.")


async def _ask(proposal: Note, place: str, memory: Memory) -> bool:
    """Ask about one proposal, and act on the answer. Returns whether to go on."""
    ui, close = memory.ctx.ui, _close_note(proposal, memory)
    options = {"y": "yes, and keep both", "r": "yes, and replace the older"} if close else {}
    if not (options or proposal.problem):
        options = {"y": "yes"}
    question, _, detail = _describe(proposal, memory).partition("\n")
    key = await ui.select(f"{question} {place}", options | _OTHER_ANSWERS, detail=detail)
    if key == "n":
        memory.inbox.refuse(proposal)
    elif key in options:
        ui.notify(accept(proposal, memory))
    if close and memory.store.holds(close.key, close.digest):
        if key == "r":
            ui.notify(retire(close, memory.store))
        elif key == "y":
            propose_retirement(close, "Kept beside a newer note.", memory, refused=True)
    return key not in ("q", None)


def _describe(proposal: Note, memory: Memory) -> str:
    """Write the question, and on further lines all that the user needs to answer it."""
    action, target = action_of(proposal), target_of(proposal, memory)
    if proposal.problem:
        return f"Drop this proposal?\n{proposal.path} cannot be used: {proposal.problem}."
    if action == RETIRE and target:
        newer = memory.store.get(proposal.field("newer"))
        why = f"Why: {proposal.body}" + (f"\nNewer: {newer.text}" if newer else "")
        return f"Retire the note {target.name}?\n{target.text}\n{why}"
    if action != SAVE:
        return proposal.body
    kind = "as your own word" if proposal.is_about_the_user else f"as a {proposal.type} note"
    lines = [f"Save this {kind}, for {SCOPES[proposal.scope]}?", proposal.text]
    if why := proposal.field("why"):
        lines.append(f"From: {why}")
    if proposal.evidence:
        lines.append(f"Rests on: {', '.join(proposal.evidence)}")
    if target:
        lines.append(f"In place of {target.name}: {target.text}")
    elif close := _close_note(proposal, memory):
        lines.append(f"Close to the older note {close.name}: {close.text}")
    return "\n".join(lines)


def _close_note(proposal: Note, memory: Memory) -> Note | None:
    if proposal.problem or action_of(proposal) != SAVE or target_of(proposal, memory):
        return None
    return closest_to(proposal.body, memory.store)
