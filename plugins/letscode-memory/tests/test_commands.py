"""The slash commands."""

import re
from pathlib import Path

import pytest


def memories(user):
    return [message for message in user.model.requests[-1].messages if message.kind == "memory"]


@pytest.mark.parametrize(("columns", "lines"), [(80, 3), (200, 2)])
async def test_the_table_fits_the_terminal(chat, monkeypatch, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    user = await chat()
    await user.run("/remember " + "The staging database is reset every Monday. " * 3)
    table = (await user.run("/memory")).splitlines()
    assert len(table) == lines and "The staging database" in table[-1]
    assert max(map(len, table)) <= columns


async def test_remember_takes_mentioned_files_as_evidence(chat, letscode_project):
    (letscode_project / "db.py").write_text("one")
    user = await chat()
    await user.run("/remember The retry in @db.py is for the proxy; ask @ops.")
    (letscode_project / "db.py").write_text("two")
    assert "possibly stale: db.py changed" in await user.run("/memory")


async def test_a_stored_replaced_note_is_not_sent_until_it_is_restored(chat, note):
    path = note("old", "USE-NPM")
    path.rename(path.with_name("old.md.replaced"))
    user = await chat()
    assert "USE-NPM" not in await user.say("hi")
    await user.run("/memory restore old")
    assert path.read_text() == "USE-NPM"


async def test_numbers_mean_what_the_last_table_showed(chat, note, files):
    for year in (2021, 2022, 2023):
        note(f"{year}-01-01T000000Z", f"Fact of {year}")
    user = await chat()
    assert re.search(r"\n1 .* Fact of 2023\n2 .*\n3 .* Fact of 2021", await user.run("/memories"))
    await user.run("/memory delete 1")
    await user.run("/forget 2")
    assert "no note number 2" in await user.run("/forget 2")
    assert [path.read_text() for path in files()] == ["Fact of 2021"]


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("/remember -g user:", "Usage: /remember"),
        ("/remember " + "x" * 9_000, "8,000 characters"),
        ("/remember the password is hunter2", "where the secret lives"),
        ("/remember db pass: Tr0ub4dor", "where the secret lives"),
        ("/forget", "Say which note"),
        ("/forget ../AGENTS", "No note is called"),
        ("/memory show 0", "no note number 0"),
        ("/memory dance", "Usage: /memory"),
        ("/memory", "No notes yet"),
        ("/memory path", "memory/projects/"),
        ("/memory why", "no prompt yet"),
    ],
    ids=lambda value: value[:20],
)
async def test_commands_explain_themselves(chat, files, line, answer):
    assert answer in await (await chat()).run(line)
    assert not files()


async def test_editing_a_note_refuses_a_secret_without_losing_the_edit(chat, note):
    path = note("a", "old")
    user = await chat("token=abc123def456ghi789", True, "The token is in the vault")
    await user.run("/memory edit a")
    assert path.read_text() == "The token is in the vault"
    assert "where the secret lives" in user.ui.text


async def test_an_edit_does_not_take_the_hash_of_evidence_for_a_secret(chat, files):
    Path("password.py").write_text("ROUNDS = 12\n")
    user = await chat()
    await user.run("/remember hashing is tuned in @password.py")
    [file] = files()
    user.ui.answers.append(file.read_text().replace("tuned", "set"))
    assert "Saved a note" in await user.run("/memory edit 1")
    assert "is set in" in file.read_text()


async def test_the_instruction_files_can_still_be_edited(chat, letscode_project):
    await (await chat("Use tabs.")).run("/memory edit project")
    assert (letscode_project / "AGENTS.md").read_text() == "Use tabs.\n"


async def test_two_notes_of_one_name_are_told_apart_by_their_scope(chat, note):
    user = await chat()
    await user.run("/remember Use vim here")
    [ours] = Path.home().glob(".letscode/memory/projects/*/[!M]*.md")
    everywhere = note(ours.stem, "Use emacs elsewhere")
    assert "vim" in await user.run(f"/memory show project/{ours.stem}")
    await user.run(f"/memory delete global/{ours.stem}")
    assert ours.exists() and not everywhere.exists()
