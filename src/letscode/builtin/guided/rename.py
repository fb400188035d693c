"""Gives a name in the code, a word in a text or a file a new name."""

import shlex
from pathlib import PurePosixPath

from letscode import LetscodeError
from letscode.builtin.guided import prompts, words
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.places import defined_in
from letscode.builtin.guided.plan import Step


async def rename(step: Step, job: Job) -> bool:
    """False if the request has no old and new name in it, and so is a change of another kind."""
    project, said = job.project, step.hints if len(step.hints.split()) > 2 else step.text
    paths = [path for path in words.paths_in(said) if not path.isalpha() and path in job.text]
    if [await project.exists(path) for path in paths] == [True, False]:
        job.ran.append(await job.run(shlex.join(["mv", "--", *paths])))
        return True
    texts, typed = await project.searchable(), words.names_in(job.text)
    said = " ".join(word for word in said.split() if not project.named_in(word))
    names = [name for name in dict.fromkeys(words.names_in(said)) if name in typed]
    users = {n: {f: t for f, t in texts.items() if words.whole_word(n).search(t)} for n in names}
    olds = [name for name in names[:-1] if users[name]]
    if not (olds := [name for name in olds if _owners(name, users[name])] or olds):
        return False
    old = await job.model.choose(prompts.task(job.text, "What is the old name?"), "old", olds)
    if not _owners(old, users[old]) and any(_owners(name, users[old]) for name in typed):
        return False  # It is a name inside the function that the request names.
    news = names[names.index(old) + 1 :]
    news = [name for name in news if words.symbols_in(name)] or news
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


def _owners(word: str, texts: dict[str, str]) -> set[str]:
    return {name for name, text in texts.items() if word in map(defined_in, text.split("\n"))}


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
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String

    found = [use.start() for use in words.whole_word(word).finditer(text)]
    lexer = None if words.symbols_in(word) else find_lexer_class_for_filename(name)
    for at, kind, token in lexer().get_tokens_unprocessed(text) if lexer else ():
        if word in token and not {String, Comment}.isdisjoint(kind.split()):
            is_exported = text[text.rfind("\n", 0, at) + 1 :].startswith("__all__")
            found = [use for use in found if is_exported or not at <= use < at + len(token)]
    return found


def _is_the_module(text: str, start: int, end: int) -> bool:
    before = text[text.rfind("\n", 0, start) + 1 : start]
    is_a_path = before.endswith("/") or before.strip(" .") in ("from", "import")
    return is_a_path or text.startswith(".", end)
