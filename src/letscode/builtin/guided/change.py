"""Makes one change: asks for drafts until one passes every check that applies."""

import inspect
import re
from collections import Counter
from collections.abc import AsyncIterator

from letscode import LetscodeError, cut_middle, one_line
from letscode.builtin.guided import drafts, prompts, words
from letscode.builtin.guided.faults import Change
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import place_to_change
from letscode.builtin.guided.model import REMEDY, TRIES
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.probe import Probe

_CHANGE_CHARS = 450
_BUG_CHARS = 1_100
_PURPOSE_CHARS = 600
_TRIES_WITH_A_TEST = 6


async def change(step: Step, texts: dict[str, str], job: Job, test: Ran | None = None) -> None:
    """`test` is a command that fails, and must pass afterwards."""
    place = await place_to_change(step, texts, job)
    probe = Probe(place.source, step.text, job, test)
    await probe.try_first()
    if (
        step.kind == "change"
        and place.function
        and (probe.decides or not _sets_a_value(step, place))
    ):
        step = step._replace(kind="bug")  # Else the model would take a complaint for an order.
    project, name = await job.project.searchable(), place.source.name
    votes: Counter[tuple[str, ...]] = Counter()
    saved, fault = place.source.text, "the model wrote no code"
    number = 0
    async for readings in _drafts(step, place, job, probe):
        number += 1
        found = {one: next(one.faults(step, project, probe.examples), "") for one in readings}
        if not (sound := next((one for one in readings if not found[one]), None)):
            fault = found[readings[-1]] if readings and not votes else fault
            continue
        needed = 1 if _speaks_for_itself(sound, step, probe, is_first=number == 1) else 2
        votes[sound.essence] += 1
        if votes[sound.essence] == needed:
            await job.save({name: (saved, sound.text)})
            saved, fault = sound.text, await probe.try_again()
            if not fault:
                return
        elif saved == place.source.text:
            fault = "the drafts did not agree, and no test could tell which is right"
    where = f"{place.function} in {name}" if place.function else name
    raise LetscodeError(f"No try at {where} held up: {one_line(fault, 300)}. {REMEDY}")


def _sets_a_value(step: Step, place: Place) -> bool:
    """Say whether the step gives a value to put in the place of one that is there."""
    new, quotes = step.values_new_to(place.without_docstring().text), words.quotes_in(step.text)
    if not new.issuperset(quotes):  # It quotes the old text, too.
        return bool(new)
    return len(new) == 1 and bool(quotes or words.values_in(place.source.lines[place.focus]))


def _speaks_for_itself(change: Change, step: Step, probe: Probe, *, is_first: bool) -> bool:
    """Say whether a draft needs no second one to agree. The less is run, the less it may change."""
    if probe.decides:
        return bool(probe.test) or change.tokens_changed <= 25
    if step.kind == "bug" and change.leaves_something_out:
        return False
    return (is_first and change.tokens_changed <= 8) or change.is_spelled_out(step.text)


async def _drafts(step: Step, place: Place, job: Job, probe: Probe) -> AsyncIterator[list[Change]]:
    """For each try, give the changes that it can be read as."""
    is_a_block = place.focus == place.start < place.source.block_end(place.start) - 1
    is_named = defined_in(place.lines[0]) in words.names_in(step.text)
    if step.kind == "delete" and is_a_block and is_named:
        yield [Change(place, drafts.without_definition(place))]
        return
    if step.kind == "add" and is_a_block and not place.function:  # A class, with its methods.
        place = Place(place.source, place.start, place.source.block_end(place.start), place.start)
    # The model is shown as little as will do, since it has to write all of it again.
    is_bug = step.kind == "bug" and place.function
    if is_bug or (len(place.text) > _CHANGE_CHARS and not place.source.is_prose(place.focus)):
        place = place.without_docstring()
    place = place.within(_BUG_CHARS if is_bug else _CHANGE_CHARS)
    if len(place.text) > job.room:
        raise LetscodeError(f"The lines of {place.source.name} are too long to write again.")
    for number in range(_TRIES_WITH_A_TEST if probe.decides else TRIES):
        question = job.question(*_question(step, place, probe.test, number))
        reply = await job.model.code(question, number, len(place.text) // 2 + 150)
        codes = drafts.code_blocks(reply, place.source.name)
        texts = [text for code in codes for text in drafts.readings(code, place, step)]
        yield [Change(place, text).throughout(step.text) for text in texts]


def _question(step: Step, place: Place, test: Ran | None, number: int) -> list[str]:
    name, text = place.source.name, cut_middle(step.text, 1_500)
    if step.kind != "bug":
        return [prompts.change(name, place.text, text)]
    docstring = "\n".join(place.source.lines[at] for at in place.hidden)
    purpose = inspect.cleandoc(docstring.strip().strip("\"'")).strip()
    if len(purpose) > _PURPOSE_CHARS:
        purpose = purpose.partition("\n\n")[0][:_PURPOSE_CHARS]
    # A model that sees a bug tends to copy it, and may well write the function right unaided.
    if test and purpose and number % 2 and place.hidden.start == place.start + 1:
        return [purpose, f"Write the function `{place.lines[0].strip()}`"]
    return [purpose, prompts.fix(name, place.text, _report(test) if test else text)]


def _report(test: Ran) -> str:
    """Give the last exception with the line that raised it, or else the end of the output."""
    lines = [line.strip() for line in test.output.split("\n") if line.strip(" ~^")]
    lines = [line for line in lines if not line.startswith(("File ", "Traceback", "[", "="))]
    errors = [at for at, line in enumerate(lines) if re.match(r"\w*Error\b", line)]
    telling = lines[: errors[-1] + 1][-2:] if errors else lines[-8:]
    return "This fails: " + (cut_middle("\n".join(telling), 600) or test.command)
