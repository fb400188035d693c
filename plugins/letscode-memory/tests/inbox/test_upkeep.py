"""Notes that are proposed for retirement."""

import pytest

from letscode import to_json

OLD = "2020-01-01T000000Z"


@pytest.mark.parametrize(
    ("old", "new", "superseded"),
    [
        ("Install packages with npm.", "Install packages with pnpm.", True),
        ("Metrics are in Graphite.", "We moved the metrics from Graphite to Mimir.", True),
        ("Releases go out on Tuesday.", "Releases go out on Tuesday at noon.", True),
        ("The billing tests need Postgres.", "The search tests need Postgres.", False),
        ("Graphite's password is in the vault.", "We moved from Graphite to Mimir.", False),
        ("Releases go out on Tuesday, after QA has signed.", "Releases go out on Tuesday.", False),
    ],
)
async def test_a_superseded_note_is_proposed(chat, note, files, old, new, superseded):
    note(OLD, old)
    note("2021-01-01T000000Z", new)
    user = await chat("y")
    await user.say("hello")
    assert ("1 proposal waiting" in user.ui.text) == superseded
    await user.run("/memory review")
    assert len(files()) == 2 - superseded
    assert (old in await user.run("/memory replaced")) == superseded


@pytest.mark.parametrize("answer", ["n", "edit"])
async def test_a_retirement_lapses_after_a_no_or_an_edit(chat, note, files, answer):
    path = note(OLD, "Install packages with npm.")
    note("2021-01-01T000000Z", "Install packages with pnpm.")
    user = await chat("n")
    assert "Retire the note" in await user.proposals()
    await user.run("/memory review") if answer == "n" else path.write_text("Node is version 22.")
    assert not await user.proposals() and len(files()) == 2


async def test_only_old_notes_that_were_never_recalled_are_proposed(chat, note, crowd, folder):
    note(OLD, "Invoices are rounded half to even.")
    note("2020-06-01T000000Z", "The fax number is on the wall.")
    note("2019-01-01T000000Z", "---\ntype: user\n---\nIs new to Go.")
    (folder / "inbox").mkdir()
    (folder / "inbox/use.json").write_bytes(to_json({"conversations": 29}))
    user = await chat()
    assert not await user.proposals()
    await user.say("how are invoices rounded?")
    waiting = await user.proposals()
    assert "fax number" in waiting and waiting.count("Retire the note") <= 3
    assert "Invoices" not in waiting and "new to Go" not in waiting


async def test_a_retirement_lapses_with_the_newer_note(chat, note):
    note(OLD, "Install packages with npm.")
    note("2021-01-01T000000Z", "Install packages with pnpm.")
    user = await chat()
    assert "Newer: Install packages with pnpm." in await user.proposals()
    await user.run("/forget 2021-01-01T000000Z")
    assert not await user.proposals()
