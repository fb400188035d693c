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

_WORD = re.compile(r"\b[^\W\d]\w*")
_STUB = re.compile(r"(?m)^\s+(?:pass|\.\.\.|raise NotImplementedError.*)$")


def breaks_syntax(name: str, old: str, new: str) -> bool:
    before, after = old.encode(errors="replace") or None, new.encode(errors="replace")
    return can_check_syntax(Path(name)) and bool(syntax_note(Path(name), before, after))


class Change:
    """A new `text` for the file of a place. `old` has the lines that go, and `new` the others."""

    def __init__(self, place: Place, text: str) -> None:
        self.place, self.source, self.text = place, place.source, text
        old, new = self.source.text.split("\n"), text.split("\n")
        hunks = _differences(old, new)
        self.old = "\n".join(line for a, b, _, _ in hunks for line in old[a:b])
        self.new = "\n".join(line for _, _, c, d in hunks for line in new[c:d])
        was, code = (words.blanked(lines, self.source.name) for lines in (self.old, self.new))
        hunks = _differences(words.tokens_of(was), words.tokens_of(code))
        self.tokens_changed = sum(max(b - a, d - c) for a, b, c, d in hunks)
        had, has = (set(_WORD.findall(lines)) for lines in (self.old, self.new))
        self.lost, self.gained = had - has, has - had
        bare = words.blanked(self.old, self.source.name, ("Comment", "String"))
        self.loses_a_name = not self.lost.isdisjoint(_WORD.findall(bare))

    def is_spelled_out(self, request: str) -> bool:
        """Say whether the request itself gives most of the new words, or the new definition."""
        gained = words.terms_of(self.new) - words.terms_of(self.old)
        added = [] if self.old.strip() else self.new.split("\n")
        is_named = not set(map(defined_in, added)).isdisjoint(words.names_in(request))
        return is_named or len(gained & words.terms_of(request)) > len(gained) / 2

    def throughout(self, request: str) -> "Change":
        """If it mends the spelling of a word that the request names, mend it in the whole file."""
        if len(self.lost) == len(self.gained) == 1:
            [wrong], [right] = self.lost, self.gained
            is_close = wrong.isalpha() and difflib.get_close_matches(wrong, [right], cutoff=0.8)
            if is_close and wrong in words.names_in(request):
                return Change(self.place, words.whole_word(wrong).sub(right, self.source.text))
        return self

    def faults(self, step: Step, project: dict[str, str], calls: Iterable[str]) -> Iterator[str]:
        name, old = self.source.name, self.source.text
        if self.old == self.new or (step.kind != "bug" and self.old.split() == self.new.split()):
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
        if any(words.has_value(self.new, v) and v not in self.place.text for v in inputs):
            yield "it only made a special case of the example"
        for lost in set(map(defined_in, self.old.split("\n"))) - defined:
            if lost not in words.names_in(step.text) and step.kind != "delete":
                yield f"it dropped {lost}"
            if any(map(words.whole_word(lost).search, {**project, name: self.text}.values())):
                yield f"{lost} is still used"
        shared = {defined_in(line) for line in self.source.lines if line == line.lstrip()}
        if step.kind == "bug" and (unused := self.lost & shared) and not self.gained & shared:
            yield f"it no longer used {min(unused)}"
        if _STUB.search(self.new) and defined_in(self.new.strip()):
            yield "it only wrote a stub"
        if step.kind in ("change", "add", "comment"):
            yield from self._departures(step)

    def _departures(self, step: Step) -> Iterator[str]:
        gone = words.terms_of(self.old)
        if gone and gone.isdisjoint(words.terms_of(f"{self.new} {step.text} {step.hints}")):
            yield "it replaced a line that the request does not mention"
        gained, asked = words.terms_of(self.new) - gone, words.values_in(step.text)
        if step.kind == "change" and not asked and not (gained and (self.tokens_changed or gone)):
            yield "it put no new code in"
        if gone and not asked and any(map(str.isdigit, gained - words.terms_of(step.text))):
            yield "it made up a number"
        if step.kind == "comment" and words.terms_of(step.text) <= words.terms_of(self.new):
            yield "it only repeated the request in a comment"
        for name in self.gained.intersection(map(defined_in, self.new.split("\n"))):
            is_asked_for = step.kind == "add" or words.terms_of(name) <= words.terms_of(step.text)
            if self.text.count(name) == 1 and not is_asked_for:
                yield f"it added {name}, which nothing uses"
        values = step.values_new_to(self.place.text)
        lacking = {v for v in values if not words.as_written(v, f"{self.old}\n{self.new}")}
        if lacking and (lacking == values or any(map(words.NUMBER.fullmatch, lacking))):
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
