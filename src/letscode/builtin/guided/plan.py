"""The model's reading of a request: what is wanted, and in which parts."""

import contextlib
import re
from itertools import groupby
from typing import NamedTuple

from letscode import Context, LetscodeError, Turn, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.model import GuidedModel, object_of, prompt_of

EDITS = ("change", "bug", "add", "function", "comment", "delete")
# The model must start each task in one of these ways. It does that far better than it labels one.
_KINDS = {
    "Tell me": "question",
    "Fix the bug that": "bug",
    "Change the name of": "rename",
    "Change": "change",
    **{f"Add {it}": "comment" for it in ("a comment", "a note", "a docstring", "a TODO", "TODO")},
    "Add a function": "function",
    "Add": "add",
    "Remove": "delete",
    "Rename": "rename",
    "Create the file": "create",
    "Run": "run",
    "Leave": "keep",
}
_DOUBT = 1.2
_TASK = re.compile(rf'^({"|".join(_KINDS)}) ([^"}}\[\]\n\\]+)$')


class Step(NamedTuple):
    """`text` says what to do, in the user's words. `hints` has the model's wording of it."""

    kind: str
    text: str
    hints: str = ""

    @property
    def values(self) -> list[str]:
        """List the user's numbers and quotations, less those that the model took for asides."""
        typed = words.values_in(self.text)
        return [v for v in typed if words.has_value(self.hints.lower(), v.lower())] or typed

    @property
    def vocabulary(self) -> set[str]:
        """Give the words that a change may take from the request."""
        amounts = (form for value in self.values for form in words.forms_of(value))
        return words.words_of(" ".join([self.text, *amounts]))

    def values_new_to(self, code: str) -> set[str]:
        return {value for value in self.values if not words.has_value(code, value)}

    def could_go_in(self, line: str) -> bool:
        """Say whether the line has a number for a new number, or a string for a new text."""
        forms = [words.NUMBER if words.NUMBER.fullmatch(v) else words.QUOTED for v in self.values]
        return any(form.search(line) for form in forms) if forms else not words.NUMBER.search(line)

    def function_new_to(self, texts: dict[str, str]) -> str:
        """Give a name that the step writes as a call, and that no file has."""
        names = words.CALL.findall(self.text) if self.kind != "comment" else []
        return next((name for name in names if not any(name in t for t in texts.values())), "")


async def plan_for(request: str, model: GuidedModel) -> list[Step]:
    task = {"type": "string", "pattern": _TASK.pattern}
    schema = object_of(tasks={"type": "array", "items": task, "minItems": 1, "maxItems": 6})
    said = words.without_frames(request)
    given = await model.fill(prompts.PLAN.format(cut_middle(said, 800)), schema)
    tasks = (found for text in dict.fromkeys(given["tasks"]) for found in _TASK.finditer(text))
    steps = [Step(_KINDS[found[1]], found[0], found[2]) for found in tasks]
    # After a doubtful start, do what is least rash. A change must still prove itself.
    if model.doubt_of(steps[0].text.split()[0], unknown=0) > _DOUBT:
        if steps[0].kind == "run" and not _names_a_file(request):
            return [Step("question", request, steps[0].hints)]
        if steps[0].kind not in ("run", "question", "change", "bug"):
            steps = [step._replace(kind="change") for step in steps]
    kinds = {step.kind for step in steps}
    if kinds == {"keep"}:  # It is to be kept at a value that it does not have.
        return [Step("change", request, steps[0].hints)]
    if said != request and kinds != {"question"}:  # A traceback tells of one bug.
        return [Step("bug", request)]
    if any(" " in quote for quote in words.quotes_in(request)):  # A text is no name.
        steps = [s._replace(kind="change") if s.kind == "rename" else s for s in steps]
    # The model likes to add a step, and the user's words then have nothing that is only about that.
    asked = [s for s in steps if _own_terms(s, steps) & words.terms_of(request)] or steps
    steps = [s for s in steps if s in asked or s.kind not in ("change", "add", "rename")]
    return [step._replace(text=_own_words(step, steps, request)) for step in steps]


def _names_a_file(request: str) -> bool:
    return not all(map(str.isalpha, words.paths_in(request)))


def _own_words(step: Step, steps: list[Step], request: str) -> str:
    """Give the user's words for a step, since the model's lose details and make some up.

    They are the stretch between other steps' words that has most of this step's, or else all such.
    """
    shared = words.terms_of(step.hints) & words.terms_of(request)
    if step.kind == "run":
        return step.text
    theirs = {term for other in steps if other != step for term in _own_terms(other, steps)}
    runs = groupby(request.split(), lambda word: theirs.isdisjoint(words.terms_of(word)))
    stretches = [" ".join(run) for is_ours, run in runs if is_ours] or [step.text]
    own = _own_terms(step, steps)
    best = max(stretches, key=lambda text: len(own & words.terms_of(text)))
    return best if 2 * len(shared & words.terms_of(best)) > len(shared) else " ".join(stretches)


def _own_terms(step: Step, steps: list[Step]) -> set[str]:
    others = " ".join(other.text for other in steps if other != step)
    terms = words.terms_of(step.hints) - words.terms_of(others)
    return {term for term in terms if term[2:] or term.isdigit()}


async def was_to_change_a_file(turn: Turn, ctx: Context) -> bool:
    """Ask the model whether the user wanted a file that they named changed, or only to see code."""
    request = cut_middle(prompt_of(ctx).typed, 2_000)
    wishes = ["to have a file changed", "only to see code or get an answer"]
    with contextlib.suppress(LetscodeError):  # The reply that has come must not be lost over this.
        if _names_a_file(request):
            question = prompts.task(request, "What does the user want?")
            return await GuidedModel(turn, ctx).choose(question, "wants", wishes) == wishes[0]
    return False
