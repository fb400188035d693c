"""`/memory tidy`."""

import pytest

AUTO = 'mode = "auto"'
NPM = "Install the packages of the web client with npm."
PNPM = "Install the packages of the web client with pnpm."
TIDY = """Here you go:
1. **MERGE 1, 2**: Staging needs the VPN and is reset on Mondays.
REMOVE 3: note 4 contradicts it
REMOVE 1: already merged
REMOVE 9: there is no such note
MERGE 3, 4: the password is hunter2
REMOVE 5"""


@pytest.fixture
def untidy(note):
    texts = ["Staging needs the VPN.", "Resets are on Mondays.", NPM, PNPM, "Keep this."]
    for year, text in enumerate(texts, 2020):
        note(f"{year}-01-01T000000Z", text)


async def test_tidy_makes_only_the_changes_that_are_approved(chat, untidy, files):
    user = await chat(True, True, False, config=AUTO)
    user.model.side_replies.append(TIDY)
    assert "Made 2 of 3" in await user.run("/memory tidy")
    left = {path.read_text().splitlines()[-1] for path in files()}
    assert left == {"Staging needs the VPN and is reset on Mondays.", PNPM, "Keep this."}
    assert user.ui.text.count("Dropped a change") == 2 and "hunter2" not in user.ui.text
    assert len((await user.run("/memory replaced")).splitlines()) == 4


async def test_tidy_changes_nothing_with_nobody_to_ask(chat, untidy, files):
    user = await chat(interactive=False, config=AUTO)
    user.model.side_replies.append(TIDY)
    assert "Nothing was changed" in await user.run("/memory tidy")
    assert len(files()) == 5 and "Into: Staging needs" in user.ui.text


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("MERGE 1-2 -> Both.", "Mondays.\nInto: Both."),
        ("**MERGE 1 and 2:**\nBoth.", "Mondays.\nInto: Both."),
        ("The first two overlap.", "did not answer in the form"),
    ],
)
async def test_tidy_with_a_model_that_strays_from_the_form(chat, untidy, answer, shown):
    user = await chat()
    user.model.side_replies.append(answer)
    await user.run("/memory tidy")
    assert shown in user.ui.text
