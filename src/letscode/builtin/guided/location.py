"""Finds where a step may belong."""

import asyncio
from dataclasses import replace
from pathlib import Path

from letscode import LetscodeError, cut_middle, one_line
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.places import Place, Source, defined_in
from letscode.builtin.guided.plan import Step

CLEAR_SCORE = 0.8
_CLOSE = 0.75  # A place with less than this share of the best score is not looked at.
_TIE = 0.9  # Below this share, the search is right more often than the model.
_PLACES = 4
_FILE_CHARS = 500
_EXCERPT_CHARS, _OPTION_CHARS = 250, 130


async def files_for(step: Step, job: Job) -> dict[str, str]:
    """Give the files that the step or else the request names, or else all that may be searched."""
    project, missing = job.project, ""
    endings = {Path(name).suffix for name in project.names} - {""}
    for text in (step.text, job.text):
        texts = project.texts_named_in(text)
        for name in (name for name in project.paths_in(text) if name not in texts):
            # It is ignored, holds keys or lies outside, so only the model may ask for it.
            if (content := await project.text(name)) is not None and await job.asks_for(name):
                texts[name] = content
            elif Path(name).suffix in endings and name in words.QUOTED.sub("", step.text):
                missing = name
        if texts:
            return texts
    if missing and step.kind != "question":  # Another file would be a guess.
        raise LetscodeError(f"There is no file {missing} to read. Check the name, or create it.")
    return project.texts


def is_for_a_value(place: Place, step: Step) -> bool:
    """Say whether the step would change this line alone, and not its function as a whole."""
    new = step.values_new_to(place.line)  # Two numbers that it lacks are a result and a wish.
    takes_one = new and step.could_go_in(place.line) and sum(v[0].isdigit() for v in new) < 2
    return step.kind in ("change", "add", "delete") and bool(takes_one or not place.function)


async def places_for(step: Step, texts: dict[str, str], job: Job) -> list[Place]:
    """Give the few lines and functions that match best, and that the model may be shown."""
    matches = await asyncio.to_thread(job.ranked, tuple(texts.items()), step)
    if (last := job.model.last_job) and matches and matches[0].score < CLEAR_SCORE:
        job.model.notes = [last, *(note for note in job.model.notes if note != last)]
        texts = {name: texts[name] for name in job.project.named_in(last) if name in texts} or texts
        step = replace(step, hints=f"{step.hints} {last}")
        matches = await asyncio.to_thread(job.ranked, tuple(texts.items()), step)
    close: dict[tuple[str, int], Place] = {}
    for place in (match for match in matches if match.score >= matches[0].score * _CLOSE):
        at = place.focus if is_for_a_value(place, step) else place.start
        close.setdefault((place.source.name, at), place)
    return [place for place in [*close.values()][:_PLACES] if await job.may_show(place)]


async def chosen(places: list[Place], step: Step, job: Job) -> Place:
    """Have the model choose among places that match about equally."""
    options: dict[str, Place] = {}
    for place in (place for place in places if place.score >= places[0].score * _TIE):
        near = place.around_focus(0 if is_for_a_value(place, step) else _OPTION_CHARS)
        options.setdefault(one_line(place.source.text_of(near), 200).replace('"', "'"), place)
    question = prompts.CHOICE.format("\n".join(options), cut_middle(step.text, 800))
    return options[await job.model.choose(question, "line", [*options], prompts.CHOICES)]


async def excerpts(step: Step, texts: dict[str, str], job: Job) -> list[str]:
    """Show the files that match best: whole, or in part with the constants that the part uses."""
    shown: dict[Source, set[int]] = {}
    for place in await places_for(replace(step, kind="question"), texts, job):
        source, near = place.source, place.around_focus(_EXCERPT_CHARS)
        constants = set(filter(str.isupper, words.names_in(source.text_of(near))))
        is_short = len(source.text) <= _FILE_CHARS
        others = (at for at, x in enumerate(source.lines) if is_short or defined_in(x) in constants)
        shown.setdefault(source, set()).update(near, others)
    room = job.model.room // (len(shown) or 1)
    return [prompts.file(s.name, cut_middle(s.text_of(sorted(shown[s])), room)) for s in shown]
