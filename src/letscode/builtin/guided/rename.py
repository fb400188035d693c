"""Gives a name in the code, a word in a text or a file a new name."""

import re
import shlex
from collections.abc import Callable
from itertools import dropwhile
from pathlib import PurePosixPath

from letscode import LetscodeError
from letscode.builtin.guided import words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.places import defined_in, function_in
from letscode.builtin.guided.plan import Step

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
    is_a_module = any(PurePosixPath(name).stem == old for name in job.project.names)
    for name, text in _meant(old, users[old], job).items():
        renamed = text
        for at in reversed(_offsets(old, name, text)):
            if not (is_a_module and _is_the_module(text, at, at + len(old))):
                renamed = renamed[:at] + new + renamed[at + len(old) :]
        if renamed != text:
            await job.save(name, text, renamed)
    return not users[old].keys().isdisjoint(job.changed)


def _old_names(step: Step, worded: list[str], users: dict[str, dict[str, str]]) -> list[str]:
    if step.kind in ("change", "bug") and not (step.values or "(" in step.text):
        # The model often misses a rename. A function beside an unknown name can mean little else.
        return [name for name in users if _owners(name, users[name], function_in)]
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


def _owners(word: str, texts: dict[str, str], opens: Callable[[str], str] = defined_in) -> set[str]:
    lines = ((name, line) for name, text in texts.items() for line in text.split("\n"))
    return {name for name, line in lines if word in line and opens(line) == word}


def _meant(word: str, users: dict[str, str], job: Job) -> dict[str, str]:
    """Leave out the files whose word of that spelling is another than the named files'."""
    owners, named = _owners(word, users), users.keys() & job.project.named_in(job.text)
    strangers = (owners or users.keys()) - named if named & (owners or named) else set()
    # In a README, a name that is also a plain word is mostly that word.
    endings = {PurePosixPath(name).suffix for name in owners if not words.symbols_in(word)}
    strangers |= {name for name in users if endings and not name.endswith(tuple(endings))}
    return {name: text for name, text in users.items() if name not in strangers}


def _offsets(word: str, name: str, text: str) -> list[int]:
    """Find the word. In code, one that could be plain prose is left in strings and comments."""
    code = text if words.symbols_in(word) else words.blanked(text, name, ("Comment", "String"))
    exports = [found.span() for found in re.finditer(r"(?m)^__all__[^])]*", text)]
    uses = (use.start() for use in words.whole_word(word).finditer(text))
    return [at for at in uses if code[at] != " " or any(a < at < b for a, b in exports)]


def _is_the_module(text: str, start: int, end: int) -> bool:
    before = text[text.rfind("\n", 0, start) + 1 : start]
    is_a_path = before.endswith("/") or before.strip(" .") in ("from", "import")
    return is_a_path or text.startswith(".", end)
