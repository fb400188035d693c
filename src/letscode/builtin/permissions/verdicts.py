"""What a judge can say: nothing, which lets the call run, a refusal, or a question."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from letscode import Block
from letscode.builtin.permissions.rules import Rule

PLANNING = Block(
    "Plan mode: nothing may be changed.", advice="Answer with a plan for the user to approve."
)
YOLO_OR_A_RULE = "an --allow rule or --yolo"
ONLY_YOLO = "--yolo"


class Question(NamedTuple):
    """A question to the user. An answer of "always" stores `grants`, which `scope` describes.

    `secret` says that the file may hold credentials, and `harmless` that a yes would change
    nothing. `remedy` is what would permit the call with nobody to ask. `folder` is one outside the
    project that the user may add to it. `every_time` means that no "always" is offered or heeded.
    """

    text: str
    grants: tuple[str, ...]
    scope: str
    secret: bool = False
    harmless: bool = False
    remedy: str = YOLO_OR_A_RULE
    folder: Path | None = None
    every_time: bool = False


Verdict = Block | Question | None


def denied(rule: Rule) -> Block:
    return Block(f"Denied by the user's rule {rule}.", advice="Do not try to get around it.")


def matched(rule: Rule) -> str:
    """Say why an ask rule brings a question, worded to follow "which"."""
    return f"matches the ask rule {rule}"


def as_one(questions: Iterable[Question]) -> Question:
    """Join the questions, since a call gets one approval however many things it does."""
    distinct = list(dict.fromkeys(questions))
    first, *rest = distinct
    if not rest:
        return first
    same_scope = all(question.grants == first.grants for question in rest)
    return Question(
        text=" ".join(question.text for question in distinct),
        grants=tuple(dict.fromkeys(grant for question in distinct for grant in question.grants)),
        scope=first.scope if same_scope else "all of these",
        secret=any(question.secret for question in distinct),
        harmless=all(question.harmless for question in distinct),
        remedy=first.remedy,
        folder=next((question.folder for question in distinct if question.folder), None),
        every_time=any(question.every_time for question in distinct),
    )
