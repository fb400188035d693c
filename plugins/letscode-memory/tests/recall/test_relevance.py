"""Which notes a prompt recalls."""

import pytest

OLD = "2020-01-01T000000Z"


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("Never call retryWithBackoff twice.", "fix retry_with_backoff"),
        ("HTTPClient is shared.", "which client?"),
        ("Die Datenbankmigration läuft nachts.", "Wann laufen Migrationen?"),
        ("Die Rechnung kommt per Post.", "Wo ist der Rechnungsexport?"),
        ("Тесты требуют базу.", "что с базой?"),
        ("La facturación es mensual.", "cambia la facturacion"),
        ("Deploys need two approvals.", "can I ship this?"),
    ],
)
async def test_a_note_is_found_by_other_forms_of_its_words(chat, note, filler, text, prompt):
    note(OLD, text)
    note("2021-01-01T000000Z", "Unrelated.")
    sent = await (await chat()).say(prompt)
    assert text in sent and "Unrelated" not in sent


async def test_notes_that_were_saved_together_come_together(chat, note, filler):
    note("2020-01-01T100000Z", "Invoices are rounded.")
    note("2020-01-01T100200Z", "Ingrid signs them off.")
    note("2020-01-01T150000Z", "Lunch is at noon.")
    sent = await (await chat()).say("invoice")
    assert "Ingrid" in sent and "Lunch" not in sent


async def test_small_talk_recalls_nothing_and_leaves_the_budget(chat, note, crowd):
    note(OLD, "Thanks to Go, builds are ahead of time.")
    user = await chat()
    sent = await user.say("Thanks, go ahead")
    assert "Service" not in sent and "Thanks to Go" not in sent
    assert "names no subject" in await user.run("/memory why")
    first = (await user.say("who deploys?")).count("Service")
    later = (await user.say("which team?")).count("Service") - first
    assert first > 100 and 0 < later < first / 2
