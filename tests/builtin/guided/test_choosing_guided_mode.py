"""Guided mode is chosen on evidence, and the user's word overrides the evidence."""

import json

import pytest

from letscode import (
    AssistantMessage,
    ProviderError,
    Text,
    ToolCall,
    ToolExecutionStart,
    ToolMessage,
    hookimpl,
)
from letscode.testing import ScriptedModel, call
from tests.support import put

PROMPT = "Set SIZE to 2 in a.ini"
REWRITE = "```\nSIZE = 2\n```"
PLAN = json.dumps({"tasks": ["Change SIZE to 2"]})
DONE = "Changed a.ini. The change in a.ini is not tested."


@pytest.fixture
def start(make_agent, letscode_project):
    put(letscode_project / "a.ini", "SIZE = 1\n")

    async def started(*replies, facts=(), **flags):
        model = ScriptedModel(*replies)
        model.side_replies = [PLAN, REWRITE]
        agent = await make_agent(model, **flags)
        chosen = await agent.ensure_model()
        for name, value in dict(facts).items():
            setattr(chosen.facts, name, value)
        return agent, model

    return started


def announcements(agent):
    return [notice for notice in agent.ui.notices if "Guided mode" in notice]


@pytest.mark.parametrize(
    ("facts", "reason"),
    [({"parameters": 1_700_000_000}, "1.7 billion"), ({"tools": False}, "cannot call tools")],
)
async def test_what_the_server_reports_turns_it_on_with_one_line(start, facts, reason):
    agent, model = await start(facts=facts)
    assert (await agent.prompt(PROMPT)).text == DONE
    [line] = announcements(agent)
    assert reason in line and line.endswith("--no-guided turns it off.")
    assert not model.requests and agent.labels["guided"]


@pytest.mark.parametrize("facts", [{}, {"parameters": 8_000_000_000, "tools": True}])
async def test_a_capable_model_gets_the_same_requests_as_without_the_plugin(start, facts):
    sent = []
    for flags in ({}, {"no_guided": True}):
        agent, model = await start("Hello.", facts=facts, no_session=True, **flags)
        await agent.prompt(PROMPT)
        [request] = model.requests
        sent.append((request.sections, request.messages, request.tools, request.sampling))
        assert not model.side_requests and "guided" not in agent.labels
    assert sent[0] == sent[1]


@pytest.mark.parametrize(
    "refusal",
    [
        "registry.ollama.ai/library/gemma:2b does not support tools",
        "tools param requires --jinja flag",
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        "No endpoints found that support tool use",
    ],
)
async def test_a_server_that_refuses_tools_is_asked_without_them(start, refusal):
    agent, model = await start(ProviderError(refusal, status=400))
    assert (await agent.prompt(PROMPT)).text == DONE
    assert "refuses tools" in announcements(agent)[0] and len(model.requests) == 1


async def test_another_failure_is_no_evidence(start):
    agent, _ = await start(ProviderError("Bad key.", status=401))
    assert (await agent.prompt(PROMPT)).error == "Bad key."


@pytest.mark.parametrize("tool", ["change", "edit"])
async def test_a_model_that_only_invents_tools_or_arguments_is_taken_over(start, tool):
    agent, _ = await start(*(call(tool, size=number) for number in range(3)))
    assert (await agent.prompt(PROMPT)).text == DONE
    assert "cannot be used" in announcements(agent)[0]


@pytest.mark.parametrize(
    ("stop_reason", "answer"), [("tool_calls", DONE), ("max_tokens", "Native.")]
)
async def test_garbled_calls_are_evidence_unless_they_were_cut_off(start, stop_reason, answer):
    garbled = [
        AssistantMessage(
            tool_calls=[ToolCall(call_id, "edit")],
            stop_reason=stop_reason,
            meta={"invalid_calls": {call_id: "It is not JSON."}},
        )
        for call_id in "abc"
    ]
    agent, _ = await start(*garbled, "Native.")
    assert (await agent.prompt(PROMPT)).text == answer


