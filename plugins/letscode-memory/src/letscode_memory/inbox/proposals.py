"""The kinds of proposal: how each gets into the inbox, and what a yes to it does."""

from letscode import LetscodeError, one_line
from letscode_memory.history.other_agents import SEARCH_HISTORY, allow
from letscode_memory.inbox.folder import REFUSED, WAITING
from letscode_memory.notes.draft import Draft, saved_notice, write_note
from letscode_memory.notes.note import Note, now
from letscode_memory.notes.replaced import retire
from letscode_memory.state import Memory
from letscode_memory.text.known_secrets import refuse_known_secrets
from letscode_memory.text.likeness import rewords, wording

SAVE, RETIRE = "save", "retire"
_OWN_FIELDS = ("action", "target", "digest", "why")


def propose(draft: Draft, why: str, memory: Memory, replacing: Note | None = None) -> bool:
    """Put a note in the inbox. Returns False if it has been proposed before."""
    if was_proposed(draft, memory):
        return False
    header = draft.header(memory) | {"action": SAVE, "why": why} | _target(replacing)
    memory.inbox.add(draft.scope, _subject(draft), header, draft.text)
    return True


def offer(draft: Draft, why: str, memory: Memory) -> bool:
    """Propose a note that is new, or in `auto` mode save it. Returns whether it was new."""
    draft.check(memory)
    if draft.twin(memory.store):
        return False
    if memory.must_ask:
        return propose(draft, why, memory)
    if was_proposed(draft, memory):
        return False
    memory.ctx.ui.notify(f"{saved_notice(draft.save(memory))}: {one_line(draft.text, 300)}")
    return True


def was_proposed(draft: Draft, memory: Memory) -> bool:
    """Say whether this note is waiting or was refused, perhaps in slightly other words."""
    inbox = memory.inbox
    if inbox.has_seen(_subject(draft)):
        return True
    if draft.lesson:  # Commands differ by a word or two, and each word counts.
        return False
    earlier = (p for p in (*inbox.read(), *inbox.read(REFUSED)) if action_of(p) == SAVE)
    return any(rewords(draft.text, proposal.body) for proposal in earlier)


def propose_retirement(
    note: Note, why: str, memory: Memory, *, newer: Note | None = None, refused: bool = False
) -> bool:
    """Propose to stop sending a note, or record that the user has `refused` that already."""
    subject = f"{RETIRE} {note.key} {note.text}"
    if memory.inbox.has_seen(subject):
        return False
    # The notes' texts stay out of this file, so that /forget leaves no copy of them.
    header = {"action": RETIRE, "newer": newer and newer.key} | _target(note)
    memory.inbox.add(note.scope, subject, header, why, REFUSED if refused else WAITING)
    return True


def waiting(memory: Memory) -> list[Note]:
    """List the proposals, after dropping those about notes that have changed since."""
    proposals = []
    for proposal in memory.inbox.read():
        newer = proposal.field("newer")
        has_lapsed = not target_of(proposal, memory) or (newer and not memory.store.get(newer))
        if action_of(proposal) == RETIRE and has_lapsed:
            memory.inbox.remove(proposal.path)
        else:
            proposals.append(proposal)
    return proposals


def action_of(proposal: Note) -> str:
    return proposal.field("action") or SAVE


def target_of(proposal: Note, memory: Memory) -> Note | None:
    """Find the note to be replaced or retired, if it is still as it was."""
    key = proposal.field("target")
    return memory.store.get(key) if memory.store.holds(key, proposal.field("digest")) else None


def accept(proposal: Note, memory: Memory) -> str:
    """Do what was proposed, and say what happened."""
    if proposal.problem:
        return f"The proposal {proposal.path} cannot be used: {proposal.problem}."
    memory.store.refresh()
    action, target = action_of(proposal), target_of(proposal, memory)
    if not proposal.path.exists():
        return "Another letscode has dealt with that proposal."
    if action == SAVE:
        said = _save(proposal, target, memory)
    elif action == SEARCH_HISTORY:
        said = allow(memory)
    elif action == RETIRE and target:
        said = retire(target, memory.store)
    else:
        said = "That proposal no longer applies."
    memory.inbox.remove(proposal.path)
    return said


def _save(proposal: Note, replacing: Note | None, memory: Memory) -> str:
    """Save a proposed note, unless it holds what has since turned out to be a secret."""
    header = {key: value for key, value in proposal.header.items() if key not in _OWN_FIELDS}
    try:
        refuse_known_secrets("\n".join([*map(proposal.field, header), proposal.body]), memory.ctx)
    except LetscodeError as error:
        return str(error)
    header["modified"] = now()
    if proposal.is_about_the_user:  # The user has now read it, and made it their own.
        header["by"] = "user"
    return saved_notice(write_note(memory.store, proposal.scope, header, proposal.body, replacing))


def _subject(draft: Draft) -> str:
    return f"{SAVE} {draft.lesson.get('lesson') or ' '.join(wording(draft.text))}"


def _target(note: Note | None) -> dict[str, str]:
    return {"target": note.key, "digest": note.digest} if note else {}
