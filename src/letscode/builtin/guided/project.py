"""The files that guided mode may pick by itself."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from letscode import Context, holds_secrets, project_files, readable_text
from letscode.builtin.guided import words
from letscode.util.generated import in_generated_folder

MAX_SEARCHED_FILES = 5_000
MAX_FILE_BYTES = 500_000
_LISTED_NAMES = 40
_LIST = "git -c core.quotePath=false ls-files -co --exclude-standard"
_GENERATED = re.compile(r"[.-]lock(?:\.\w+)?$|\.min\.")


def is_test(name: str) -> bool:
    return bool(re.search(r"(?:^|/)(?:tests?[/_.]|check[_.])|[._](?:test|spec)\.\w+$", name))


class Project:
    """`texts` has the files that may be shown unasked: git lists them, and they hold no keys."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._env, self.is_stale = ctx, ctx.env, True

    async def load(self) -> None:
        if not self.is_stale:  # Nothing that could change the files has been done since last time.
            return
        self.is_stale = False
        if self._ctx.agent.local:
            names = await asyncio.to_thread(project_files, self._ctx.cwd)
        else:
            listed = await self._env.run(_LIST, timeout=20, max_chars=2_000_000)
            names = listed.output.split("\n")[:-1] if listed.exit_code == 0 else []
        self.names = sorted(names, key=lambda name: (name.count("/"), name))
        self.listing = f"Files: {', '.join(self.names[:_LISTED_NAMES])}"
        self.texts: dict[str, str] = {}
        own = [n for n in self.names if not (in_generated_folder(n) or _GENERATED.search(n))]
        root = self._env.resolve(".")
        for name in own[:MAX_SEARCHED_FILES]:
            text = await self.text(name)
            is_no_link = text is not None and self._env.resolve(name) == root / name
            if is_no_link and not await holds_secrets(self._env, Path(name), root / name):
                self.texts[name] = text or ""

    async def exists(self, name: str) -> bool:
        with suppress(OSError, ValueError, RuntimeError):  # Too long, or a NUL inside: a mere word.
            return await self._env.stat(self._env.resolve(name)) is not None
        return False

    async def text(self, name: str) -> str | None:
        """Read any file. None for one that is missing, binary or too large."""
        with suppress(OSError, ValueError, RuntimeError):
            info = await self._env.stat(path := self._env.resolve(name))
            if info and info.kind == "file" and info.size <= MAX_FILE_BYTES:
                return readable_text(await self._env.read_bytes(path))
        return None

    def texts_named_in(self, text: str) -> dict[str, str]:
        return {name: self.texts[name] for name in self.named_in(text) if name in self.texts}

    def named_in(self, text: str) -> list[str]:
        """List the files that it names by their path or its end. The shallowest of a name wins."""
        named = [name for name in self.names if " " in name and name in text]
        for word in words.paths_in(text.replace(f"{self._env.cwd}/", "")):
            ending = [n for n in self.names if f"/{n}".lower().endswith(f"/{word}".lower())]
            named += [word] if word in ending else ending[:1]
        return list(dict.fromkeys(named))

    def paths_in(self, text: str) -> list[str]:
        """List the files that it names, and its other words that look like paths."""
        others = [w for w in words.paths_in(text) if not w.isalpha() and not self.named_in(w)]
        return self.named_in(text) + others