@pytest.mark.parametrize("is_killed", [False, True])
async def test_calls_that_were_interrupted_are_no_evidence(start, is_killed):
    agent, _ = await start(*[call("read", path="a.ini")] * 3, "Native.")
    stop_listening = agent.subscribe(lambda e: isinstance(e, ToolExecutionStart) and agent.abort())
    for _ in range(3):
        await agent.prompt(PROMPT)
    stop_listening()
    if is_killed:  # A kill leaves the calls without results.
        left = [m for m in agent.session.messages if not isinstance(m, ToolMessage)]
        agent, _ = await start("Native.")
        for message in left:
            agent.session.append(message)
    assert (await agent.prompt(PROMPT)).text == "Native."


async def test_a_local_model_whose_calls_cannot_be_read_is_taken_over(start):
    unread = AssistantMessage([Text("<call>edit")], meta={"unrun_call": True})
    agent, _ = await start(unread, unread, facts={"server": "lmstudio"})
    assert (await agent.prompt(PROMPT)).text == DONE


async def test_one_good_call_keeps_the_model_its_own_calls(start):
    slips = [call(f"change_{number}") for number in range(3)]
    agent, model = await start(
        call("read", path="a.ini"), *slips, REWRITE, facts={"server": "vllm"}
    )
    await agent.prompt(PROMPT)
    assert not announcements(agent) and not model.side_requests


@pytest.mark.parametrize(
    ("prompt", "facts", "flags", "is_guided"),
    [
        (PROMPT, {"server": "vllm"}, {}, True),
        (PROMPT, {}, {}, False),
        (PROMPT, {"server": "vllm", "parameters": 70e9}, {}, False),
        (PROMPT, {"server": "vllm"}, {"permissions": "plan"}, False),
        (f"{PROMPT}, but just print it here", {"server": "vllm"}, {}, False),
        ("How would I set a size?", {"server": "vllm"}, {}, False),
    ],
)
async def test_code_that_is_printed_and_not_saved(start, prompt, facts, flags, is_guided):
    agent, model = await start(REWRITE, facts=facts, **flags)
    wish = "to have a file changed" if prompt == PROMPT else "only to see code or get an answer"
    model.side_replies.insert(0, json.dumps({"wants": wish}))
    assert (await agent.prompt(prompt)).text == (DONE if is_guided else REWRITE)


async def test_facts_that_arrive_during_the_first_request_replace_its_reply(start):
    def chat(request):
        agent.model.facts.parameters = 500_000_000
        return "You could edit it."

    agent, _ = await start(chat)
    assert (await agent.prompt(PROMPT)).text == DONE


@pytest.mark.parametrize(
    ("flags", "catalog", "config", "is_guided"),
    [
        ({"no_guided": True}, True, "true", False),
        ({"guided": True}, False, "false", True),
        ({}, False, "true", False),
        ({}, True, "false", True),
        ({}, None, "false", False),
        ({}, None, "true", True),
        ({"guided": True, "no_tools": True}, None, "true", False),
    ],
)
async def test_flags_win_over_the_catalog_and_that_over_the_config(
    start, letscode_home, flags, catalog, config, is_guided
):
    put(letscode_home / ".letscode/config.toml", f"[guided]\nenabled = {config}\n")
    facts = {"guided": catalog, "parameters": 70e9 if is_guided else 1e9}
    agent, model = await start(facts=facts, **flags)
    await agent.prompt(PROMPT)
    assert bool(model.side_requests) is is_guided


async def test_both_flags_are_a_usage_error(start):
    agent, _ = await start(guided=True, no_guided=True)
    assert (await agent.prompt(PROMPT)).exit_code == 2


async def test_a_local_server_can_read_the_start_of_the_requests_ahead(start):
    class Server:
        @hookimpl
        async def letscode_before_request(self, ctx):
            self.ahead = await ctx.fire("opening_request", request=await ctx.agent.next_request())

    agent, model = await start(facts={"parameters": 1e9}, plugins=[server := Server()])
    await agent.prompt(PROMPT)
    [ahead], [sent, _] = server.ahead, model.side_requests
    assert (ahead.system, ahead.messages) == (sent.system, sent.messages[:-1])
