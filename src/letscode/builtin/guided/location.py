"""Finds where a step belongs. The search narrows it down, and the model settles what is left."""

import asyncio
from pathlib import PurePosixPath

from letscode import LetscodeError, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.model import REMEDY
from letscode.builtin.guided.places import Place
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.search import ranked

CLEAR_SCORE = 1.5
_CLEAR_LEAD = 1.25
_CANDIDATES = 5
_CANDIDATE_CHARS = 200
_PLACE_CHARS = 700
_PLACES = 4


async def files_for(step: Step, job: Job) -> dict[str, str]:
    """Give the files that the step or else the request names, or else all that may be searched."""
    project = job.project
    for text in (step.text, job.text):
        named = project.named_in(text)
        texts = await project.texts(named)
        for name in (name for name in (*named, *project.others_in(text)) if name not in texts):
            # It is ignored, holds keys or lies outside, so only the model may ask for it.
            if (content := await project.text(name)) is not None and await job.asks_for(name):
                texts[name] = content
        if texts:
            return texts
    return await project.searchable()


async def matches_for(step: Step, texts: dict[str, str], job: Job) -> list[Place]:
    """Search, and if the step's own words find little, search with those of the last job too."""
    matches = await asyncio.to_thread(ranked, texts, step, 3 * _CANDIDATES)
    if job.earlier and matches and matches[0].score < CLEAR_SCORE:
        job.refers_back = True
        recent = {n: texts[n] for n in job.project.named_in(job.earlier[-1]) if n in texts}
        step = step._replace(hints=job.earlier[-1])
        return await asyncio.to_thread(ranked, recent or texts, step, _CANDIDATES)
    return matches


async def place_to_change(step: Step, texts: dict[str, str], job: Job) -> Place:
    _require_named_file(step, texts, job)
    matches = await matches_for(step, texts, job)
    if step.kind == "bug" or (step.kind == "change" and not words.values_in(step.text)):
        # Behaviour comes from functions, whatever words a README may share with the request.
        matches = [m for m in matches if m.function or m.score >= CLEAR_SCORE] or matches
    elif step.kind == "change":  # Without a word or a value to replace, a place is no candidate.
        matches = [match for match in matches if match.score] or matches
    best = matches[0].score if matches else 0
    close = [m for m in matches if m.score * _CLEAR_LEAD >= best or best < CLEAR_SCORE]
    if step.kind == "add" and len(texts) == 1 and close:
        close = close[:1] if best >= CLEAR_SCORE else [max(close, key=lambda place: place.start)]
    if not (close := await job.may_show(close[:_CANDIDATES])):
        raise LetscodeError(f"No file was found that the request could mean. {REMEDY}")
    return await _chosen(close, step, job)


async def excerpts(step: Step, texts: dict[str, str], job: Job) -> list[str]:
    """Show the files that match best: whole if they are short, and otherwise in part."""
    matches = await matches_for(step, texts, job)
    close = [match for match in matches if match.score * 2 >= matches[0].score]
    shown: list[str] = []
    for place in await job.may_show(close[:_PLACES]):
        source = place.source
        text = source.text if len(source.text) <= _PLACE_CHARS else place.within(_PLACE_CHARS).text
        shown.append(prompts.file(source.name, cut_middle(text, job.room // _PLACES)))
    return list(dict.fromkeys(shown))


def _require_named_file(step: Step, texts: dict[str, str], job: Job) -> None:
    """Refuse to guess at another file where the one that is named is not to be had."""
    project, text = job.project, words.QUOTED.sub(" ", step.text)
    endings = {PurePosixPath(name).suffix for name in project.names} - {""}
    for name in [] if project.named_in(step.text) else project.others_in(text):
        if PurePosixPath(name).suffix in endings and name not in texts:
            raise LetscodeError(f"There is no file {name} to read. Check the name, or create it.")


async def _chosen(places: list[Place], step: Step, job: Job) -> Place:
    options: dict[str, Place] = {}
    shown = []
    for place in places:
        name, text = place.source.name, place.without_docstring().within(_CANDIDATE_CHARS).text
        label = place.function or text.partition("\n")[0][:60]
        options[f"{label} ({len(options) + 1})" if label in options else label] = place
        shown.append(prompts.file(name, cut_middle(text, 2 * _CANDIDATE_CHARS)))
    question = job.question(*shown, prompts.task(step.text, "Which of these must change?"))
    return options[await job.model.choose(question, "name", list(options))]
