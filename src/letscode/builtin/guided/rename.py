"""Gives a name in the code, a word in a text or a file a new name."""

import re
import shlex
from pathlib import PurePosixPath

from letscode import LetscodeError
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.places import defined_in
from letscode.builtin.guided.plan import Step

_BRIEF_WORDS = 6  # Only a wording so short holds little else than the two names.


async def rename(step: Step, job: Job) -> bool:
    """False if the request has no old and new name in it, and so is a change of another kind."""
    project = job.project
    paths = [path for path in words.paths_in(step.hints) if not path.isalpha() and path in job.text]
    if [await project.exists(path) for path in paths] == [True, False]:
        job.ran.append(await job.run(shlex.join(["mv", "--", *paths])))
        return True
    texts, typed = await project.searchable(), words.names_in(job.text)
    said, worded = (names_beside_files(text, job) for text in (step.text, step.hints))
    users = {name: _users(name, texts) for name in (*worded, *said) if name in typed}
    defined = [name for name in users if _owners(name, users[name])]
    used = [name for name in worded[:-1] if users.get(name)]
    olds = [n for n in defined if n in used or (words.symbols_in(n) and not used)] or defined + used
    news = [name for name in users if words.symbols_in(name) and not users[name]]
    is_brief = 0 < len(worded) <= _BRIEF_WORDS
    if not (olds and (news or is_brief)):
        return False
    old = await job.model.choose(prompts.task(job.text, "What is the old name?"), "old", olds)
    if old not in defined and any(_owners(name, users[old]) for name in defined):
        return False  # It is a name inside the function that the request names.
    after = worded[worded.index(old) + 1 :] if old in worded else []
    if not (news := news or [name for name in after if name in typed]):
        return False
    new = await job.model.choose(prompts.task(job.text, "What is the new name?"), "new", news)
    if _owners(new, users[old]):
        raise LetscodeError(f"The name {new} is already in use. Choose another.")
    is_a_module = any(PurePosixPath(name).stem == old for name in texts)
    changes: dict[str, tuple[str, str]] = {}
    for name, text in _meant(old, users[old], job).items():
        renamed = text
        for at in reversed(_offsets(old, name, text)):
            if not (is_a_module and _is_the_module(text, at, at + len(old))):
                renamed = renamed[:at] + new + renamed[at + len(old) :]
        changes |= {name: (text, renamed)} if renamed != text else {}
    await job.save(changes)
    return bool(changes)


def names_beside_files(text: str, job: Job) -> list[str]:
    return words.names_in(" ".join(word for word in text.split() if not job.project.named_in(word)))


def _users(word: str, texts: dict[str, str]) -> dict[str, str]:
    is_in = words.whole_word(word).search
    return {name: text for name, text in texts.items() if word in text and is_in(text)}


def _owners(word: str, texts: dict[str, str]) -> set[str]:
    lines = ((name, line) for name, text in texts.items() for line in text.split("\n"))
    return {name for name, line in lines if word in line and defined_in(line) == word}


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
