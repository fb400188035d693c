"""Makes one change: asks for drafts until one passes every check that applies."""

import inspect
import re
from dataclasses import replace

from letscode import LetscodeError, code_block, cut_middle, one_line
from letscode.builtin.guided import drafts, prompts, words
from letscode.builtin.guided.faults import Change
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import SURE_SCORE, place_to_change
from letscode.builtin.guided.model import REMEDY, TRIES
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.probe import Probe

_CHANGE_CHARS = 450
_BUG_CHARS = 1_100
_PURPOSE_CHARS = 600
_TRIES_WITH_A_TEST = 6
_TOO_MUCH = "it changed too much to be trusted without a test"


async def change(step: Step, texts: dict[str, str], job: Job, test: Ran | None = None) -> None:
    """`test` is a command that fails, and must pass afterwards."""
    clues = step._replace(text=f"{step.text}\n{step.hints}") if test else step
    place = await place_to_change(clues, texts, job)
    probe = Probe(place.source, step.text, job, test)
    await probe.try_first()
    project, name, saved = await job.project.searchable(), place.source.name, place.source.text
    if step.function_new_to(project | texts) and not words.values_in(step.text):
        step = step._replace(kind="function")
    elif _is_a_complaint(step, place, probe):
        step = step._replace(kind="bug")  # Else the model would take it for an order.
    fault = "the model wrote no code"
    tried: dict[str, str] = {}
    # With nothing to run, a second try at a bug would only be a guess.
    untested_tries = 1 if step.kind == "bug" else TRIES
    for number in range(_TRIES_WITH_A_TEST if probe.decides else untested_tries):
        for one in await _readings(step, place, job, test, number):
            faults = one.faults(step, project, probe.examples)
            if fault := next(faults, "" if _is_trusted(one, step, probe, number) else _TOO_MUCH):
                continue
            if one.text not in tried:
                await job.save({name: (saved, one.text)})
                saved, tried[one.text] = one.text, await probe.try_again()
            if not (fault := tried[one.text]):
                return
    where = f"{place.function} in {name}" if place.function else name
    raise LetscodeError(f"No try at {where} held up: {one_line(fault, 300)}. {REMEDY}")


def _is_a_complaint(step: Step, place: Place, probe: Probe) -> bool:
    """Say whether it tells how a function goes wrong, and not which value to put in."""
    code = place.without_docstring().text
    new, quotes = step.values_new_to(code), words.quotes_in(step.text)
    has_old = quotes or words.values_in(code)
    sets_a_value = new and (not new.issuperset(quotes) or (len(new) == 1 and has_old))
    return step.kind == "change" and bool(place.function) and (probe.decides or not sets_a_value)


def _is_trusted(change: Change, step: Step, probe: Probe, number: int) -> bool:
    """Judge a sound draft. The less is run, and the later the try, the less it may change."""
    if probe.decides:
        return bool(probe.test) or change.tokens_changed <= (12 if number else 25)
    if step.kind == "bug":
        is_plain = change.place.score >= SURE_SCORE and len(change.place.shown) <= 4
        return change.tokens_changed <= 15 and (is_plain or not change.loses_a_name)
    if number and step.kind == "change" and (change.loses_a_name or not change.old):
        return False
    return change.tokens_changed <= 8 or change.is_spelled_out(step.text)


async def _readings(
    step: Step, place: Place, job: Job, test: Ran | None, number: int
) -> list[Change]:
    """Get a draft, and give the changes that it can be read as."""
    is_a_block = place.focus == place.start < place.source.block_end(place.start) - 1
    is_named = defined_in(place.lines[0]) in words.names_in(step.text)
    if step.kind == "delete" and is_a_block and is_named:
        return [Change(place, drafts.without_definition(place))]
    # It may be a class, which goes on with its methods.
    if step.kind in ("add", "function") and is_a_block:
        place = replace(place, end=place.source.block_end(place.start))
    # The model is shown as little as will do, since it has to write all of it again.
    is_bug = step.kind == "bug" and place.function
    if is_bug or (len(place.text) > _CHANGE_CHARS and not place.source.is_prose(place.focus)):
        place = place.without_docstring()
    place = place.within(_BUG_CHARS if is_bug else _CHANGE_CHARS)
    if len(place.text) > job.room:
        raise LetscodeError(f"The lines of {place.source.name} are too long to write again.")
    question = job.question(*_question(step, place, test, number))
    reply = await job.model.code(question, number, len(place.text) // 2 + 150)
    codes = drafts.code_blocks(reply, place.source.name)
    texts = [text for code in codes for text in drafts.readings(code, place, step)]
    return [Change(place, text).throughout(step.text) for text in texts]


def _question(step: Step, place: Place, test: Ran | None, number: int) -> list[str]:
    name, code, text = place.source.name, code_block(place.text), cut_middle(step.text, 1_500)
    if step.kind != "bug":
        prompt = {"comment": prompts.COMMENT, "function": prompts.ADD}.get(
            step.kind, prompts.CHANGE
        )
        return [prompt.format(name, code, text)]
    docstring = "\n".join(place.source.lines[at] for at in place.hidden)
    purpose = inspect.cleandoc(docstring.strip().strip("\"'")).strip()
    if len(purpose) > _PURPOSE_CHARS:
        purpose = purpose.partition("\n\n")[0][:_PURPOSE_CHARS]
    # A model that sees a bug tends to copy it, and may well write the function right unaided.
    if test and purpose and number % 2 and place.hidden.start == place.start + 1:
        return [purpose, f"Write the function `{place.lines[0].strip()}`"]
    return [purpose, prompts.FIX.format(name, code, _report(test) if test else text)]


def _report(test: Ran) -> str:
    """Give the last exception with the line that raised it, or else the end of the output."""
    lines = [line.strip() for line in test.output.split("\n") if line.strip(" ~^")]
    lines = [line for line in lines if not line.startswith(("File ", "Traceback", "[", "="))]
    errors = [at for at, line in enumerate(lines) if re.match(r"\w*Error\b", line)]
    telling = lines[: errors[-1] + 1][-2:] if errors else lines[-8:]
    return "This fails: " + (cut_middle("\n".join(telling), 600) or test.command)
