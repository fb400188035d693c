"""The settings under `[memory]`."""

import pytest

OLD = "2020-01-01T000000Z"
INVOICES = "Invoice exports must be rounded with the banker's rule."


async def test_a_config_with_the_limits_of_1_0_still_opens(chat, note, filler):
    note(OLD, INVOICES)
    user = await chat(config='mode = "auto"\ninject_limit = 5\nrelevance_top_n = 0')
    assert INVOICES in await user.say("invoice")
    assert "Saved as" in await user.use(action="save", text="Lunch is at noon.")
    assert user.ui.text.count("Ignoring inject_limit = 5") == 1
    assert user.ui.text.count("Ignoring relevance_top_n = 0") == 1


async def test_a_bad_key_is_named_and_does_not_undo_the_others(chat, note):
    note("a", "A fact")
    user = await chat(config='mode = "off"\nsemantic = -1\nrelevence = true')
    assert "A fact" not in await user.say("hi")
    assert "semantic = -1" in user.ui.text and "relevence" in user.ui.text


@pytest.mark.parametrize(
    "how", [{"no_memory": True}, {"config": 'mode = "off"'}, {"config": 'mode = "off"\nbroken ='}]
)
async def test_off_loads_nothing_even_in_a_continued_session(chat, note, how):
    note("a", "A fact")
    first = await chat()
    await first.say("one")
    await first.agent.close()
    user = await chat(continue_session=True, **how)
    assert "A fact" not in await user.say("two")
    assert "memory" not in [tool.name for tool in user.model.requests[0].tools]
    assert "Memory is off" in await user.run("/remember more")
