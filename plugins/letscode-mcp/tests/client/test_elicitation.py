"""What a server asks of us: forms, pages and roots."""

import json
from pathlib import Path

import pytest

from letscode.testing import RecordingUI, ScriptedModel

FORM = {
    "type": "object",
    "required": ["age"],
    "properties": {
        "name": {"type": "string", "default": "Ada"},
        "age": {"type": "integer", "minimum": 0},
        "mail": {"type": "string", "format": "email"},
        "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
        "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
        "urgent": {"type": "boolean", "default": True},
    },
}


@pytest.fixture
def asked(configure, plain, make_agent, use):
    """Have the server make a request during a call, and return our result."""

    async def run(ui, method="elicitation/create", timeout=120, **params):
        configure({"s": plain("asking", timeout=timeout)})
        model = ScriptedModel()
        agent = await make_agent(model, ui=ui, plugins=["mcp"], permissions="yolo")
        result = await use(agent, model, "mcp__s__request", method=method, params=params)
        return json.loads(result.text)

    return run


async def test_a_form_is_filled_in_checked_and_reviewed(asked):
    typed = ["", "old", "-1", "1.5", "36", "nobody", "", "1", "c", "b, a", "2"]
    ui = RecordingUI("e", *typed, "y")
    content = {"name": "Ada", "age": 36, "size": "s", "tags": ["b", "a"], "urgent": False}
    result = await asked(ui, message="Who?", requestedSchema=FORM)
    assert result == {"action": "accept", "content": content}
    assert len([notice for notice in ui.notices if notice.startswith(("age", "mail", "tags"))]) == 5


@pytest.mark.parametrize(
    ("ui", "schema", "action"),
    [
        (RecordingUI("n"), FORM, "decline"),
        (RecordingUI("e", None), FORM, "cancel"),
        (RecordingUI(interactive=False), FORM, "cancel"),
    ],
    ids=["declined", "dismissed", "unattended"],
)
async def test_a_form_that_is_not_sent(asked, ui, schema, action):
    assert await asked(ui, message="Who?", requestedSchema=schema) == {"action": action}


async def test_a_page_is_opened_only_with_consent(asked, monkeypatch):
    opened = []
    monkeypatch.setattr("letscode_mcp.client.elicitation.open_page", opened.append)
    page = {"mode": "url", "message": "Pay", "elicitationId": "1"}
    for url, agrees, action in [
        ("https://pay.example/1", False, "decline"),
        ("file:///etc/passwd", True, "cancel"),
        ("https://pay.example/2", True, "accept"),
    ]:
        assert await asked(RecordingUI(agrees), url=url, **page) == {"action": action}
    assert opened == ["https://pay.example/2"]


async def test_the_time_limit_waits_for_the_person(asked, clock):
    class Slow(RecordingUI):
        async def select(self, *question, **details):
            await clock.run_ahead(31)
            return "n"

    result = await asked(Slow(), timeout=30, message="Who?", requestedSchema=FORM)
    assert result == {"action": "decline"}


async def test_the_root_is_the_project(asked):
    (root,) = (await asked(RecordingUI(), "roots/list"))["roots"]
    assert root["uri"] == Path.cwd().resolve().as_uri()
