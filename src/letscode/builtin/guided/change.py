"""Makes one change: asks for drafts at the place that it means, and keeps the first that holds."""

import inspect
import re
from dataclasses import replace

from letscode import LetscodeError, code_block, cut_middle, one_line
from letscode.builtin.guided import drafts, prompts, words
from letscode.builtin.guided.faults import Change
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import chosen, is_for_a_value, places_for
from letscode.builtin.guided.model import REMEDY
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.probe import Probe

_SHOWN_CHARS = {"change": 0, "add": 0, "comment": 100, "bug": 360, "function": 320, "delete": 150}
_TESTED_CHARS = 900
_PURPOSE_CHARS = 600
_TRIES_WITH_A_TEST, _TRIES_FOR_A_TEXT = 6, 3
_USUAL_DOUBT = 2.5  # For a server that does not tell.


async def change(step: Step, texts: dict[str, str], job: Job, test: Ran | None = None) -> None:
    """`test` is a command that fails, and must pass afterwards."""
    if not (places := await places_for(step, texts, job)):
        raise LetscodeError(f"No file was found that the request could mean. {REMEDY}")
    is_runnable = test or words.CALL.search(step.text)
    place = places[0] if is_runnable or step.kind == "comment" else await chosen(places, step, job)
    probe = Probe(source := place.source, step.text, job, test)
    if await probe.try_first():
        step = replace(step, kind="bug")
        tries = [(other, 0) for other in places[:2] if other.source is source]
        tries += [(place, number) for number in range(1, _TRIES_WITH_A_TEST)]
    elif step.kind in ("comment", "function") or is_for_a_value(place, step):
        tries = [(place, number) for number in range(_TRIES_FOR_A_TEXT)]
    else:  # Else the model would take a complaint for an order. A second try would be a guess.
        step, tries = replace(step, kind="delete" if step.kind == "delete" else "bug"), [(place, 0)]
    tried, fault = [source.text], "the model wrote no code"
    for at, number in tries:
        for one in await _drafted(step, at, number, job, probe):
            if faults := [*one.breakages(job.project.texts), *one.departures(probe)]:
                fault = faults[0]
            elif one.text not in tried:
                await job.save(source.name, tried[-1], one.text)
                tried.append(one.text)
                if not (fault := await probe.try_again()):
                    return
    where = " in ".join(filter(None, [place.function, source.name]))
    raise LetscodeError(f"No try at {where} held up: {one_line(fault, 300)}. {REMEDY}")


async def _drafted(step: Step, place: Place, number: int, job: Job, probe: Probe) -> list[Change]:
    """Get a draft, and give the changes that it can be read as."""
    source, usual, test = place.source, _SHOWN_CHARS[step.kind], probe.failure
    target = re.split(" from | in | of ", step.hints)[0]  # The rest only says where it is.
    if step.kind == "delete" and defined_in(place.line) in words.names_in(target):
        return [Change(step, place, drafts.without_definition(place), 0)]
    usual //= 3 if number % 2 and place.focus != place.start else 1  # Try a closer look.
    view = replace(place, start=0, end=len(source.lines)) if step.kind == "function" else place
    shown = view.around_focus(_TESTED_CHARS if test else usual)
    if len(code := source.text_of(shown)) > job.model.room:
        raise LetscodeError(f"The lines of {source.name} are too long to write again.")
    question = job.model.question(*_question(step, place, code, test, number))
    examples, spare = prompts.DRAFTS.get(step.kind, ()), 150 if usual else 50
    reply = await job.model.ask(examples, question, number, len(code) // 2 + spare)
    changes = []
    for draft in drafts.code_blocks(reply, source.name):
        # After a new value, the model may go on to guess at the lines below.
        meant = draft if usual else "\n".join(draft.split("\n")[: len(shown)])
        doubt = job.model.doubt_of(meant, unknown=_USUAL_DOUBT) + (0 if usual else number)
        texts = drafts.readings(meant if step.kind == "change" else draft, place, shown, step)
        changes += [Change(step, place, text, doubt) for text in texts]
    return changes


def _question(step: Step, place: Place, code: str, test: Ran | None, number: int) -> list[str]:
    source, text = place.source, cut_middle(words.without_frames(step.text), 1_500)
    if step.kind != "bug":
        order, values = prompts.ORDERS.get(step.kind, prompts.UPDATE), step.values_new_to(code)
        if number and values and step.kind in prompts.NUDGES:  # It then fits the value in anywhere.
            order = prompts.NUDGES[step.kind].format(" and ".join(sorted(values)))
        return [prompts.CHANGE.format(text, prompts.file(source.name, code), order)]
    purpose = inspect.cleandoc(source.text_of(place.docstring).strip("r\"' \n"))
    if len(purpose) > _PURPOSE_CHARS or not test:
        purpose = one_line(purpose.partition("\n\n")[0], _PURPOSE_CHARS if test else 120)
    # A model that sees a bug tends to copy it, and may well write the function right unaided.
    if test and purpose and number % 2 and place.docstring.start == place.start + 1:
        return [purpose, f"Write the function `{source.lines[place.start].strip()}`"]
    report = _report(test) if test else text.strip()
    return [prompts.FIX.format(report, f". {purpose}" if purpose else ":", code_block(code))]


def _report(test: Ran) -> str:
    """Give the last exception with the line that raised it, or else the end of the output."""
    lines = [line.strip() for line in test.output.split("\n") if line.strip(" ~^")]
    lines = [line for line in lines if not line.startswith(("File ", "Traceback", "[", "="))]
    errors = [at for at, line in enumerate(lines) if re.match(r"\w*Error\b", line)]
    telling = lines[: errors[-1] + 1][-2:] if errors else lines[-8:]
    return "This fails: " + (cut_middle("\n".join(telling), 600) or test.command)
