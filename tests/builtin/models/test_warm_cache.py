import asyncio
import json
from types import SimpleNamespace

import httpx2
import pytest

from letscode.builtin import warm_cache
from letscode.builtin.stats.side_requests import side_charges
from letscode.builtin.warm_cache import refreshes
from letscode.llm.models import prices
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.prices import ask_price_list
from letscode.testing import RecordingUI
from tests.llm.wire import refusal, reply

SONNET = "anthropic/claude-sonnet-5-6"


def no_reply(read=100_000, written=0):
    usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    message = {"type": "message", "content": [], "stop_reason": "max_tokens", "usage": usage}
    return httpx2.Response(200, json=message)


@pytest.fixture
def pause(monkeypatch, net):
    """Lets the person stay away until the refreshes end. Each sleep takes `late` seconds more."""
    clock, away = SimpleNamespace(now=0, late=0), asyncio.Event()

    async def sleep(seconds):
        await away.wait()
        clock.now += seconds + clock.late

    async def stay_away(agent, *answers, late=0):
        before, net.script, clock.late = len(net.turns), list(answers), late
        away.set()
        for task in tuple(agent.context_for("warm_cache").state(warm_cache._Keeper)):
            await task
        away.clear()
        net.script = []
        return [json.loads(turn.content) for turn in net.turns[before:]]

    for module in (warm_cache, refreshes):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: clock.now))
    monkeypatch.setattr(refreshes, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(prices, "ask_price_list", ask_price_list)
    for name in ("anthropic", "openai", "openrouter"):
        monkeypatch.setenv(PRESETS[name].key_variables[0], f"key-for-{name}")
        net.serve(PRESETS[name].base_url)
    return stay_away


@pytest.fixture
def talking(make_agent):
    async def after_one_prompt(model=SONNET, interactive=True, **options):
        agent = await make_agent(model=model, ui=RecordingUI(interactive=interactive), **options)
        assert not (await agent.prompt("hi")).error
        return agent

    return after_one_prompt


@pytest.mark.parametrize(
    ("model", "count", "each"), [(SONNET, 12, 0.01), ("anthropic/claude-sonnet-4-6", 5, 0.03)]
)
async def test_refreshes_cost_at_most_half_a_miss_and_are_counted(
    pause, talking, net, model, count, each
):
    agent = await talking(model)
    turn, before, messages = net.body, agent.usage.cost_usd, list(agent.session.messages)
    sent = await pause(agent, *(no_reply() for _ in range(20)))
    assert sent == [turn | {"max_tokens": 0, "stream": False}] * count
    assert agent.usage.cost_usd - before == pytest.approx(count * each)
    stored = [charge.usage.cost_usd for charge in side_charges(agent.session.path)]
    assert stored == pytest.approx([each] * count) and agent.session.messages == messages


async def test_through_a_gateway_one_token_is_asked_for(pause, talking, net):
    agent = await talking("openrouter/anthropic/claude-sonnet-5.6")
    turn = net.body
    assert (await pause(agent, reply("chat", "I", cut=True)))[0] == turn | {"max_tokens": 1}


@pytest.mark.parametrize(
    "options",
    [
        {"interactive": False},
        {"model": "openai/gpt-6.2-sol"},
        {"model": "anthropic/claude-haiku-4-5", "thinking": "high"},
    ],
)
async def test_where_it_cannot_help_nothing_is_sent(pause, talking, options):
    assert await pause(await talking(**options)) == []


@pytest.mark.parametrize("life", ["1h", "off"])
async def test_only_a_cache_of_five_minutes_is_kept(pause, talking, folder, life):
    (folder / "catalog.toml").write_text(f'[[providers]]\nname = "anthropic"\ncache = "{life}"')
    assert await pause(await talking()) == []


@pytest.mark.parametrize("line", ["/new", "/compact", "/thinking low", "/model claude-opus-5-6"])
async def test_a_request_that_will_not_be_continued_is_let_go(pause, talking, line):
    agent = await talking()
    for each in ("more", line):
        assert not (await agent.submit(each)).error
    assert await pause(agent) == []


async def test_a_cache_that_expired_while_the_machine_slept_is_not_written_again(pause, talking):
    assert await pause(await talking(), late=3600) == []


@pytest.mark.parametrize("answer", [refusal(529, "Overloaded"), refusal(400, "thinking.type: no")])
async def test_a_failure_ends_them_without_a_word(pause, talking, answer):
    agent = await talking()
    shown = agent.ui.text
    assert len(await pause(agent, answer)) == 1 and agent.ui.text == shown


async def test_after_a_miss_none_is_tried_again(pause, talking):
    agent = await talking()
    assert len(await pause(agent, no_reply(read=0, written=100_000))) == 1
    await agent.prompt("again")
    assert await pause(agent) == []
