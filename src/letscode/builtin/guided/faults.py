"""What can be told about a change before it is saved."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from letscode import can_check_syntax, syntax_note
from letscode.builtin.guided import words
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.probe import Probe, parsed

_DOUBT_PER_TOKEN = 0.1  # The model is sure of lines that it merely leaves out.
# How much doubt is borne at a place that nothing points to, and how much more for each sign.
_DOUBT, _FOR_A_NAMED_PLACE, _FOR_A_RUN = 1.4, 2, 6
_NAMED_SCORE = 5
_STUB = re.compile(r"(?m)^\s+(?:pass|\.\.\.|raise NotImplementedError.*)$")


def breaks_syntax(name: str, old: str, new: str) -> bool:
    before, after = old.encode(errors="replace") or None, new.encode(errors="replace")
    return can_check_syntax(Path(name)) and bool(syntax_note(Path(name), before, after))


class Change:
    """A new `text` for the file of a place, and the reasons that there may be to refuse it."""

    def __init__(self, step: Step, place: Place, text: str, doubt: float) -> None:
        self._step, self.place, self.source = step, place, place.source
        old, new = self.source.text.split("\n"), text.split("\n")
        hunks = words.differences(old, new)
        self._old = "\n".join(line for a, b, _, _ in hunks for line in old[a:b])
        self._new = "\n".join(line for _, _, c, d in hunks for line in new[c:d])
        self._gained = words.words_of(self._new) - words.words_of(self._old)
        hunks = words.differences(words.tokens_of(self._old), words.tokens_of(self._new))
        self._size = sum(max(b - a, d - c) for a, b, c, d in hunks)
        self._is_a_definition = defined_in(self._new.strip()) and not self._old
        is_given = step.kind != "bug" and bool(self._gained) and self._gained <= step.vocabulary
        is_code = place.function or (is_given and re.search("[=:]", self._old))
        respelled = "" if is_code or step.kind == "delete" else self._respelled()
        self.text = respelled or text
        is_sure = respelled or self._is_spelled_out(is_given)
        self._doubt = 0 if is_sure else doubt + self._size * _DOUBT_PER_TOKEN

    def _is_spelled_out(self, is_given: bool) -> bool:
        """Say whether the request gives the change, or new text that can be worded in many ways."""
        step = self._step
        if step.kind == "delete":
            return not (self._gained or words.words_of(self._old).isdisjoint(step.vocabulary))
        return bool(is_given or step.kind in ("comment", "function") or self._is_a_definition)

    def _respelled(self) -> str:
        """Give the file with a word mended throughout, if the change mends one that is named."""
        had, has = (set(words.names_in(lines)) for lines in (self._old, self._new))
        for wrong in filter(str.isalpha, (had - has) & set(words.names_in(self._step.text))):
            if len(had ^ has) == 2 and (right := get_close_matches(wrong, has - had, cutoff=0.8)):
                return words.whole_word(wrong).sub(right[0], self.source.text)
        return ""

    def breakages(self, project: dict[str, str]) -> Iterator[str]:
        name, old = self.source.name, self.source.text
        if self._old == self._new or not (self._size or self._step.kind == "bug"):
            yield "it changed nothing"
        if breaks_syntax(name, old, self.text):
            yield "it broke the syntax"
        if name.endswith(".py") and (unknown := _undefined(self.text) - _undefined(old)):
            yield f"it left {min(unknown)} undefined"
        defined = {"", *map(defined_in, self.text.split("\n"))}
        for used in re.findall(r"\b(?:self|this)\.(\w+)\(", self._new):
            if used not in defined and not any(used in text for text in project.values()):
                yield f"it left {used} undefined"
        for lost in set(map(defined_in, self._old.split("\n"))) - defined:
            if self._step.kind != "delete":
                yield f"it dropped {lost}"
            if any(map(words.whole_word(lost).search, {**project, name: self.text}.values())):
                yield f"{lost} is still used"
        if self._is_a_definition and _STUB.search(self._new):
            yield "it only wrote a stub"

    def departures(self, probe: Probe) -> Iterator[str]:
        """Give the signs that it is not what was asked for."""
        step, old, new = self._step, self._old, self._new
        if step.kind == "comment" and words.terms_of(step.text) <= words.terms_of(new):
            yield "it only repeated the request in a comment"
        values = step.values_new_to(old or self.place.line)
        lacking = {v for v in values if not any(words.has_value(new, x) for x in words.forms_of(v))}
        is_needed = lacking == values or any(map(words.NUMBER.fullmatch, lacking))
        if step.kind in ("change", "add") and lacking and is_needed:
            yield f"it lacked the value {min(lacking)}"
        inputs = {value for value in words.values_in(" ".join(probe.examples)) if len(value) > 1}
        if any(words.has_value(new, value) and value not in old for value in inputs):
            yield "it only made a special case of the example"
        if probe.is_a_test:
            return
        had, has = (len(words.PLACEHOLDER.findall(lines)) for lines in (old, new))
        if step.kind == "change" and has < had:
            yield "it dropped a placeholder"
        is_silenced = new.count("(") < old.count("(") and not self._gained
        if probe.failure and (is_silenced or any(text not in new for text in words.quotes_in(old))):
            yield "it dropped a call or a text, where it was only to mend a crash"
        made_up = [word for word in self._gained - step.vocabulary if word[0].isdigit()]
        if made_up and old and not (step.kind == "bug" and self.place.function):
            yield "it made up a number"
        borne = _DOUBT + _FOR_A_NAMED_PLACE * min(self.place.score / _NAMED_SCORE, 1)
        if self._doubt > borne + _FOR_A_RUN * bool(probe.failure or probe.examples):
            yield "the model was not sure enough of it, and there was no test to run"


def _undefined(python: str) -> set[str]:
    messages = Checker(module).messages if (module := parsed(python)) else []
    return {found.message_args[0] for found in messages if isinstance(found, UndefinedName)}
