import pytest

from letscode import UI, choose_or_type, full_screen, offer_draft, pin_lines, terminal_lender
from letscode.testing import RecordingUI


def test_a_ui_needs_only_the_basic_methods():
    ui = RecordingUI()
    pin_lines(ui, "plan", ["a step"])
    assert (offer_draft(ui, "text"), terminal_lender(ui), full_screen(ui)) == (False, None, False)


@pytest.mark.parametrize(
    ("answers", "expected"), [(["other"], "other"), (["other_", "mine"], "mine"), ([], None)]
)
async def test_a_basic_ui_takes_own_words_in_a_second_question(answers, expected):
    options = {"this": "This one", "other": "The other one"}
    assert await choose_or_type(RecordingUI(*answers), "Which?", options) == expected


async def test_a_subclass_refuses_what_it_does_not_override():
    class Silent(UI):
        interactive = True

    class Agreeing(Silent):
        async def select(self, question, options, **_):
            return next(iter(options))

    ui = Silent()
    assert [await ui.confirm("?"), await ui.ask("?"), await ui.edit("")] == [False, None, None]
    assert await Agreeing().confirm("?") is True
