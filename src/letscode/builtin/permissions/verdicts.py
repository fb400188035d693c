"""What a judge can say: nothing, which lets the call run, a refusal, or a question."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from letscode import Block
from letscode.builtin.permissions.rules import Rule

PLANNING = Block("Plan mode: nothing may be changed. Answer with a plan for the user to approve.")


class Question(NamedTuple):
    """An answer of "always" stores `grants`, and covers what `scope` says.

    `harmless` says that a yes would change nothing. `folder` is one outside the project that the
    user may add to it.
    """

    text: str
    grants: tuple[str, ...]
    scope: str
    secret: bool = False
    harmless: bool = False
    remedy: str = "--yolo or a rule in [permissions] allow"
    folder: Path | None = None


Verdict = Block | Question | None


def denied(rule: Rule) -> Block:
    return Block(f"Denied by the user's rule {rule}. Do not try to get around it.")


def as_one(questions: Iterable[Question]) -> Question:
    """A call gets one approval, however many things it does."""
    first, *rest = all_ = list(dict.fromkeys(questions))
    if not rest:
        return first
    same_scope = all(question.grants == first.grants for question in rest)
    return Question(
        text=" ".join(question.text for question in all_),
        grants=tuple(dict.fromkeys(grant for question in all_ for grant in question.grants)),
        scope=first.scope if same_scope else "all of these",
        secret=any(question.secret for question in all_),
        harmless=all(question.harmless for question in all_),
        remedy=first.remedy,
        folder=next((question.folder for question in all_ if question.folder), None),
    )
