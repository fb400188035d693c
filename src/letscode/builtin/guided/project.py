"""The files that guided mode may pick by itself."""

import asyncio
import os
import re
from collections.abc import Iterable
from pathlib import Path

from letscode import Context, holds_secrets, project_files, readable_text
from letscode.builtin.guided.words import paths_in
from letscode.util.generated import in_generated_folder

MAX_SEARCHED_FILES = 5_000
MAX_FILE_BYTES = 500_000
_LISTED_NAMES = 40
_TEST = re.compile(r"(?:^|/)(?:tests?[/_.]|check[_.])|[._](?:test|spec)\.\w+$")
_GENERATED = re.compile(r"[.-]lock(?:\.\w+)?$|\.min\.")


def is_test(name: str) -> bool:
    return _TEST.search(name) is not None


class Project:
    """The files that may be shown unasked: git does not ignore them, and they hold no keys."""

    def __init__(self, ctx: Context, names: Iterable[str]) -> None:
        self._env = ctx.env
        self.names = sorted(names, key=lambda name: (name.count("/"), name))
        self.listing = f"Files: {', '.join(self.names[:_LISTED_NAMES])}"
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
        """Read any file. None for one that is missing, binary or too large."""
        try:
            path = self._env.resolve(name)
            info = await self._env.stat(path)
            if info is None or info.kind != "file" or info.size > MAX_FILE_BYTES:
                return None
            return readable_text(await self._env.read_bytes(path))
        except (OSError, ValueError, RuntimeError):
            return None

    async def texts(self, names: Iterable[str]) -> dict[str, str]:
        """Read those of `names` that may be shown unasked. A link is judged by its target too."""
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

    def named_in(self, text: str) -> list[str]:
        """List the files that it names by their path or its end. The shallowest of a name wins."""
        named = [name for name in self.names if " " in name and name in text]
        for word in paths_in(self.with_short_paths(text)):
            ending = [n for n in self.names if f"/{n}".lower().endswith(f"/{word}".lower())]
            named += [word] if word in ending else ending[:1]
        return list(dict.fromkeys(named))

    def others_in(self, text: str) -> list[str]:
        """List its other words that look like paths. They may be ignored, missing or no files."""
        words = paths_in(self.with_short_paths(text))
        return [word for word in words if not word.isalpha() and not self.named_in(word)]
