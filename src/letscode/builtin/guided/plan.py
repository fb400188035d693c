"""The model's reading of a request: what is wanted, and in which parts."""

import contextlib
from typing import NamedTuple

from letscode import Context, LetscodeError, Turn, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.model import GuidedModel, object_of, prompt_of, text_among

EDITS = ("change", "bug", "add", "delete")
KINDS = (*EDITS, "create", "rename", "run", "question")


class Step(NamedTuple):
    """`text` says what to do. `hints`, such as the model's wording of it, help only to search."""

    kind: str
    text: str
    hints: str = ""

    def values_new_to(self, code: str) -> set[str]:
        return {value for value in words.values_in(self.text) if not words.has_value(code, value)}


async def plan_for(request: str, model: GuidedModel) -> list[Step]:
    step = object_of(kind=text_among(KINDS), task=text_among())
    schema = object_of(steps={"type": "array", "items": step, "minItems": 1, "maxItems": 6})
    given = await model.fill(prompts.plan(cut_middle(request, 800)), schema)
    steps = list(dict.fromkeys(Step(s["kind"], s["task"], s["task"]) for s in given["steps"]))
    return [step._replace(text=_own_words(step, steps, request)) for step in steps]


def _own_words(step: Step, steps: list[Step], request: str) -> str:
    """Give the user's words for a step, where the model's have something that they lack."""
    if step.kind == "run" or words.terms_of(step.text) <= words.terms_of(request):
        return step.text
    own = words.terms_of(step.text)
    others = words.terms_of(" ".join(other.text for other in steps if other != step))
    said = [(word, words.terms_of(word)) for word in request.split()]
    if not (ours := [at for at, (_, terms) in enumerate(said) if terms and terms <= own - others]):
        return step.text
    theirs = [at for at, (_, terms) in enumerate(said) if terms and terms <= others - own]
    start = max((at + 1 for at in theirs if at < ours[0]), default=0)
    end = min((at for at in theirs if at > ours[-1]), default=len(said))
    return " ".join(word for word, _ in said[start:end])


async def was_to_change_a_file(turn: Turn, ctx: Context) -> bool:
    """Ask the model whether the user wanted a file that they named changed, or only to see code."""
    request = cut_middle(prompt_of(ctx).typed, 2_000)
    wishes = ["to have a file changed", "only to see code or get an answer"]
    with contextlib.suppress(LetscodeError):  # The reply that has come must not be lost over this.
        if not all(map(str.isalpha, words.paths_in(request))):
            question = prompts.task(request, "What does the user want?")
            return await GuidedModel(turn, ctx).choose(question, "wants", wishes) == wishes[0]
    return False
