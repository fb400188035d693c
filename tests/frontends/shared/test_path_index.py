import asyncio
import subprocess

import pytest

from letscode.frontends.shared.path_index import PathIndex
from tests.support import put


async def indexed(folder):
    loaded = asyncio.Event()
    index = PathIndex(folder, loaded.set)
    index.refresh()
    await loaded.wait()
    return index


@pytest.mark.parametrize("repository", [True, False])
async def test_paths_follow_gitignore_and_put_the_nearest_first(tmp_path, repository):
    names = ["main.py", "İ.md", "src/app/Main.py", "src/domain.py", "src/x.py", "build/main.o"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("build/\n")
    if repository:
        subprocess.run(["git", "init", "-q", tmp_path], check=True)
    index = await indexed(tmp_path)

    assert index.search("main", 9) == ["main.py", "src/app/Main.py", "src/domain.py"]
    assert index.search("", 9) == ["main.py", "src/", "İ.md", ".gitignore"]
    assert index.search("src/", 9) == ["src/app/", "src/domain.py", "src/x.py"]
    assert index.search("app/", 9) == ["src/app/", "src/app/Main.py"]
    assert index.search("build", 9) == []
    assert index.search("./build/", 9) == ["./build/main.o"]
    assert index.search("/no/such\0folder/", 9) == []


async def test_listing_paths_runs_nothing_of_the_projects(tmp_path, monkeypatch):
    trap = tmp_path / "bin/git"
    for name in ("bin/git", "src/kept.log", "src/other.log", "src/private.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    trap.chmod(0o755)
    for words in (["init"], ["add", "src/kept.log"], ["config", "core.fsmonitor", trap]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / ".gitignore").write_text("*.log\n")
    (tmp_path / ".git/info/exclude").write_text("private.txt\n")
    monkeypatch.setenv("PATH", str(trap.parent), prepend=":")

    assert (await indexed(tmp_path / "src")).search("", 9) == ["kept.log"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("ratelim", ["src/rate-limit.ts", "web/RateLimitPanel.tsx"]),
        ("rate_limit", ["src/rate-limit.ts", "web/RateLimitPanel.tsx"]),
        ("rlp", ["web/RateLimitPanel.tsx"]),
        ("srcrate", ["src/rate-limit.ts"]),
        ("web/panel", ["web/RateLimitPanel.tsx"]),
        ("[id]pg", ["app/[id]/page.tsx"]),
        ("^]\\(", []),
    ],
)
async def test_a_few_letters_find_a_path(tmp_path, query, found):
    for name in ("src/rate-limit.ts", "web/RateLimitPanel.tsx", "app/[id]/page.tsx"):
        put(tmp_path / name)
    assert sorted((await indexed(tmp_path)).search(query, 9)) == found
