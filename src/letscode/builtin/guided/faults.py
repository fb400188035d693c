"""What can be told about a change before it is saved."""

import builtins
import difflib
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from letscode import can_check_syntax, syntax_note
from letscode.builtin.guided import words
from letscode.builtin.guided.places import Place, defined_in
from letscode.builtin.guided.plan import Step

_DOUBT_PER_TOKEN = 0.1  # The model is sure of lines that it merely leaves out.
_STUB = re.compile(r"(?m)^\s+(?:pass|\.\.\.|raise NotImplementedError.*)$")


def breaks_syntax(name: str, old: str, new: str) -> bool:
    before, after = old.encode(errors="replace") or None, new.encode(errors="replace")
    return can_check_syntax(Path(name)) and bool(syntax_note(Path(name), before, after))


class Change:
    """A new `text` for the file of a place. `old` has the lines that go, and `new` the others."""

    def __init__(self, place: Place, text: str, doubt: float, step: Step) -> None:
        self.place, self.source, self.text, self._kind = place, place.source, text, step.kind
        old, new = self.source.text.split("\n"), text.split("\n")
        hunks = _differences(old, new)
        self.old = "\n".join(line for a, b, _, _ in hunks for line in old[a:b])
        self.new = "\n".join(line for _, _, c, d in hunks for line in new[c:d])
        hunks = _differences(words.tokens_of(self.old), words.tokens_of(self.new))
        self._size = sum(max(b - a, d - c) for a, b, c, d in hunks)
        self._gained = words.words_of(self.new) - words.words_of(self.old)
        # New text can be worded in many ways, and a named definition is removed without a draft.
        subject = defined_in(self.old.strip() if step.kind == "delete" else self.new.strip())
        is_whole = not (self.old.strip() and self.new.strip())
        is_free = step.kind == "comment" or (is_whole and subject in words.names_in(step.text))
        is_free |= self._mend_spelling(step.text)
        self.doubt = 0 if is_free else doubt + self._size * _DOUBT_PER_TOKEN
        self.sureness = place.score - self.doubt

    def is_spelled_out(self, step: Step) -> bool:
        """Say whether the request itself gives all the new words, or one of those removed."""
        if self._kind == "delete":
            return not (self._gained or words.words_of(self.old).isdisjoint(step.vocabulary))
        return self._kind != "bug" and bool(self._gained) and self._gained <= step.vocabulary

    def _mend_spelling(self, request: str) -> bool:
        """If it mends the spelling of a word that the request names, mend it in the whole file."""
        had, has = (set(words.names_in(lines)) for lines in (self.old, self.new))
        if len(had - has) == len(has - had) == 1:
            [wrong], [right] = had - has, has - had
            is_close = wrong.isalpha() and difflib.get_close_matches(wrong, [right], cutoff=0.8)
            if is_close and wrong in words.names_in(request):
                self.text = words.whole_word(wrong).sub(right, self.source.text)
                return True
        return False

    def faults(self, step: Step, project: dict[str, str], calls: Iterable[str]) -> Iterator[str]:
        name, old = self.source.name, self.source.text
        if self.old == self.new or not (self._size or step.kind == "bug"):
            yield "it changed nothing"
        if breaks_syntax(name, old, self.text):
            yield "it broke the syntax"
        if name.endswith(".py") and (unknown := _undefined(self.text) - _undefined(old)):
            yield f"it left {min(unknown)} undefined"
        defined = {"", *map(defined_in, self.text.split("\n"))}
        for used in re.findall(r"\b(?:self|this)\.(\w+)\(", self.new):
            if used not in defined and not any(used in text for text in project.values()):
                yield f"it left {used} undefined"
        inputs = {value for call in calls for value in words.values_in(call) if len(value) > 1}
        code = self.source.text_of(self.place.code)
        if any(words.has_value(self.new, value) and value not in code for value in inputs):
            yield "it only made a special case of the example"
        gone = set(map(defined_in, self.old.split("\n"))) - defined
        for lost in gone & {self.place.function} if self.place.function else gone:
            if lost not in words.names_in(step.text) and step.kind != "delete":
                yield f"it dropped {lost}"
            if any(map(words.whole_word(lost).search, {**project, name: self.text}.values())):
                yield f"{lost} is still used"
        shared = {defined_in(line) for line in self.source.lines if line == line.lstrip()}
        had, has = (shared.intersection(words.names_in(lines)) for lines in (self.old, self.new))
        if self._kind == "bug" and has < had:
            yield f"it no longer used {min(had - has)}"
        if _STUB.search(self.new) and defined_in(self.new.strip()):
            yield "it only wrote a stub"
        yield from self._departures(step)

    def makes_up_a_number(self, step: Step) -> bool:
        """Say whether it has one that was not given. Only in a function can one be worked out."""
        is_worked_out = self._kind == "bug" and self.place.function
        made_up = [word for word in self._gained - step.vocabulary if word[0].isdigit()]
        return bool(made_up and self.old.strip() and not is_worked_out)

    def _departures(self, step: Step) -> Iterator[str]:
        if step.kind == "comment" and words.terms_of(step.text) <= words.terms_of(self.new):
            yield "it only repeated the request in a comment"
        had, has = (len(words.PLACEHOLDER.findall(lines)) for lines in (self.old, self.new))
        if has < had and self._kind == "change":
            yield "it dropped a placeholder"
        said = words.without_frames(step.text)
        lost = [text for text in words.quotes_in(self.old) if text not in self.new + said]
        if lost and said != step.text:  # A crash is no reason to print something else.
            yield f"it dropped the text {lost[0]!r}"
        values = step.values_new_to(self.old or self.place.line)
        lacking = {value for value in values if not words.is_written(value, self.new)}
        is_needed = lacking == values or any(map(words.NUMBER.fullmatch, lacking))
        if step.kind in ("change", "add") and lacking and is_needed:
            yield f"it lacked the value {min(lacking)}"


def _differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    hunks = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [hunk[1:] for hunk in hunks if hunk[0] != "equal"]


def _undefined(python: str) -> set[str]:
    """Give the global names that a module uses, but neither defines nor imports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            scopes = [module := symtable.symtable(python, "", "exec")]
    except (SyntaxError, ValueError, RecursionError):
        return set()
    for scope in scopes:
        scopes += scope.get_children()
    used = {s.get_name() for scope in scopes for s in scope.get_symbols() if s.is_global()}
    bound = (s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported())
    return set() if "import *" in python else used - {*bound, *dir(builtins), "__file__"}
