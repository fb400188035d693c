"""Finding the files that a task is likely to be about."""

import asyncio
import functools
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from letscode import Context, holds_secrets, project_files, readable_text
from letscode.builtin.guided.task import Task, paths_in
from letscode.util.generated import in_generated_folder

MAX_SEARCHED_FILES = 5_000
MAX_FILE_BYTES = 500_000
MAX_MATCHES = 3
DEFINES = r"\b(?:def|class|function|func|fn|struct|interface|type|const|let|var)\s+"
_TEST = re.compile(
    r"(?:^|/)(?:tests?/|test_|check[_.])|[._](?:test|spec)\.\w+$|(?:^|/)tests?\.\w+$"
)
_IMPORTS = re.compile(r"\b(?:import|from|require|include|source|use)\b")
_GENERATED = re.compile(r"[.-]lock(?:\.\w+)?$|\.min\.")


def is_test(name: str) -> bool:
    return _TEST.search(name) is not None


class Project:
    """The files that may be shown unasked: git does not ignore them, and they hold no keys."""

    def __init__(self, ctx: Context, names: Iterable[str]) -> None:
        self._env = ctx.env
        self.names = sorted(names, key=lambda name: (name.count("/"), name))
        root = self._env.resolve(".")
        self._listed = {os.path.join(root, name) for name in self.names}

    @classmethod
    async def of(cls, ctx: Context) -> "Project":
        if ctx.agent.local:
            return cls(ctx, await asyncio.to_thread(project_files, ctx.cwd))
        command = "git -c core.quotePath=false ls-files -co --exclude-standard"
        listing = await ctx.env.run(command, timeout=20, max_chars=2_000_000)
        return cls(ctx, listing.output.split("\n")[:-1] if listing.exit_code == 0 else [])

    async def exists(self, name: str) -> bool:
        try:
            return await self._env.stat(self._env.resolve(name)) is not None
        except (OSError, ValueError, RuntimeError):
            return False  # Too long, or a NUL inside: it is just a word.

    async def text(self, name: str) -> str | None:
        """None for what is missing, binary or too large."""
        try:
            path = self._env.resolve(name)
            info = await self._env.stat(path)
            if info is None or info.kind != "file" or info.size > MAX_FILE_BYTES:
                return None
            return readable_text(await self._env.read_bytes(path))
        except (OSError, ValueError, RuntimeError):
            return None

    async def texts(self, names: Iterable[str]) -> dict[str, str]:
        """Those of `names` that may be shown unasked. A link is judged by its target too."""
        texts = {}
        for name in names:
            if (text := await self.text(name)) is not None:
                path = self._env.resolve(name)
                is_listed = str(path) in self._listed
                if is_listed and not await holds_secrets(self._env, Path(name), path):
                    texts[name] = text
        return texts

    async def searchable(self) -> dict[str, str]:
        own = [n for n in self.names if not (in_generated_folder(n) or _GENERATED.search(n))]
        return await self.texts(own[:MAX_SEARCHED_FILES])

    def with_short_paths(self, text: str) -> str:
        return text.replace(f"{self._env.cwd}/", "")

    async def full_paths_in(self, text: str) -> list[str]:
        """The files that it names from `/` or `~`. One in no real folder may be a web address."""
        found = []
        for word in paths_in(text):
            folder, _, last = word.rpartition("/")
            if word.startswith(("/", "~/")) and folder and Task(last).file_names:
                short = self.with_short_paths(word)
                if short != word or await self.exists(folder):
                    found.append(short)
        return found

    def named_in(self, text: str) -> list[str]:
        """The files that it names by their path or its end. Of several, the shallowest counts."""
        by_last_part: dict[str, list[str]] = {}
        for name in self.names:
            by_last_part.setdefault(name.rpartition("/")[2].lower(), []).append(name)
        named = [name for name in self.names if " " in name and name in text]
        for word in paths_in(self.with_short_paths(text)):
            alike = by_last_part.get(word.rpartition("/")[2].lower(), [])
            if re.search(r"[./A-Z]", word):  # "build" is a word, even beside a script of that name.
                ending = [name for name in alike if f"/{name}".lower().endswith(f"/{word}".lower())]
                named += [word] if word in alike else ending[:1]
        return list(dict.fromkeys(named))

    async def likely(self, task: Task, recent: Iterable[str]) -> list[str]:
        """The files to read first. `recent` are the last task's, which "it" may stand for."""
        if names := self.named_in(task.text):
            named = await self.texts(names)
            return [*named, *(await self.imported_by(named) if task.reports_failure else ())]
        texts = await self.searchable()
        scores = await asyncio.to_thread(_scores, task, texts)
        if task.file_names and task.may_create:  # For a new file, only what it will use is of help.
            return [name for name in _best(scores) if _defined(texts[name], task)]
        recent = [name for name in recent if name in texts]
        still_meant = [name for name in recent if name in scores]
        few = list(texts) if len(texts) <= MAX_MATCHES else []
        overview = [name for name in texts if name.lower().startswith("readme")]
        return still_meant or _best(scores) or recent or few or overview[:1]

    async def imported_by(self, texts: Mapping[str, str]) -> list[str]:
        words = imported_names("\n".join(texts.values()))
        kinds = {PurePosixPath(name).suffix for name in texts}
        paths = (PurePosixPath(name) for name in self.names if name not in texts)
        modules = [str(path) for path in paths if path.stem in words and path.suffix in kinds]
        return list(await self.texts(modules[:MAX_MATCHES]))


