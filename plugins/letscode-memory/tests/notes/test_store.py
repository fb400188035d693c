"""The notes on disk."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode import split_header
from letscode_memory.notes.note import compose

SAMPLE = (Path(__file__).parents[1] / "fixtures/staging-vpn.md").read_text(encoding="utf-8")


async def test_remember_writes_one_private_file_and_an_index(chat, files, folder):
    user = await chat()
    said = await user.run("/remember feedback: Never push: ask first")
    [path] = files()
    assert str(path) in said and not user.model.requests
    assert re.fullmatch(
        r"projects/[\w-]+-[0-9a-f]{12}/\d{4}-\d\d-\d\dT\d{6}Z\.md", str(path.relative_to(folder))
    )
    header, body = split_header(path.read_text())
    assert (header["type"], header["session"]) == ("feedback", user.agent.session.id)
    assert body == "Never push: ask first\n"
    assert all(p.stat().st_mode & 0o077 == 0 for p in (folder, *folder.rglob("*")))
    assert "Never push" in (path.parent / "MEMORY.md").read_text()
    assert "Already noted" in await user.run("/remember feedback: Never push: ask first")


async def test_worktrees_and_subfolders_share_notes_and_others_do_not(chat, letscode_project):
    user = await chat()
    await user.run("/remember OURS")
    await user.run("/remember -g user: EVERYWHERE")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "commit", "-qm", "first", "--allow-empty"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", "../tree"], check=True)
    twin = f"../other/{letscode_project.name}"
    for place, shared in (("sub/deep", True), ("../tree/sub", True), (twin, False)):
        (letscode_project / place).mkdir(parents=True)
        sent = await (await chat(cwd=letscode_project / place)).say("hi")
        assert "EVERYWHERE" in sent and ("OURS" in sent) == shared


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
async def test_the_stored_format_loads_as_any_editor_saves_it(
    chat, note, encoding, letscode_project
):
    (letscode_project / "deploy.toml").write_text("x")
    note("file", SAMPLE.replace("\n", "\r\n").encode(encoding))
    user = await chat()
    assert (
        "- staging-vpn (reference, all projects, 2026-05-13, read for more): "
        "Staging: reachable only over the VPN\n"
    ) in await user.say("hi")
    assert "café VPN" in await user.run("/memory show staging-vpn")


async def test_a_damaged_file_is_named_and_stops_no_other(chat, note, folder):
    note("good", "First line\0\n\nlast line")
    note("odd", "---\nmodified: 99999-01-01\ntype: [\nevidence: {a: [b]}\n---\nSTILL-A-NOTE")
    note("binary", bytes(range(256)))
    note("huge", "x" * 300_000)
    note("leak", "password = hunter2!")
    (folder / "folder.md").mkdir()
    with contextlib.suppress(OSError):  # Not every file system takes such a name.
        note(os.fsdecode(b"caf\xe9"), "Latin-1")
    (folder / "link.md").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.md")
    user = await chat()
    sent = await user.say("hi")
    assert "First line\n\nlast line" in sent and "STILL-A-NOTE" in sent
    assert "hunter2" not in sent + (folder / "MEMORY.md").read_text()
    for name in ("binary", "huge", "leak", "folder", "link", "pipe"):
        assert f"{name}.md is not used" in user.ui.text
    assert "Forgot leak" in await user.run("/forget leak")


async def test_the_generated_index_is_no_note_and_never_destroys_one(chat, note, folder):
    note("MEMORY", "HAND-WRITTEN")
    note("a", "A fact")
    assert "HAND-WRITTEN" not in await (await chat()).say("hi")
    assert "A fact" in (folder / "MEMORY.md").read_text()
    assert [path.read_text() for path in folder.glob("*.bak")] == ["HAND-WRITTEN"]


async def test_an_edit_that_keeps_size_and_time_still_counts(chat, note):
    path = note("a", "use tabs")
    before = path.stat()
    user = await chat()
    await user.say("one")
    note("a", "use taps")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for reader in (user, await chat()):
        sent = await reader.say("two")
        assert "use taps" in sent and "use tabs" not in sent


async def test_caches_are_disposable(chat, crowd, note, letscode_home):
    note("2020-01-01T000000Z", "Invoices are rounded.")
    await (await chat()).say("invoice")
    [cache] = (letscode_home / ".letscode/cache").glob("memory*")
    for n, spoil in enumerate((Path.unlink, lambda path: path.write_bytes(b"junk" * 500))):
        running = await chat()
        await running.say("hi")
        spoil(cache)
        note("2020-01-01T000000Z", f"Invoices are rounded to {n}.")
        for user in (running, await chat()):
            assert f"are rounded to {n}" in await user.say("invoice")


async def test_the_generated_index_follows_edits_by_hand(chat, note, folder):
    path = note("a", "First")
    user = await chat()
    await user.say("one")
    note("a", "Second")
    await user.say("two")
    assert "Second" in (folder / "MEMORY.md").read_text()
    path.unlink()
    await (await chat()).say("three")
    assert "Second" not in (folder / "MEMORY.md").read_text()


async def test_a_forgotten_note_leaves_the_disk(chat, crowd, note, letscode_home):
    note("2020-01-01T000000Z", "The code name is zebrafish.")
    user = await chat(no_session=True)
    assert "zebrafish" in await user.say("which code name?")
    await user.run("/forget 2020-01-01T000000Z")
    stored = [path for path in (letscode_home / ".letscode").rglob("*") if path.is_file()]
    assert [path for path in stored if b"ebrafish" in path.read_bytes()] == []


def test_processes_that_write_at_once_lose_nothing(letscode_project, files):
    script = (
        "import sys, pathlib; from letscode_memory.notes.store import Store\n"
        "store = Store(pathlib.Path.cwd(), print)\n"
        "for n in range(8): store.add('project', 'same', f'fact {sys.argv[1]}-{n}')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, str(n)]) for n in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len({path.read_text() for path in files()}) == 24
    assert (files()[0].parent / "MEMORY.md").read_text().count("fact") == 24


@settings(max_examples=200)
@given(
    st.text(st.sampled_from("a: #-\"'[{|>\\é"), min_size=1).map(str.strip).filter(bool), st.text()
)
def test_what_is_written_is_read_back(value, body):
    header = {"description": value, "evidence": [value, value]}
    assert split_header(compose(header, body)) == (header, body.strip() + "\n")


async def test_a_forgotten_note_leaves_the_indexes_of_earlier_releases(chat, note, letscode_home):
    note("a", "A fact")
    former = [letscode_home / f".letscode/cache/memory-{number}.sqlite" for number in (1, 2)]
    for path in former:
        path.parent.mkdir(exist_ok=True)
        path.write_text("A fact")
    assert "Forgot a" in await (await chat()).run("/forget a")
    assert not any(path.exists() for path in former)
