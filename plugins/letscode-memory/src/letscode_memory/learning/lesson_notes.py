"""Turns a run's lessons into notes, and marks earlier ones whose command has failed."""

import re

from letscode import LetscodeError
from letscode_memory.inbox.folder import name_for
from letscode_memory.inbox.proposals import offer
from letscode_memory.learning.command_line import read_command
from letscode_memory.learning.lessons import Lesson, Teacher
from letscode_memory.notes.draft import Draft
from letscode_memory.notes.note import Note, Pin, compose, now
from letscode_memory.state import Memory

_LESSONS_A_RUN = 3
_LESSONS_CHECKED = 200
_GIVEN_A_VALUE = re.compile(r"""(\w+(?==)|--[\w-]+(?= [^-]))[= ](?!["']?\$)""")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CRED|AUTH|COOKIE|PWD?\b", re.IGNORECASE)


async def learn(teacher: Teacher, memory: Memory) -> None:
    """Check the earlier lessons against a run, and offer its new ones. No model is asked."""
    store = memory.store
    store.refresh()
    keys = store.catalog.pinned(Pin.LESSON, _LESSONS_CHECKED) if store.count else []
    known = list(filter(None, map(store.get, keys)))
    for note in known:
        _mark(note, _still_works(note, teacher, memory), memory)
    for proposal in memory.inbox.read():
        if proposal.is_lesson and _is_disproved(proposal, teacher, memory):
            memory.inbox.remove(proposal.path)
    subjects, offered = {note.field("lesson") for note in known}, 0
    for lesson in teacher.lessons.values():
        draft = _draft(lesson, memory)
        if not draft or draft.lesson["lesson"] in subjects or offered == _LESSONS_A_RUN:
            continue
        if lesson.failure or not await _is_told_already(lesson, memory):
            offered += offer(draft, f"commands that ran on {now('%Y-%m-%d')}.", memory)


def _draft(lesson: Lesson, memory: Memory) -> Draft | None:
    """Write a lesson with its evidence. None if it may hold a secret."""
    fields = {"lesson": name_for(lesson.subject), "folder": _folder(memory)}
    if failure := lesson.failure:
        fields["failed"] = f"{failure.command} (exit code {failure.exit_code})"
    fields |= {"set_up": " && ".join(lesson.set_up), "worked": str(lesson.worked)}
    place = f"In {fields['folder']}/: " if fields["folder"] else ""
    draft = Draft(text=place + lesson.text, by="commands", lesson=fields)
    given = _GIVEN_A_VALUE.findall(lesson.text)
    if any(map(_SECRET_NAME.search, given)):  # Even `API_KEY=test` may be real.
        return None
    if memory.ctx.agent.masks.found_in(lesson.text):
        return None
    try:
        draft.check(memory)
    except LetscodeError:
        return None
    return draft


def _folder(memory: Memory) -> str:
    """Name the working folder from the project's top, or with an empty string the top itself."""
    return str(memory.ctx.cwd).removeprefix(str(memory.store.root)).lstrip("/")


async def _is_told_already(lesson: Lesson, memory: Memory) -> bool:
    """Say whether the instruction files show this way to run one test."""
    request = await memory.ctx.agent.next_request()
    return lesson.subject.partition(": ")[2] in request.system


def _is_disproved(proposal: Note, teacher: Teacher, memory: Memory) -> bool:
    """Say whether a lesson's remedy has failed, or a variant has turned out not to be needed."""
    failed = proposal.field("failed").rpartition(" (exit code")[0]
    needless = not proposal.field("set_up") and _outcome(failed, proposal, teacher, memory)
    return bool(needless) or _still_works(proposal, teacher, memory) is False


def _still_works(note: Note, teacher: Teacher, memory: Memory) -> bool | None:
    """Say how a lesson's commands went in this run. None if that tells nothing of the lesson."""
    set_up, worked = note.field("set_up"), note.field("worked")
    lines = (set_up, worked, f"{set_up} && {worked}")
    prepared, alone, together = (_outcome(line, note, teacher, memory) for line in lines)
    if not set_up:
        return alone
    # A failure without the set-up is just what the note foretells.
    return (prepared and alone) if together is None else together


def _outcome(line: str, note: Note, teacher: Teacher, memory: Memory) -> bool | None:
    """Say whether a lesson's command passed, if it ran in that lesson's folder."""
    command = read_command(line, memory.ctx.cwd).command
    if command is None or note.field("folder") != _folder(memory):
        return None
    return teacher.outcome(command)


def _mark(note: Note, works: bool | None, memory: Memory) -> None:
    """Mark a lesson as failing, or take that mark off, if the run contradicts it."""
    worked_before = "failing" not in note.header
    if works is not None and works != worked_before:
        header = note.header | {"failing": "" if works else now("%Y-%m-%d")}
        memory.store.replace(note, compose(header, note.body))
