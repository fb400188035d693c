"""Whose words a note that the model wrote is made of."""

import itertools
import re
from collections.abc import Iterator, Sequence

from letscode import LetscodeError, Message, ShellCommand, Text, ToolMessage, UserMessage
from letscode_memory.notes.draft import Draft
from letscode_memory.notes.note import ABOUT_THE_USER
from letscode_memory.state import KIND
from letscode_memory.text.likeness import Stems, is_negative, stems
from letscode_memory.text.word_lists import word_list
from letscode_memory.text.words import both_ends, stem, words

_FRAMING = frozenset(map(stem, word_list("framing")))
_SENTENCE_END = re.compile(r"(?<=[.!?;。])\s+|\n")
_COPIED_SHARE = 0.7
_WORDS_A_PASSAGE = 60


def attribute(draft: Draft, messages: Sequence[Message]) -> str:
    """Set who a draft is `by`, and return that in words for the user.

    It is the user's only if they typed all that it says. A rule whose words are those of a page, a
    file or an output is refused, since that is how such a text would pass for the user.
    """
    said = stems(f"{draft.description}\n{draft.text}") - _FRAMING
    typed = [both_ends(m.typed) for m in messages if isinstance(m, UserMessage)]
    if any(_says(text, said, is_negative(draft.text)) for text in typed):
        draft.by = "user"
        return "what you said."
    draft.by = "model"
    added = said.difference(*map(stems, typed))
    if not (added and any(_holds(text, said, added) for text in _outside_texts(messages))):
        return "the model, in its own words."
    if draft.type in ABOUT_THE_USER:
        raise LetscodeError(
            "Not saved: these words come from a file, a page or a command's output, and not from "
            "the user. If the user wants this rule, they can save it with /remember."
        )
    return "a file, a page or a command's output. You did not say this."


def _says(typed: str, said: Stems, negative: bool) -> bool:
    """Say whether one statement, or two in a row, hold all these words in the same sense."""
    sentences = [s for s in _SENTENCE_END.split(typed) if not s.rstrip().endswith("?")]
    pairs = map(" ".join, itertools.pairwise(sentences))
    holding = [s for s in sentences if said <= stems(s)] or [p for p in pairs if said <= stems(p)]
    return bool(said) and any(is_negative(text) == negative for text in holding)


def _outside_texts(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        if isinstance(message, ToolMessage) and KIND not in message.details:
            yield message.text
        elif isinstance(message, UserMessage):
            yield from (part.text for part in message.content[1:] if isinstance(part, Text))
        elif shell := ShellCommand.of(message):
            yield shell.output


def _holds(text: str, said: Stems, added: Stems) -> bool:
    """Say whether a passage has most of a note's words, and most of those that nobody typed."""
    lower = text.lower()
    if not any(word[:-1] in lower for word in added):  # A stem may differ in its last letter.
        return False
    found, step = list(map(stem, words(text))), _WORDS_A_PASSAGE + len(said)
    passages = (set(found[start : start + 2 * step]) for start in range(0, len(found), step))
    return any(
        all(len(wanted & passage) >= _COPIED_SHARE * len(wanted) for wanted in (said, added))
        for passage in passages
    )
