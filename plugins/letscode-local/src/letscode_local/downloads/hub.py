"""Requests to Hugging Face.

They use huggingface_hub's client, token and addresses. Its own download function is not used,
because that discards a partial file and cannot be cancelled.
"""

import asyncio
import hashlib
import os
import time
from pathlib import Path

from huggingface_hub import (
    constants,
    errors,
    get_async_session,
    get_token,
    hf_hub_url,
    hf_raise_for_status,
)
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

from letscode import Context, LetscodeError, UsageError, one_line
from letscode_local.downloads.file import File
from letscode_local.figures import bar, size_text

SILENCE_SECONDS = 60
MAX_LISTING_PAGES = 100
_REPORT_SECONDS = 30


async def list_files(repository: str) -> list[File]:
    url = f"{_endpoint()}/api/models/{repository}/tree/main?recursive=true"
    files: list[File] = []
    try:
        async with get_async_session() as client:
            for _ in range(MAX_LISTING_PAGES):
                page = await client.get(url, headers=_credentials(), timeout=SILENCE_SECONDS)
                hf_raise_for_status(page)
                files += [
                    File(entry["path"], int(entry["size"]), (entry.get("lfs") or {}).get("oid"))
                    for entry in page.json()
                    if entry["type"] == "file"
                ]
                if not (url := page.links.get("next", {}).get("url", "")):
                    break
    except errors.RepositoryNotFoundError:
        raise _no_access(repository) from None
    except (httpx.HTTPError, OSError, ValueError, KeyError, TypeError) as error:
        raise LetscodeError(
            f"Could not list {repository} at {_endpoint()}: {_cause(error)}\n"
            "Check the name and the network, or give -m a GGUF file."
        ) from None
    return files


def downloaded(path: Path) -> int:
    """Count the bytes of `path` that an earlier attempt left."""
    return _partial(path).stat().st_size if _partial(path).exists() else 0


async def download(repository: str, file: File, path: Path, ctx: Context) -> None:
    """Continue the download for as long as each attempt gets further, then check the result."""
    path.parent.mkdir(parents=True, exist_ok=True)
    url = hf_hub_url(repository, file.name, endpoint=_endpoint())
    progress = _Progress(file, ctx)
    try:
        while (before := downloaded(path)) < file.size:
            cause = "the server sent too little"
            try:
                await _receive(url, path, progress)
            except errors.RepositoryNotFoundError:
                raise _no_access(repository) from None
            except (httpx.HTTPError, OSError) as error:
                cause = _cause(error)
            if downloaded(path) <= before:
                raise LetscodeError(
                    f"The download of {file.name} stopped at {size_text(before)} of "
                    f"{size_text(file.size)}: {cause}\nTry again to continue from there."
                )
        ctx.agent.labels["download"] = f"checking {file.name}"
        if downloaded(path) != file.size or not await _intact(_partial(path), file.sha256):
            _partial(path).unlink(missing_ok=True)
            raise LetscodeError(f"{file.name} arrived damaged and was deleted. Try again.")
        _partial(path).replace(path)
    finally:
        ctx.agent.labels.pop("download", None)


async def _receive(url: str, path: Path, progress: "_Progress") -> None:
    headers = _credentials() | {"Accept-Encoding": "identity"}
    if start := downloaded(path):
        headers["Range"] = f"bytes={start}-"
    async with (
        get_async_session() as client,
        client.stream("GET", url, headers=headers, timeout=SILENCE_SECONDS) as response,
    ):
        hf_raise_for_status(response)
        with _partial(path).open("ab" if response.status_code == 206 else "wb") as out:
            async for chunk in response.aiter_bytes():
                out.write(chunk)
                if out.tell() > progress.file.size:
                    break
                progress.show(out.tell())


async def _intact(path: Path, sha256: str | None) -> bool:
    if sha256 is None:
        return True
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := await asyncio.to_thread(file.read, 8 << 20):
            digest.update(block)
    return digest.hexdigest() == sha256


class _Progress:
    """A live bar among the agent's labels, and a line now and then for frontends without them."""

    def __init__(self, file: File, ctx: Context) -> None:
        self.file, self._ctx = file, ctx
        self._tenth, self._reported = 0, time.monotonic()

    def show(self, done: int) -> None:
        total, now = self.file.size, time.monotonic()
        line = f"{bar(done, total)} of {size_text(total)}"
        self._ctx.agent.labels["download"] = line
        if 10 * done // total > self._tenth or now - self._reported > _REPORT_SECONDS:
            self._tenth, self._reported = 10 * done // total, now
            self._ctx.ui.notify(line)


def _endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or constants.ENDPOINT


def _credentials() -> dict[str, str]:
    # `build_hf_headers` would also make a blocking request of its own, for telemetry.
    token = get_token()
    return {"Authorization": f"Bearer {token}"} if token else {}


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def _cause(error: Exception) -> str:
    return one_line(str(error), 200) or type(error).__name__


def _no_access(repository: str) -> UsageError:
    return UsageError(
        f"{repository} is not on Hugging Face, or is private or gated. Check the name, "
        "or accept its terms there and set HF_TOKEN."
    )
