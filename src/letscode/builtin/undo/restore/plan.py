"""Deciding which changes are safe to make to the files as they are now, and which need a yes."""

import enum

from msgspec import Struct

from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.merge import ConflictError, applied, lines_of
from letscode.builtin.undo.store.states import Change, Changes, State, files_in
from letscode.builtin.undo.store.store import Store

_MAX_COMPARED_PAIRS = 10_000


class Doubt(enum.StrEnum):
    """Why a path is not simply changed. Each completes "Left alone, ..."."""

    EDITED = "having been changed since"
    UNPROVEN = "as nothing proves that the run changed it"
    LAST_COPY = "as it may hold the only copy of a file that was not restored"
    GIT = "as it belongs to a state of git that was not put back"
    BRANCH = "as another branch is checked out now"
    DATABASE = "as a database must stay with its log"
    IN_USE = "as a program has this database open"
    NO_COPY = "as there is no copy to restore"


class Plan(Struct):
    """Steps that each start from what is at their path now.

    Those in `due` are safe. Those in `asked` need a yes, and then replace any due step for the same
    path. A path that has a doubt but is not in `asked` cannot be changed at all. `merged` holds the
    paths whose due step keeps later edits.
    """

    due: Changes = {}
    asked: Changes = {}
    doubts: dict[bytes, Doubt] = {}
    merged: set[bytes] = set()

    def hold(self, path: bytes, doubt: Doubt) -> None:
        """Make a step that was due wait for a yes."""
        if step := self.due.pop(path, None):
            self.asked.setdefault(path, step)
            self.doubts.setdefault(path, doubt)

    def forbid(self, path: bytes, doubt: Doubt) -> None:
        self.due.pop(path, None)
        self.asked.pop(path, None)
        self.doubts[path] = doubt


def make_plan(wanted: Work, present: dict[bytes, State | None], store: Store) -> Plan:
    """Sort the changes by what is `present` at each path, whose text must be in the store."""
    plan = Plan()
    for path, now in present.items():
        proven, possible = wanted.proven.get(path), wanted.possible.get(path)
        safe = _outcome(proven, now, store) if proven else Change(now, now)
        if proven and safe and safe.after != now:
            plan.due[path] = safe
            if safe.after != proven.after:
                plan.merged.add(path)
        if doubtful := possible or (proven if safe is None else None):
            full = _outcome(doubtful, now, store)
            step = full or Change(now, doubtful.after)
            if step.after != (safe.after if safe else now):
                plan.asked[path] = step
                plan.doubts[path] = Doubt.UNPROVEN if full and possible else Doubt.EDITED
    at_hand = {now.id for now in present.values() if now}
    for path, step in (plan.due | plan.asked).items():
        if step.after and step.after.id not in at_hand and not store.has(step.after):
            plan.forbid(path, Doubt.NO_COPY)
    return plan


def _outcome(change: Change, now: State | None, store: Store) -> Change | None:
    """Give the step that makes `change` to what is there now. None if that would lose something."""
    if not (Change(now, change.after).of_file or change.of_file):
        is_gone_since = change.before and now is None
        return Change(now, None if is_gone_since else change.after)
    try:
        return Change(now, applied(change, now, store), change.inode)
    except ConflictError:
        return None


def keep_last_copies(plan: Plan, wanted: Work, store: Store) -> None:
    """Hold back the removal of a file that may hold what is not restored, as after a rename."""
    unrestored = {path: wanted.widest[path] for path in plan.doubts.keys() - plan.due.keys()}
    removals = {path: step for path, step in files_in(plan.due).items() if step.after is None}
    if Doubt.NO_COPY in plan.doubts.values():
        held = set(removals)  # Any of them may be the lost file in another form, such as packed.
    else:
        held = set(renames(removals, unrestored, store))
    for path in held:
        plan.hold(path, Doubt.LAST_COPY)


def renames(leaving: Changes, coming: Changes, store: Store) -> dict[bytes, bytes]:
    """Pair each file that `leaving` replaces with one that `coming` brings about in its likeness.

    A file may have been edited as well as renamed, so half of its lines are enough.
    """
    old = {path: step.before for path, step in leaving.items() if step.before and step.before.id}
    new = {path: step.after for path, step in coming.items() if step.after and step.after.id}
    by_id = {state.id: path for path, state in new.items()}
    pairs = {path: by_id[state.id] for path, state in old.items() if state.id in by_id}
    if 0 < len(old) * len(new) <= _MAX_COMPARED_PAIRS:
        originals = {path: _lines(state, store) for path, state in new.items()}
        for path in old.keys() - pairs.keys():
            lines = _lines(old[path], store)
            for other, original in originals.items():
                if 2 * len(lines & original) >= len(original) > 0:
                    pairs[path] = other
    return pairs


def _lines(state: State, store: Store) -> set[int]:
    return {hash(line) for line in lines_of(state, store) or () if line.strip()}
