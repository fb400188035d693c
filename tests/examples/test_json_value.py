import json

import pytest

from letscode.testing import ScriptedModel, call
from tests.support import ROOT, put

LOCK = {"name": "café", "packages": {f"p{n}": {"needs": [n, "x" * 99]} for n in range(99)}}


@pytest.fixture
def look_up(make_agent):
    async def run(arguments, **flags):
        put("lock.json", json.dumps(LOCK).encode("utf-8-sig"))
        put("broken.json", "{")
        model = ScriptedModel(call("json_value", **{"path": "lock.json"} | arguments))
        agent = await make_agent(model, plugins=[ROOT / "examples/json_value.py"], **flags)
        await agent.prompt("Look it up.")
        return model.result()

    return run


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({"keys": ["name"]}, '"café"'),
        ({"keys": ["packages", "p7", "needs", "1"]}, "x" * 99),
        ({}, 'It is an object with the keys ["name", "packages"].'),
        ({"keys": ["packages", "p7", "needs", "2"]}, "no '2' here. It is a list of length 2."),
        ({"path": "broken.json"}, "Read it as text."),
        ({"path": "missing.json"}, "No such file or directory"),
    ],
)
async def test_a_value_or_the_way_to_it_is_given_even_in_plan_mode(look_up, arguments, answer):
    assert answer in await look_up(arguments, permissions="plan")


async def test_a_rule_about_reading_applies(look_up):
    answer = await look_up({"keys": ["name"]}, deny=["read(lock.json)"])
    assert "read(lock.json)" in answer and "café" not in answer
