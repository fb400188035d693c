"""Finds where a step belongs. The search narrows it down, and the model settles what is left."""

import asyncio
import textwrap
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from letscode import LetscodeError, code_block, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.model import REMEDY
from letscode.builtin.guided.places import Place
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.search import ranked

CLEAR_SCORE = 1.5
SURE_SCORE = 6
_CLEAR_LEAD = 1.1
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
    """Search by the step's words. If they find little, add its hints, and then the last job's."""
    for hints in dict.fromkeys(["", step.hints, *job.earlier[-1:]]):
        if hints in job.earlier:
            job.refers_back = True
            texts = {n: texts[n] for n in job.project.named_in(hints) if n in texts} or texts
        matches = await asyncio.to_thread(ranked, texts, step._replace(hints=hints), 15)
        if not matches or matches[0].score >= CLEAR_SCORE:
            break
    return matches


async def place_to_change(step: Step, texts: dict[str, str], job: Job) -> Place:
    _require_named_file(step, texts, job)
    is_vague = step.kind == "bug" or (step.kind == "change" and not words.values_in(step.text))
    # The model's wording of a complaint is mostly its guess at a cause, and misleads.
    matches = await matches_for(step._replace(hints="") if is_vague else step, texts, job)
    best = matches[0].score if matches else 0
    functions = [match for match in matches if match.function]
    # A symptom comes from a function, and is seldom told in its words. So no lead is clear.
    is_a_symptom = (
        is_vague and functions and best < (SURE_SCORE if matches[0].function else CLEAR_SCORE)
    )
    if is_a_symptom:
        close = functions
    elif step.kind == "add" and len(texts) == 1 and best < CLEAR_SCORE:
        close = sorted(matches, key=lambda place: place.start)[-1:]
    else:
        least = best / _CLEAR_LEAD if best >= CLEAR_SCORE else min(best, 0.01)
        close = [match for match in matches if match.score >= least]
    if not (close := await job.may_show(close[:_CANDIDATES])):
        raise LetscodeError(f"No file was found that the request could mean. {REMEDY}")
    return await _chosen(close, prompts.FIND_BUG if is_a_symptom else prompts.FIND_PART, step, job)


async def excerpts(step: Step, texts: dict[str, str], job: Job) -> list[str]:
    """Show the files that match best: whole if they are short, and otherwise in part."""
    matches = await matches_for(step, texts, job)
    close = [match for match in matches if match.score + SURE_SCORE >= matches[0].score]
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


async def _chosen(places: list[Place], prompt: str, step: Step, job: Job) -> Place:
    """Take the search's first place, unless the model picks one other in both orders.

    It picks by starting to rewrite one, which it does far better than it names one.
    """
    picks = []
    for order in (places[::-1], places) if places[1:] else ():
        shown = [_glimpse(place) for place in order]
        question = prompt.format(code_block("\n\n".join(shown)), step.text)
        start = await job.model.start(job.question(question))
        shared = [
            SequenceMatcher(None, start, text, False).find_longest_match().size for text in shown
        ]
        picks.append(order[shared.index(max(shared))])
        if picks[0] is places[0] or picks[1:] == picks[:1]:
            return picks[0]
    if picks and places[0].score <= places[1].score:
        names = (place.function or f"{place.source.name}:{place.focus + 1}" for place in places)
        raise LetscodeError(f"The request may mean any of {', '.join(names)}. Say which.")
    return places[0]


def _glimpse(place: Place) -> str:
    part = place.without_docstring().within(_CANDIDATE_CHARS)
    if place.function and part.start > place.start:
        return f"{place.lines[0].strip()}\n{textwrap.indent(part.text[:_PLACE_CHARS], '    ')}"
    return part.text[:_PLACE_CHARS]
