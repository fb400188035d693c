"""Which actions are open at this point of a job. The fewer, the better a small model chooses."""

import shlex
from collections.abc import Sequence

from letscode.builtin.guided.asking import Choices
from letscode.builtin.guided.finding import is_test
from letscode.builtin.guided.rewrites import has_word
from letscode.builtin.guided.situation import MAX_LISTED_NAMES, Situation

_RUN: Choices = {"run": {"command": None}}
_ANSWER: Choices = {"answer": {}}


def open_choices(now: Situation) -> Choices:
    fresh = now.progress.fresh_commands
    if fresh and fresh[-1].could_not_start:
        return _RUN
    if now.failure and (now.must_change_files or now.complaint):
        return _edits(_code_first(_editable(now), now)) or _RUN
    if now.progress.changed:
        return _after_a_change(now)
    if now.progress.commands:
        return _after_a_command(now)
    return _at_first(now)


def _at_first(now: Situation) -> Choices:
    task = now.task
    run = {} if task.forbids_running else _RUN
    if (move := task.file_move) and move[1] in now.missing:
        return {"run": {"command": [shlex.join(["mv", "--", *move])]}}
    if run and (task.starts_with_run or task.handles_whole_files):
        return run
    if now.withheld and not now.named and not task.is_question:  # Only the model may open these.
        return _edits(now.withheld) | _ANSWER
    if task.is_question:
        return run if run and task.wants_run else _ANSWER | run | _reads(now)
    if not task.wants_change:
        return _changes(now) | run | _reads(now) | _ANSWER
    if now.must_change_files:
        return (_changes(now) | _reads(now)) or run
    return run if task.removes else _changes(now) | run


def _after_a_command(now: Situation) -> Choices:
    if now.must_change_files and now.task.reports_failure:  # But nothing has failed.
        return _ANSWER if now.task.wants_run else _changes(now) | _ANSWER
    if now.must_change_files:
        return _changes(now) or _ANSWER
    goes_on = now.task.has_several_parts and not now.failure
    return _ANSWER | _RUN if goes_on else _ANSWER


def _after_a_change(now: Situation) -> Choices:
    task, changed = now.task, now.progress.changed
    untouched = [name for name in _editable(now) if name not in changed]
    if task.renames and len(changed) > 1:  # One action has reached every file.
        untouched = []
    due = [name for name in untouched if task.listed_with(name)]
    if task.is_a_creation and task.has_several_parts:  # The new file is then to be used somewhere.
        due = [name for name in untouched if name in due or task.places_work_in(name)]
    if changes := _edits(due) | _creations([n for n in now.missing if task.listed_with(n)]):
        return changes
    if task.has_several_parts or task.is_about_every_file:
        meant = [name for name in untouched if name in now.named or not now.named]
        changes = _edits(meant) | _creations(now.missing)
    if task.wants_run and not now.progress.fresh_commands:
        return changes | _RUN
    return changes | _ANSWER


def _changes(now: Situation) -> Choices:
    task, editable = now.task, _editable(now)
    if task.renames and (rename := _rename(now)):
        return rename
    named = [name for name in editable if name in now.named]
    creations = _creations(now.missing) if task.may_create else {}
    if creations and (not named or task.is_a_creation):
        return creations
    if named and not task.reports_failure:
        return _edits(named) | creations
    may_be_new = task.may_create and (task.speaks_of_a_new_file or not editable)
    is_open = not now.named and (may_be_new or not task.wants_change)
    return _edits(editable) | ({"create": {"path": None}} if is_open else {})


def _editable(now: Situation) -> list[str]:
    names = [name for name in now.texts if not now.task.spares(name)]
    return _code_first(names, now) if now.task.reports_failure else names


def _code_first(names: list[str], now: Situation) -> list[str]:
    """The quickest way to make a test pass is to change the test, which is seldom what is meant."""
    code = [name for name in names if not is_test(name)]
    return names if now.task.is_about_tests else code or names


def _edits(names: Sequence[str]) -> Choices:
    return {"edit": {"path": names}} if names else {}


def _creations(names: Sequence[str]) -> Choices:
    return {"create": {"path": names}} if names else {}


def _reads(now: Situation) -> Choices:
    unread = [name for name in now.project.names if name not in now.progress.tried]
    names = now.withheld or ([] if now.texts or now.missing else unread[:MAX_LISTED_NAMES])
    return {"read": {"path": names}} if names else {}


def _rename(now: Situation) -> Choices:
    """The task has the old name and then the new one, and the files have the old one."""
    names = now.task.possible_names
    old = [name for name in names[:-1] if any(has_word(text, name) for text in now.texts.values())]
    return {"rename": {"old": old, "new": names[names.index(old[0]) + 1 :]}} if old else {}
