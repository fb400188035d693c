"""Finds where a step may belong."""

import asyncio
from pathlib import PurePosixPath

from letscode import LetscodeError, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.model import REMEDY
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.search import ranked

CLEAR_SCORE = 0.8
_CLOSE = 0.75  # A place with less than this share of the best score is not looked at.
_PLACES = 4
_FILE_CHARS = 500
_EXCERPT_CHARS = 250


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
    """Search by the step's words. If they find little, add those of the last job."""
    matches = await asyncio.to_thread(ranked, texts, step)
    if job.earlier and matches and matches[0].score < CLEAR_SCORE:
        job.refers_back, last = True, job.earlier[-1]
        texts = {name: texts[name] for name in job.project.named_in(last) if name in texts} or texts
        return await asyncio.to_thread(ranked, texts, step._replace(hints=f"{step.hints} {last}"))
    return matches


def is_for_a_value(place: Place, step: Step) -> bool:
    """Say whether the step would change this line alone, and not its function as a whole."""
    takes_one = step.values_new_to(place.line) and step.could_go_in(place.line)
    return step.kind in ("change", "add", "delete") and bool(takes_one or not place.function)


async def places_for(step: Step, texts: dict[str, str], job: Job) -> list[Place]:
    """Give the few lines and functions that match best, and that the model may be shown."""
    matches = await matches_for(step, texts, job)
    close: dict[tuple[str, int], Place] = {}
    for place in (match for match in matches if match.score >= matches[0].score * _CLOSE):
        at = place.focus if is_for_a_value(place, step) else place.start
        if len(close) < _PLACES:
            close.setdefault((place.source.name, at), place)
    return await job.may_show([*close.values()])


async def places_to_change(step: Step, texts: dict[str, str], job: Job) -> list[Place]:
    """Refuse to guess at another file where the one that is named is not to be had."""
    project, text = job.project, words.QUOTED.sub(" ", step.text)
    endings = {PurePosixPath(name).suffix for name in project.names} - {""}
    for name in [] if project.named_in(step.text) else project.others_in(text):
        if PurePosixPath(name).suffix in endings and name not in texts:
            raise LetscodeError(f"There is no file {name} to read. Check the name, or create it.")
    if not (places := await places_for(step, texts, job)):
        raise LetscodeError(f"No file was found that the request could mean. {REMEDY}")
    return places


async def excerpts(step: Step, texts: dict[str, str], job: Job) -> list[str]:
    """Show the files that match best: whole, or in part with the constants that the part uses."""
    shown: dict[str, set[int]] = {}
    places = await places_for(step._replace(kind="question"), texts, job)
    for place in places:
        source, near = place.source, place.around_focus(_EXCERPT_CHARS)
        used, is_short = words.names_in(source.text_of(near)), len(source.text) <= _FILE_CHARS
        constants = {name for name in used if name.isupper()}
        others = (at for at, x in enumerate(source.lines) if is_short or defined_in(x) in constants)
        shown.setdefault(source.name, set()).update(near, others)
    sources = {place.source.name: place.source for place in places}
    parts = {name: sources[name].text_of(sorted(lines)) for name, lines in shown.items()}
    return [prompts.file(name, cut_middle(x, job.room // len(parts))) for name, x in parts.items()]
