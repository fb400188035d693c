"""Gives a name in the code, a word in a text or a file a new name."""

import re
import shlex
from itertools import dropwhile
from pathlib import PurePosixPath

from letscode import LetscodeError
from letscode.builtin.guided import words
from letscode.builtin.guided.faults import breaks_syntax
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.places import defined_in, function_in
from letscode.builtin.guided.plan import Step

_IMPORT = re.compile(r"(?m)^.*\b(?:import|require)\b.*")
_BRIEF_WORDS = 6  # Only a wording so short holds little else than the two names.


async def rename(step: Step, job: Job) -> bool:
    """False if the request has no old and new name in it, and so is a change of another kind."""
    paths = [path for path in job.project.paths_in(step.hints) if path in job.text]
    if step.kind == "rename" and [await job.project.exists(p) for p in paths] == [True, False]:
        job.ran.append(await job.run(shlex.join(["mv", "--", *paths])))
        return True
    users = {name: _users(name, job) for name in names_beside_files(step.text[:1_000], job)}
    worded = [name for name in names_beside_files(step.hints, job) if name in users]
    news = [name for name in users if words.symbols_in(name) and not users[name]]
    is_brief = step.kind == "rename" and len(step.hints.split()) <= _BRIEF_WORDS
    if not ((news or is_brief) and (olds := _old_names(step, worded, users))):
        return False
    old = await job.choose("What is the old name?", "old", olds)
    news = news or [*dropwhile(old.__ne__, worded)][1:]
    if not news or (any(_owners(n, users[old]) for n in users) and not _owners(old, users[old])):
        return False  # It is a name inside the function that the request names.
    new = await job.choose("What is the new name?", "new", news)
    if _owners(new, users[old]):
        raise LetscodeError(f"The name {new} is already in use. Choose another.")
    for name, text in _meant(old, users[old], job).items():
        renamed = text
        for at in reversed(_offsets(old, name, job)):
            renamed = renamed[:at] + new + renamed[at + len(old) :]
        if breaks_syntax(name, text, renamed):
            raise LetscodeError(f"The name {new} would break the syntax of {name}. Choose another.")
        if renamed != text:
            await job.save(name, text, renamed)
            job.checks.append("The rename is not tested.")
    return not users[old].keys().isdisjoint(job.changed)


def _old_names(step: Step, worded: list[str], users: dict[str, dict[str, str]]) -> list[str]:
    # The model likes to word the rename of a function as a change of one name to another.
    if step.kind == "change" and words.symbols_in("".join(words.names_in(step.hints)[2:3])):
        return [n for n in worded[:1] if any(map(function_in, _owners(n, users[n]).values()))]
    if step.kind != "rename" or any(" " in value for value in step.values):
        return []
    defined = [name for name in users if _owners(name, users[name])]
    used = [name for name in worded[:-1] if users[name]]
    return [name for name in used if name in defined] or defined + used


def names_beside_files(text: str, job: Job) -> list[str]:
    return words.names_in(" ".join(word for word in text.split() if not job.project.named_in(word)))


def _users(word: str, job: Job) -> dict[str, str]:
    is_in = words.whole_word(word).search
    return {name: text for name, text in job.project.texts.items() if word in text and is_in(text)}


def _owners(word: str, texts: dict[str, str]) -> dict[str, str]:
    """Give the files that define the word, each with the line that does."""
    lines = ((name, line) for name, text in texts.items() for line in text.split("\n"))
    return {name: line for name, line in lines if word in line and defined_in(line) == word}


def _meant(word: str, users: dict[str, str], job: Job) -> dict[str, str]:
    """Leave out the files whose word of that spelling is another than the named files'."""
    owners, named = {*_owners(word, users)}, users.keys() & job.project.named_in(job.text)
    strangers = (owners or users.keys()) - named if named & (owners or named) else set()
    # In a README, a name that is also a plain word is mostly that word.
    endings = {PurePosixPath(name).suffix for name in owners if not words.symbols_in(word)}
    strangers |= {name for name in users if endings and not name.endswith(tuple(endings))}
    return {name: text for name, text in users.items() if name not in strangers}


def _offsets(word: str, name: str, job: Job) -> list[int]:
    """Find the word. In code, one that could be plain prose is left in strings and comments."""
    text, whole = job.project.texts[name], words.whole_word(word)
    code = text if words.symbols_in(word) else words.blanked(text, name, ("Comment", "String"))
    exports = [found.span() for found in re.finditer(r"(?m)^__all__[^])]*", text)]
    uses = (use.start() for use in whole.finditer(text) if not _is_a_namesake(use, job))
    return [at for at in uses if code[at] != " " or any(a < at < b for a, b in exports)]


def _is_a_namesake(use: re.Match[str], job: Job) -> bool:
    """Say whether it is a module of that name, or an object's method beside a top-level name."""
    text, word = use.string, use[0]
    before = text[text.rfind("\n", 0, use.start()) + 1 : use.start()]
    is_a_path = before.endswith("/") or before.strip(" .") in ("from", "import")
    if is_a_path or text.startswith(".", use.end()):
        return any(PurePosixPath(name).stem == word for name in job.project.names)
    modules = {"exports", *words.names_in(" ".join(_IMPORT.findall(text)))}
    is_a_member = before.endswith(".") and re.split(r"\W", before)[-2] not in modules
    heads = _owners(word, job.project.texts).values() if is_a_member else ()
    return any(head == head.lstrip() and not head.startswith("func (") for head in heads)
