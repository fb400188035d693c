"""A Hugging Face repository of GGUF files: which ones a name means, and our copies of them."""

import re
from collections.abc import Iterable
from pathlib import Path

from letscode import Context, FileLock, UsageError
from letscode_local.downloads.consent import agree_to_download
from letscode_local.downloads.file import File

DEFAULT_QUANTISATION = "Q4_K_M"
_ENDING = re.compile(r"(?:-\d{5}-of-(\d{5}))?\.gguf$", re.IGNORECASE)


class Repository:
    def __init__(self, name: str, models: Path) -> None:
        self.name = name
        self.folder = models / name

    async def find(self, quantisation: str | None) -> list[File]:
        """Find the parts of one model. A model that is already here needs no network."""
        here = (
            File(str(path.relative_to(self.folder)), path.stat().st_size)
            for path in self.folder.rglob("*")
        )
        if files := _chosen(_models(here), quantisation):
            return files
        from letscode_local.downloads.hub import list_files

        models = _models(await list_files(self.name))
        if files := _chosen(models, quantisation):
            return files
        if not models:
            raise UsageError(
                f"{self.name} holds no GGUF model. Repositories that do often end in -GGUF."
            )
        raise UsageError(
            f"{self.name} has no {quantisation or DEFAULT_QUANTISATION}. After a colon, give the "
            f"end of one of these names: {', '.join(sorted(models))}."
        )

    async def fetch(self, files: list[File], ctx: Context) -> Path:
        """Download what is missing, and return the file to hand to llama.cpp."""
        waiting = f"Waiting for another letscode to download from {self.name}."
        if self._missing(files):
            with await FileLock(self.folder / "download.lock").wait(lambda: ctx.ui.notify(waiting)):
                if missing := self._missing(files):
                    await self._download(missing, ctx)
        return self.folder / files[0].name

    def _missing(self, files: list[File]) -> list[File]:
        return [file for file in files if not (self.folder / file.name).exists()]

    async def _download(self, files: list[File], ctx: Context) -> None:
        from letscode_local.downloads.hub import download, downloaded

        total = sum(file.size for file in files)
        left = total - sum(downloaded(self.folder / file.name) for file in files)
        what = f"{'the rest of ' if left < total else ''}{_ENDING.sub('', files[0].name)}"
        await agree_to_download(f"{what} from {self.name}", max(left, 0), self.folder, ctx)
        for file in files:
            await download(self.name, file, self.folder / file.name, ctx)


def _models(files: Iterable[File]) -> dict[str, list[File]]:
    """Group the parts of each whole model in order, by their name without its ending."""
    parts: dict[tuple[str, int], list[File]] = {}
    for file in sorted(files):
        ending = _ENDING.search(file.name)
        escapes = {"", ".."} & set(file.name.split("/"))
        if ending and not escapes and "mmproj" not in file.name.lower():  # A vision add-on.
            parts.setdefault((file.name[: ending.start()], int(ending[1] or 1)), []).append(file)
    return {name: found for (name, count), found in parts.items() if len(found) == count}


def _chosen(models: dict[str, list[File]], quantisation: str | None) -> list[File]:
    wanted = re.escape(_ENDING.sub("", quantisation or DEFAULT_QUANTISATION))
    fits = [name for name in models if re.search(rf"(?:^|[-._/]){wanted}$", name, re.IGNORECASE)]
    if not quantisation and len(models) == 1:
        fits = list(models)
    # Of "x-Q4_K_M" and "x-UD-Q4_K_M", the shorter is the one that was named.
    return models[min(fits, key=len)] if fits else []
