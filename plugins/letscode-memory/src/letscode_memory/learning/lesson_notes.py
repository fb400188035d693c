"""Turns a run's lessons into notes, and marks earlier ones whose command has failed."""

import re

from letscode import LetscodeError
from letscode_memory.inbox.folder import name_for
from letscode_memory.inbox.proposals import offer
from letscode_memory.learning.command_line import read_command
from letscode_memory.learning.lessons import Lesson, Teacher
from letscode_memory.learning.variants import essence
from letscode_memory.notes.draft import Draft
from letscode_memory.notes.note import Note, Pin, compose, now
from letscode_memory.state import Memory
from letscode_memory.text.credentials import SECRET_NAME

_LESSONS_A_RUN = 3
_LESSONS_CHECKED = 200
_GIVEN_A_VALUE = re.compile(r"""(\w+(?==)|--[\w-]+(?= [^-]))[= ](?!["']?\$)""")


async def learn(teacher: Teacher, memory: Memory) -> None:
    """Check the earlier lessons against a run, and offer its new ones. No model is asked."""
    store = memory.store
    store.refresh()
    keys = store.catalog.pinned(Pin.LESSON, _LESSONS_CHECKED) if store.count else []
    known = list(filter(None, map(store.get, keys)))
    for note in known:
        _mark(note, _still_works(note, teacher, memory), memory)
    for proposal in memory.inbox.read():
        if proposal.is_lesson and _still_works(proposal, teacher, memory) is False:
            memory.inbox.remove(proposal.path)
    subjects, offered = {note.field("lesson") for note in known}, 0
    for lesson in teacher.lessons.values():
        draft = _draft(lesson, memory)
        holds = draft and teacher.outcomes[str(essence(lesson.worked))]
        if not (draft and holds) or draft.lesson["lesson"] in subjects or offered == _LESSONS_A_RUN:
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
    if any(map(SECRET_NAME.search, given)):  # Even `API_KEY=test` may be real.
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


def _still_works(note: Note, teacher: Teacher, memory: Memory) -> bool | None:
    """Say how a lesson's commands went in this run. None if that tells nothing of the lesson."""

    def outcome(line: str) -> bool | None:
        command = read_command(line, memory.ctx.cwd).command
        return teacher.outcomes.get(str(essence(command))) if command else None

    set_up, worked = note.field("set_up"), note.field("worked")
    if note.field("folder") != _folder(memory):
        return None
    if not set_up:
        return outcome(worked)
    if (together := outcome(f"{set_up} && {worked}")) is not None:
        return together
    # A failure without the set-up is just what the note foretells.
    return outcome(set_up) and outcome(worked)


def _mark(note: Note, works: bool | None, memory: Memory) -> None:
    if works is not None and works == ("failing" in note.header):
        header = note.header | {"failing": "" if works else now("%Y-%m-%d")}
        memory.store.replace(note, compose(header, note.body))
