"""Makes one change: asks for drafts at the places that it may mean, and keeps one that holds up."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import replace

from letscode import LetscodeError, code_block, cut_middle, one_line
from letscode.builtin.guided import drafts, prompts, words
from letscode.builtin.guided.faults import Change
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import is_for_a_value, places_to_change
from letscode.builtin.guided.model import REMEDY
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.probe import Probe

_SHOWN_CHARS = {"change": 0, "add": 0, "comment": 100, "bug": 360, "function": 320, "delete": 150}
_TESTED_CHARS = 900
_PURPOSE_CHARS = 600
_TRIES_WITH_A_TEST, _TRIES_FOR_A_VALUE = 6, 3
# How much doubt is borne at a place that nothing points to, and how much more for each sign.
_DOUBT, _FOR_A_NAMED_PLACE, _FOR_THE_USERS_WORDS, _FOR_AN_EXAMPLE = 1.4, 2, 10, 6
_NAMED_SCORE = 5
_USUAL_DOUBT = 2.5  # For a server that does not tell.
_TIE = 0.1


async def change(step: Step, texts: dict[str, str], job: Job, test: Ran | None = None) -> None:
    """`test` is a command that fails, and must pass afterwards."""
    project = await job.project.searchable() | texts
    if not test and step.function_new_to(project) and not step.values:
        step = step._replace(kind="function")
    clues = step._replace(text=f"{step.text}\n{step.hints}") if test else step
    places = await places_to_change(clues, texts, job)
    probe = await Probe.after_a_first_run(places[0].source, step.text, job, test)
    if probe.decides:
        step = step._replace(kind="bug")
        places = await places_to_change(clues._replace(kind="bug"), probe.file, job)
    drafter = _Drafter(step, job, project, probe)
    if not await (drafter.until_it_holds(places) if probe.decides else drafter.surest(places)):
        where = " in ".join(filter(None, [places[0].function, places[0].source.name]))
        raise LetscodeError(f"No try at {where} held up: {one_line(drafter.fault, 300)}. {REMEDY}")


class _Drafter:
    def __init__(self, step: Step, job: Job, project: dict[str, str], probe: Probe) -> None:
        self._step, self._job, self._project, self._probe = step, job, project, probe
        self.fault = "the model wrote no code"

    async def until_it_holds(self, places: list[Place]) -> bool:
        """Run each sound draft, until the test passes or the user's example holds."""
        name, saved = places[0].source.name, places[0].source.text
        tries = [(place, 0) for place in places[:2]]
        tries += [(places[0], number) for number in range(1, _TRIES_WITH_A_TEST)]
        tried: dict[str, str] = {}
        for place, number in tries:
            for one in await self._sound_changes(place, number):
                if one.text not in tried:
                    await self._job.save({name: (saved, one.text)})
                    saved, tried[one.text] = one.text, await self._probe.try_again()
                self.fault = tried[one.text]
                if not self.fault:
                    return True
        return False

    async def surest(self, places: list[Place]) -> bool:
        """Keep the draft whose place matches best, less the model's doubt of it.

        The model finds something to change in any code. At the wrong place it is less sure what.
        """
        found: list[Change] = []
        is_free_text = self._step.kind in ("comment", "function")
        named = self._job.project.named_in(self._step.text) if self._step.kind == "change" else []
        for place in places[:1] if is_free_text else places:
            if found and place.score + _TIE < found[0].sureness and not named[1:]:
                break
            is_plain = is_free_text or is_for_a_value(place, self._step)
            for number in range(_TRIES_FOR_A_VALUE if is_plain else 1):
                if sound := await self._sound_changes(place, number):
                    found = sorted([*found, sound[0]], key=lambda one: -one.sureness)
                    break
        kept = {c.source.name: c for c in found[::-1] if c is found[0] or c.source.name in named}
        for rival in (one for one in found if one not in kept.values()):
            if found[0].sureness - rival.sureness < _TIE:
                one, other = (f"{c.source.name}:{c.place.focus + 1}" for c in (found[0], rival))
                raise LetscodeError(f"The request may mean {one} or {other}. Say which.")
        return bool(kept) and all([await self._holds(one) for one in kept.values()])

    async def _holds(self, one: Change) -> bool:
        probe, source = self._probe, one.source
        if source.name not in probe.file:
            probe = await Probe.after_a_first_run(source, "", self._job, None)
        await self._job.save({source.name: (source.text, one.text)})
        fault = await probe.try_again()
        self.fault = fault or self.fault
        return not fault

    async def _sound_changes(self, place: Place, number: int) -> list[Change]:
        sound = []
        for one in await self._changes(place, number):
            if fault := next(self._faults(one), ""):
                self.fault = fault
            else:
                sound.append(one)
        return sound

    def _faults(self, one: Change) -> Iterator[str]:
        yield from one.faults(self._step, self._project, self._probe.examples)
        if one.makes_up_a_number(self._step) and not self._probe.decides:
            yield "it made up a number"
        borne = _DOUBT + _FOR_A_NAMED_PLACE * min(one.place.score / _NAMED_SCORE, 1)
        borne += _FOR_THE_USERS_WORDS * one.is_spelled_out(self._step)
        borne += _FOR_AN_EXAMPLE * bool(self._probe.examples)
        if one.doubt > borne and not self._probe.test:
            yield "the model was not sure enough of it, and there was no test to run"

    async def _changes(self, place: Place, number: int) -> list[Change]:
        """Get a draft, and give the changes that it can be read as."""
        step, job, source = self._step, self._job, place.source
        if step.kind == "delete" and defined_in(place.line) in words.names_in(step.text):
            return [Change(place, drafts.without_definition(place), 0, step)]
        if step.kind in ("change", "add") and not is_for_a_value(place, step):
            step = step._replace(kind="bug")  # Else the model would take a complaint for an order.
        if step.kind == "function":  # The place may be a class, which goes on with its methods.
            place = replace(place, end=max(place.end, source.block_end(place.start)))
        usual = _SHOWN_CHARS[step.kind]
        usual //= 3 if number % 2 and place.focus != place.start else 1  # Try a closer look.
        shown = place.around_focus(_TESTED_CHARS if self._probe.test else usual)
        if len(code := source.text_of(shown)) > job.room:
            raise LetscodeError(f"The lines of {source.name} are too long to write again.")
        question = job.question(*_question(step, place, code, self._probe.test, number))
        examples, spare = prompts.DRAFTS.get(step.kind, ()), 150 if usual else 50
        reply = await job.model.code(examples, question, number, len(code) // 2 + spare)
        changes = []
        for draft in drafts.code_blocks(reply, source.name):
            # After a new value, the model may go on to guess at the lines below.
            meant = draft if usual else "\n".join(draft.split("\n")[: len(shown)])
            doubt = job.model.doubt_of(meant, unknown=_USUAL_DOUBT) + (0 if usual else number)
            texts = drafts.readings(meant if step.kind == "change" else draft, place, shown, step)
            changes += [Change(place, text, doubt, step) for text in texts]
        return changes


def _question(step: Step, place: Place, code: str, test: Ran | None, number: int) -> list[str]:
    source, text = place.source, cut_middle(words.without_frames(step.text), 1_500)
    if step.kind != "bug":
        order, values = prompts.ORDERS.get(step.kind, prompts.UPDATE), step.values_new_to(code)
        if number and values and order == prompts.UPDATE:  # It then fits the value in anywhere.
            order = prompts.PUT.format(" and ".join(sorted(values)))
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
