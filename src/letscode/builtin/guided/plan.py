"""The model's reading of a request: what is wanted, and in which parts."""

import contextlib
import re
from itertools import groupby
from typing import NamedTuple

from letscode import Context, LetscodeError, Turn, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.model import GuidedModel, object_of, prompt_of, text_among

EDITS = ("change", "bug", "add", "comment", "delete")
KINDS = (*EDITS, "create", "rename", "run", "question", "keep")
_EXAMPLE = re.compile(r"\w\([\d'\"\[-]")


class Step(NamedTuple):
    """`text` says what to do. `hints`, such as the model's wording of it, help only to search."""

    kind: str
    text: str
    hints: str = ""

    def function_new_to(self, texts: dict[str, str]) -> str:
        """Give a name that the step writes as a call, and that no file has."""
        names = words.CALL.findall(self.text) if self.kind in ("add", "change") else []
        return next((name for name in names if not any(name in t for t in texts.values())), "")

    def values_new_to(self, code: str) -> set[str]:
        return {value for value in words.values_in(self.text) if not words.has_value(code, value)}


async def plan_for(request: str, model: GuidedModel) -> list[Step]:
    """Let the model reword each part first, since it then tells the kind far better."""
    step = object_of(task=text_among(), kind=text_among(KINDS))
    schema = object_of(steps={"type": "array", "items": step, "minItems": 1, "maxItems": 6})
    said = words.without_frames(request)
    given = await model.fill(prompts.PLAN.format(cut_middle(said, 800)), schema)
    steps = list(dict.fromkeys(Step(s["kind"], s["task"], s["task"]) for s in given["steps"]))
    kinds = [step.kind for step in steps]
    if set(kinds) == {"question"}:
        return steps
    if said != request:  # A traceback tells of one bug, however the model cuts it up.
        return [Step("bug", request, steps[0].hints)]
    is_one_example = _EXAMPLE.search(request) and len(steps) > 1 and set(kinds) <= {"change", "bug"}
    may_be_asking = "question" in kinds or "?" in request or set(kinds).isdisjoint(EDITS)
    is_a_reply = kinds == ["comment"] and "?" in request
    is_doubtful = len(steps) > 1 or kinds[0] in ("create", "delete") or is_a_reply
    is_made_up = is_doubtful and any(_is_made_up(step, request) for step in steps)
    if is_made_up and may_be_asking and not words.values_in(request):
        return [Step("question", request, steps[0].hints)]  # A needless answer does no harm.
    if is_one_example or is_made_up or set(kinds) == {"keep"}:
        return [Step("change", request, steps[0].hints)]
    if "bug" not in kinds:  # The model likes to add steps such as opening and saving the file.
        asked = words.terms_of(request)
        steps = [s for s in steps if s.kind != "run" or _own_terms(s, steps) & asked] or steps
    return [step._replace(text=_own_words(step, steps, request)) for step in steps]


def _own_terms(step: Step, steps: list[Step]) -> set[str]:
    others = " ".join(other.text for other in steps if other != step)
    return {
        term
        for term in words.terms_of(step.text) - words.terms_of(others)
        if term[2:] or term.isdigit()
    }


def _is_made_up(step: Step, request: str) -> bool:
    """Say whether it has none of the user's values and names, and few of their words."""
    marks = (*words.values_in(step.text), *words.symbols_in(step.text))
    has_a_mark = any(words.has_value(request, mark) or f".{mark}" in request for mark in marks)
    terms = {term for term in words.terms_of(step.text) if len(term) > 3}
    return not has_a_mark and len(terms & words.terms_of(request)) < len(terms) / 2


def _own_words(step: Step, steps: list[Step], request: str) -> str:
    """Give the user's words for a step, where the model's have something that they lack.

    They are the stretch between other steps' words that has most of this step's, or else all such.
    """
    shared = words.terms_of(step.text) & words.terms_of(request)
    if step.kind == "run" or shared == words.terms_of(step.text):
        return step.text
    theirs = {term for other in steps if other != step for term in _own_terms(other, steps)}
    runs = groupby(request.split(), lambda word: theirs.isdisjoint(words.terms_of(word)))
    stretches = [" ".join(run) for is_ours, run in runs if is_ours] or [step.text]
    own = _own_terms(step, steps)
    best = max(stretches, key=lambda text: len(own & words.terms_of(text)))
    return best if 2 * len(shared & words.terms_of(best)) > len(shared) else " ".join(stretches)


async def was_to_change_a_file(turn: Turn, ctx: Context) -> bool:
    """Ask the model whether the user wanted a file that they named changed, or only to see code."""
    request = cut_middle(prompt_of(ctx).typed, 2_000)
    wishes = ["to have a file changed", "only to see code or get an answer"]
    with contextlib.suppress(LetscodeError):  # The reply that has come must not be lost over this.
        if not all(map(str.isalpha, words.paths_in(request))):
            question = prompts.task(request, "What does the user want?")
            return await GuidedModel(turn, ctx).choose(question, "wants", wishes) == wishes[0]
    return False
