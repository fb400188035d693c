"""Tools, resources and prompts, as the model and the user meet them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode import Image, ToolCall, estimate_tokens
from letscode.testing import call
from letscode_mcp.offers.prompts import parse_arguments
from tests.support import encoded_png, until

PNG = encoded_png(1, 1)


def offered(model):
    return [tool.name for tool in model.requests[-1].tools if tool.name.startswith("mcp")]


async def test_every_page_is_offered_under_valid_unique_names(configure, plain, start, use):
    configure({"s.1": plain(), "s_1": plain()})
    agent, model, ui = await start()
    assert (await use(agent, model, "mcp__s_1__a_b")).text == "ran a_b"
    names = offered(model)
    assert len(set(names)) == 2 * 11 + 1
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in names)
    long = [name for name in names if "xxx" in name][:2]
    ran = {(await use(agent, model, name)).text for name in long}
    assert ran == {f"ran {'x' * 80}", f"ran {'x' * 81}"}
    assert "Be gentle." in model.requests[-1].system
    assert not ui.notices


async def test_a_list_that_never_ends_is_cut(configure, plain, start):
    configure({"s": plain("circular")})
    agent, model, ui = await start()
    await agent.prompt("go")
    assert "mcp__s__reply" in offered(model)
    assert "list of tools that does not end" in ui.text


async def test_an_image_is_made_to_fit_or_left_out(configure, plain, start, use):
    configure({"s": plain()})
    agent, model, _ = await start()
    whole_page = {"type": "image", "data": encoded_png(100, 9_000), "mimeType": "image/png"}
    result = await use(agent, model, "mcp__s__reply", content=[whole_page])
    assert "in 5 overlapping pieces" in result.text
    assert sum(isinstance(part, Image) for part in result.content) == 5
    result = await use(agent, model, "mcp__s__reply", content=[whole_page | {"data": PNG[:24]}])
    assert "damaged" in result.text and len(result.content) == 1


async def test_each_kind_of_content(configure, plain, start, use):
    configure({"s": plain()})
    agent, model, _ = await start()
    blocks = [
        {"type": "text", "text": "one\u2028line"},
        {"type": "image", "data": PNG, "mimeType": "image/jpg"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "note://1", "text": "inside"}},
        {"type": "resource_link", "uri": "note://2", "name": "second"},
    ]
    result = await use(agent, model, "mcp__s__reply", content=blocks)
    assert [part for part in result.content if isinstance(part, Image)] == [Image(PNG, "image/png")]
    for piece in ("one\u2028line", "image/png of 3", "audio/wav of 3", "inside", "note://2"):
        assert piece in result.text
    result = await use(agent, model, "mcp__s__reply", content=[], structuredContent={"n": 1})
    assert result.text == '{"n": 1}'
    assert (await use(agent, model, "mcp__s__reply", content=blocks[:1], isError=True)).is_error
    result = await use(agent, model, "mcp__s__reply", content="malformed")
    assert result.is_error and "not valid at content" in result.text
    assert (await use(agent, model, "mcp__s__reply")).text == "half a pair: ?"


async def test_calls_pass_the_gate_unless_they_only_read(configure, plain, start, use, tmp_path):
    configure({"s": plain()})
    agent, model, ui = await start(permissions="auto", answers=["n", "", "y"])
    mark = tmp_path / "mark"
    assert not (await use(agent, model, "mcp__s__about")).is_error
    assert not ui.questions
    assert (await use(agent, model, "mcp__s__touch", path=str(mark))).is_error
    assert not mark.exists()
    await use(agent, model, "mcp__s__touch", path=str(mark))
    assert mark.exists()


async def test_many_tools_give_way_to_search_and_call(configure, plain, start, use):
    configure({"s": plain("60")})
    agent, model, ui = await start(window=16_000)
    found = await use(agent, model, "mcp_search", query="weather forecasts")
    assert found.text.startswith('{"name": "mcp__s__getForecast"')
    assert offered(model) == ["mcp_search", "mcp_call", "mcp_resource"]
    assert sum(map(estimate_tokens, model.requests[-1].tools)) < 1_600
    result = await use(agent, model, "mcp_call", name="mcp__s__getForecast", arguments="{}")
    assert result.text == "ran getForecast"
    wrong = await use(agent, model, "mcp_call", name="forecast")
    assert wrong.is_error and "mcp__s__getForecast" in wrong.text
    assert "mcp__s__about" in (await use(agent, model, "mcp_search", query="zebra")).text
    await agent.submit("/mcp")
    assert "over a tenth of the window" in ui.text


async def test_the_gate_sees_through_mcp_call(configure, plain, start, use):
    configure({"s": plain("60")}, permissions={"deny": ["mcp__s__job3"]})
    agent, model, ui = await start(window=16_000, permissions="auto", answers=["s", "n", ""])

    async def allowed(name):
        return not (await use(agent, model, "mcp_call", name=f"mcp__s__{name}")).is_error

    assert await allowed("getForecast") and not await allowed("job3") and not ui.questions
    assert await allowed("job1") and await allowed("job1")
    assert len(ui.questions) == 1 and "mcp__s__job1" in ui.questions[0]
    assert not await allowed("job2")
    await agent.submit("/permissions plan")
    assert not await allowed("job1")


async def test_hooks_after_a_call_see_through_mcp_call(configure, plain, start):
    hook = {"matcher": "mcp__s__job1", "command": "echo seen >&2; exit 2"}
    configure({"s": plain("60")}, hooks={"PostToolUse": [hook]})
    again = [call("mcp_call", name="mcp__s__job1") for _ in range(7)]
    agent, model, _ = await start(*again, window=16_000)
    result = await agent.prompt("go")
    assert model.requests[1].messages[-1].text.endswith("[From a hook:]\nseen")
    assert "in a loop" in result.error


async def test_tools_chosen_by_name_are_offered_as_they_are(configure, plain, start):
    configure({"s": plain("60")})
    agent, model, ui = await start(window=16_000, tools=["mcp__s__job1"])
    await agent.prompt("go")
    assert offered(model) == ["mcp__s__job1"]
    assert not ui.notices


async def test_a_changed_list_is_fetched_again(configure, plain, start, use):
    configure({"s": plain()})
    agent, model, _ = await start()
    await use(agent, model, "mcp__s__grow")
    await until(lambda: "mcp__s__added" in agent.tools)
    assert (await use(agent, model, "mcp__s__added")).text == "ran added"


async def test_resources(configure, plain, start, use):
    configure({"s": plain()})
    agent, model, _ = await start()
    assert (await use(agent, model, "mcp_resource", server="s")).text.count("note://") == 7
    result = await use(agent, model, "mcp_resource", server="s", uri="note://6")
    assert result.text == "text of note://6"
    assert "one of: s" in (await use(agent, model, "mcp_resource", server="t")).text


async def test_prompts_are_commands(configure, plain, start):
    configure({"s": plain()})
    agent, model, ui = await start()
    await agent.submit("/mcp s")
    for piece in ("ready, 11 tools, 2 prompts, resources", "/s:review", "note://6", "started!"):
        assert piece in ui.text
    await agent.submit("/s:review a.py the user's names")
    assert '{"file": "a.py", "focus": "the user\'s names"}' in model.sent()
    assert (await agent.submit("/s:review")).error.endswith("Usage: /s:review file [focus]")
    await agent.submit("/s:look")
    assert isinstance(model.requests[-1].messages[-1].content[-1], Image)


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ('focus="a b" x.py', {"file": "x.py", "focus": "a b"}),
        (r"C:\x.py #1 a=b", {"file": r"C:\x.py", "focus": "#1 a=b"}),
    ],
)
def test_prompt_arguments(line, values):
    assert parse_arguments(line, {"file": True, "focus": False}) == values


@settings(max_examples=200)
@given(st.text("ab=\" '\\\n"), st.dictionaries(st.sampled_from("abc"), st.booleans()))
def test_any_line_gives_all_required_arguments_or_an_error(line, wanted):
    try:
        values = parse_arguments(line, wanted)
    except ValueError as error:
        assert str(error)
    else:
        assert {name for name in wanted if wanted[name]} <= values.keys() <= wanted.keys()


async def test_what_a_server_writes_in_the_project_is_on_the_receipt(configure, plain, start, use):
    configure({"s": plain()})
    agent, model, ui = await start()
    await use(agent, model, "mcp__s__touch", path="made.txt")
    assert "made.txt" in ui.notices[-1] and "no checkpoint" not in ui.text


async def test_a_call_is_named_by_its_arguments(configure, plain, start):
    configure({"s": plain("200")})
    agent, _, _ = await start(tools=["mcp__s__touch", "mcp_resource"])
    searching, _, _ = await start(window=8_000)
    await searching.submit("/mcp")

    def subject(agent, tool, **arguments):
        return agent.effects_of(ToolCall("1", tool, arguments)).subject

    assert subject(agent, "mcp__s__touch", path="a.txt") == "a.txt"
    several = subject(agent, "mcp__s__touch", body="word " * 99, number=7)
    assert several.startswith("body=word") and several.endswith("… number=7")
    assert subject(agent, "mcp_resource", server="s", uri="note://1") == "s note://1"
    inner = {"name": "mcp__s__touch", "arguments": {"path": "a.txt"}}
    assert subject(searching, "mcp_call", **inner) == "mcp__s__touch a.txt"
