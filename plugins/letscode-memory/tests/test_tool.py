"""The model's `memory` tool."""

import pytest

from letscode import estimate_tokens
from letscode.testing import call

AUTO = 'mode = "auto"'


def save(text, **more):
    return call("memory", action="save", text=text, **more)


async def test_the_tool_is_small(chat):
    assert estimate_tokens((await chat()).agent.tools["memory"].spec) <= 250


async def test_every_action(chat, files):
    user = await chat(config=AUTO)
    await user.use(action="save", name="../Deploy Day", text="Deploys are on Monday", type="user")
    assert "Deploys are on Monday" in user.ui.notices[-1] and not user.ui.questions
    await user.use(action="save", name="Deploy Day", text="Friday now", description="When")
    assert [path.name for path in files()] == ["deploy-day.md"]
    assert "1 of 1 notes.\n- deploy-day (user," in await user.use(action="list")
    assert "Friday now" in await user.use(action="read", name="deploy-day")
    assert "Friday now" in await user.use(action="search", text="fridays")
    assert "No note matches" in await user.use(action="search", text="monday")
    await user.use(action="delete", name="deploy-day")
    assert not files()


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({"action": "save"}, "no text"),
        ({"action": "save", "text": "x", "evidence": ["nothing.py"]}, "is not a file"),
        ({"action": "save", "text": "x", "description": "password: hunter2"}, "secret lives"),
        ({"action": "save", "text": "staging database needs VPN"}, "vpn already says this"),
        ({"action": "delete"}, "No note is called"),
        ({"action": "search"}, "Give the words"),
    ],
)
async def test_refusals_come_before_any_question(chat, note, files, arguments, answer):
    note("vpn", "The staging database needs the VPN.")
    user = await chat()
    assert answer in await user.use(**arguments)
    assert len(files()) == 1 and not user.ui.questions
