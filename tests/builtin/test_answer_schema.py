import json

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import letscode, put

SCHEMA = '{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}'


@pytest.mark.parametrize("saved", [SCHEMA.encode(), SCHEMA.encode("utf-16")])
async def test_a_wrong_answer_is_repaired_and_its_wrapping_dropped(make_agent, saved):
    model = ScriptedModel("Seven.", '{"n": "7"}', 'Here [1]:\n```json\n{"n": 7}\n```')
    result = await (await make_agent(model, schema=put("s.json", saved))).prompt("count")
    assert (result.text, result.exit_code) == ('{"n": 7}', 0)
    assert "required" in model.sent(0) and "$.n: '7' is not of type" in model.sent()


@pytest.mark.parametrize(
    ("form", "wrong", "right"),
    [
        ("date", "2026-02-30", "2026-02-28"),
        ("date-time", "2026-02-28 at noon", "2026-02-28T12:00:00Z"),
        ("uri", "see the docs", "https://example.test/a"),
        ("hostname", "a b", "localhost"),
        ("uuid", "1234", "123e4567-e89b-12d3-a456-426614174000"),
    ],
)
async def test_a_format_is_held_to(make_agent, form, wrong, right):
    schema = put("s.json", json.dumps({"format": form}))
    model = ScriptedModel(json.dumps(wrong), json.dumps(right))
    assert (await (await make_agent(model, schema=schema)).prompt("go")).text == json.dumps(right)


async def test_an_answer_that_stays_wrong_fails_the_run(make_agent):
    model = ScriptedModel("{}", '{"n": NaN}', "[]", "no", '{"n": 1}')
    result = await (await make_agent(model, schema=put("s.json", SCHEMA))).prompt("count")
    assert (result.text, result.exit_code, len(model.requests)) == ("", 1, 4)


@pytest.mark.parametrize("text", [None, "{", '{"type": "number!"}', "7", '{"n": 7}'])
async def test_an_unusable_schema_stops_before_any_request(make_agent, text):
    model, file = ScriptedModel(), put("s.json", text) if text else "missing.json"
    result = await (await make_agent(model, schema=file)).prompt("count")
    assert result.exit_code == 2 and "--schema" in result.error and not model.requests


@pytest.mark.parametrize(
    ("schema", "answer", "exit_code", "requests"),
    [
        ('{"$ref": "#"}', "1", 1, 4),
        ('{"multipleOf": 0.1}', "1e999", 1, 4),
        ('{"$ref": "other.json"}', "1", 2, 1),
    ],
)
async def test_an_answer_that_cannot_be_checked_does_not_pass(
    make_agent, schema, answer, exit_code, requests
):
    model = ScriptedModel(*[answer] * 5)
    result = await (await make_agent(model, schema=put("s.json", schema))).prompt("count")
    assert (result.text, result.exit_code, len(model.requests)) == ("", exit_code, requests)


@pytest.mark.parametrize(
    ("wrapping", "tool"), [("%s", "bash"), ("%s", "deploy"), ("Done.\n```json\n%s\n```", "bash")]
)
async def test_an_answer_may_be_shaped_like_a_call(make_agent, letscode_project, wrapping, tool):
    answer = json.dumps({"name": tool, "arguments": {"command": "touch ran"}})
    tagged = '<tool_call>{"name": "write", "arguments": {"path": "a", "content": ""}}</tool_call>'
    schema = put("s.json", '{"properties": {"name": {}, "arguments": {}}}')
    agent = await make_agent(ScriptedModel(tagged, wrapping % answer), schema=schema)
    assert (await agent.prompt("plan")).text == answer
    assert (letscode_project / "a").exists() and not (letscode_project / "ran").exists()


async def test_a_bare_call_is_run_if_the_schema_asks_for_other_keys(make_agent, letscode_project):
    model = ScriptedModel('{"name": "write", "arguments": {"path": "a", "content": ""}}', "{}")
    schema = put("s.json", '{"properties": {"name": {}}}')
    assert (await (await make_agent(model, schema=schema)).prompt("go")).text == "{}"
    assert (letscode_project / "a").exists()


def test_a_ci_run_lists_what_was_denied(letscode_project):
    model = ScriptedModel(call("bash", command="touch a"), '{"n": 1}')
    flags = ["--deny", "bash(touch *)", "--append-system", "BE-TERSE", "--schema", put("s", SCHEMA)]
    with ScriptedServer(model) as server:
        done = letscode("--mode", "json", *flags, "go", server=server)
    result = json.loads(done.stdout.splitlines()[-1])
    [denied] = result["denied"]
    assert (denied["tool"], denied["arguments"]) == ("bash", {"command": "touch a"})
    assert "bash(touch *)" in denied["reason"] and json.loads(result["text"]) == {"n": 1}
    assert model.requests[0].system.endswith("BE-TERSE")


@pytest.mark.parametrize("answer", ['As [1] says: {"n": 7}', '{"n": 7} (see [2])', '{"n": 7}.'])
async def test_brackets_in_the_words_around_an_answer_cost_no_turn(make_agent, answer):
    agent = await make_agent(ScriptedModel(answer), schema=put("s.json", SCHEMA))
    assert (await agent.prompt("count")).text == '{"n": 7}'


@pytest.mark.parametrize(
    ("schema", "meant"),
    [
        ({"type": "object", "requierd": ["a"]}, "required"),
        ({"properties": {"a": {"items": {"minlength": 1}}}}, "minLength"),
        ({"anyOf": [{"tpye": "string"}]}, "type"),
        ({"properties": {"tpye": {"const": {"tpye": 1}, "nullable": True, "x-type": 1}}}, None),
        ({"type": "object", "title": "", "$defs": {}, "$id": "a", "propertyOrdering": []}, None),
    ],
)
async def test_a_misspelt_keyword_is_refused(make_agent, tmp_path, schema, meant):
    (file := tmp_path / "schema.json").write_text(json.dumps(schema))
    run = await (await make_agent(ScriptedModel("{}"), schema=file)).prompt("go")
    assert run.exit_code == (2 if meant else 0) and (meant or "") in (run.error or "")