def imported_names(text: str) -> set[str]:
    """The words on its lines that bring in other files."""
    lines = (line for line in text.split("\n") if _IMPORTS.search(line))
    return set(re.findall(r"[\w-]+", " ".join(lines)))


def terms_of(text: str) -> set[str]:
    """Its names and the words inside them, as in max_size and maxSize, without their endings."""
    names = set(re.findall(r"\w+", text))
    inner = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", " ".join(names))
    return {stem(word) for word in names.union(inner)}


def wanted_terms(task: Task) -> set[str]:
    return {stem(word) for word in task.keywords}


@functools.lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ies|ed|es|s|e|y)$", "", word.lower())


def rarity(found: Iterable[set[str]]) -> dict[str, float]:
    """The weight of each term: the fewer places have it, the more it says."""
    counts = Counter(term for terms in found for term in terms)
    return {term: 1 / (1 + math.log(count)) for term, count in counts.items()}


def _scores(task: Task, texts: Mapping[str, str]) -> dict[str, float]:
    wanted = wanted_terms(task)
    in_name = {name: terms_of(name) & wanted for name in texts}
    in_text = {name: _terms_among(wanted, text) for name, text in texts.items()}
    weight = rarity(in_name[name] | in_text[name] for name in texts)
    scores = {}
    for name, text in texts.items():
        terms = [*in_text[name], *in_name[name], *in_name[name]]  # One in the name counts twice.
        score = sum(weight[term] for term in terms)
        if score:
            score += sum(weight.get(stem(word), 0) for word in _defined(text, task))
            aside = is_test(name) and not task.reports_failure
            scores[name] = score / 2 if aside else score
    return scores


def _terms_among(wanted: set[str], text: str) -> set[str]:
    """Taking words apart is slow, so it is done only around the letters of a term."""
    lower, found = text.lower(), set()
    for term in wanted:
        at = lower.find(term)
        while at >= 0 and term not in found:
            if term in terms_of(text[max(at - 20, 0) : at + len(term) + 20]):
                found.add(term)
            at = lower.find(term, at + 20)
    return found


def _defined(text: str, task: Task) -> set[str]:
    """The task's keywords that the text defines, spelt just as they were typed."""
    words = [word for word in task.words if word.lower() in task.keywords and word in text]
    return set(words).intersection(re.findall(rf"{DEFINES}(\w+)", text) if words else ())


def _best(scores: Mapping[str, float]) -> list[str]:
    ranked = sorted(scores, key=lambda name: -scores[name])[:MAX_MATCHES]
    return [name for name in ranked if scores[name] >= scores[ranked[0]] / 2]
