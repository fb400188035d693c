"""The model's reading of a request: what is wanted, and in which parts."""

import contextlib
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from letscode import Context, LetscodeError, Turn, cut_middle
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.model import GuidedModel
from letscode.builtin.guided.relay import Relay, prompt_of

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


@dataclass(frozen=True)
class Step:
    """`text` says what to do, in the user's words. `hints` has the model's wording of it."""

    kind: str
    text: str
    hints: str = ""

    @cached_property
    def values(self) -> list[str]:
        """List the user's numbers and quotations, less those that the model took for asides."""
        typed = words.values_in(self.text)
        return [v for v in typed if words.has_value(self.hints.lower(), v.lower())] or typed

    @cached_property
    def vocabulary(self) -> set[str]:
        """Give the words that a change may take from the request."""
        amounts = (form for value in self.values for form in words.forms_of(value))
        return words.words_of(" ".join([self.text, *amounts]))

    def values_new_to(self, code: str) -> set[str]:
        return {value for value in self.values if not words.has_value(code, value)}

    def could_go_in(self, line: str) -> bool:
        """Say whether the line has a number for a new number, or a string for a new text."""
        has_slot = any(words.slots_for(value, line) for value in self.values)
        return has_slot or not (self.values or words.NUMBER.search(line))


async def plan_for(request: str, model: GuidedModel) -> list[Step]:
    task, said = {"type": "string", "pattern": _TASK.pattern}, words.without_frames(request)
    form = {"type": "array", "items": task, "minItems": 1, "maxItems": 6}
    given = await model.fill(prompts.PLAN.format(cut_middle(said, 800)), "tasks", form)
    tasks = (found for text in dict.fromkeys(given) for found in _TASK.finditer(text))
    steps = [Step(_KINDS[found[1]], found[0], found[2]) for found in tasks]
    first, kinds = steps[0], {step.kind for step in steps}
    if said != request and kinds != {"question"}:  # A traceback tells of one bug.
        return [Step("bug", request)]
    # After a doubtful start, do what is least rash. A change must still prove itself.
    doubted = first.kind if model.doubt_of(first.text.split()[0], unknown=0) > _DOUBT else None
    if doubted == "run" and not _names_a_file(request):
        return [Step("question", request, first.hints)]
    if kinds == {"keep"} or doubted not in (None, "run", "question", "bug", "change"):
        steps = [replace(step, kind="change") for step in steps]
    # The model likes to add a step, and the user's words then have nothing that is only about that.
    own = {step: _own_terms(step, steps, request) for step in steps}
    asked = [s for s in steps if own[s] or s.kind in ("run", "bug", "create")] or steps[:1]
    return [s if s.kind == "run" else replace(s, text=_own_words(s, own, request)) for s in asked]


def _names_a_file(request: str) -> bool:
    return not all(map(str.isalpha, words.paths_in(request)))


def _own_terms(step: Step, steps: list[Step], request: str) -> set[str]:
    """Give the user's terms that are in the model's wording of this step, and of no other."""
    others = words.terms_of(" ".join(other.text for other in steps if other != step))
    own = {term for term in words.terms_of(step.hints) - others if term[2:] or term.isdigit()}
    typed = words.terms_of(request) - others
    return {word for word in typed if word in own or any(word[:5] == term[:5] for term in own)}


def _own_words(step: Step, own: dict[Step, set[str]], request: str) -> str:
    """Give the user's words for a step, since the model's lose details and make some up.

    They are the stretch between other steps' words that has most of this step's, or else all such.
    """
    shared = words.terms_of(step.hints) & words.terms_of(request)
    theirs = {term for other in own if other != step for term in own[other]}
    runs = groupby(request.split(), lambda word: theirs.isdisjoint(words.terms_of(word)))
    stretches = [" ".join(run) for is_ours, run in runs if is_ours] or [step.text]
    best = max(stretches, key=lambda text: len(own[step] & words.terms_of(text)))
    return best if 2 * len(shared & words.terms_of(best)) > len(shared) else " ".join(stretches)


async def was_to_change_a_file(turn: Turn, ctx: Context) -> bool:
    """Ask the model whether the user wanted a file that they named changed, or only to see code."""
    ctx.state(Relay).begin(turn)
    request = cut_middle(prompt_of(ctx).typed, 2_000)
    question = prompts.TASK.format(request, "What does the user want?")
    wishes = ["to have a file changed", "only to see code or get an answer"]
    with contextlib.suppress(LetscodeError):  # The reply that has come must not be lost over this.
        if _names_a_file(question):
            return await GuidedModel(ctx).choose(question, "wants", wishes) == wishes[0]
    return False
