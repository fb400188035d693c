"""A remark redirects the model at once, whatever step the run is at, and the run goes on."""

import asyncio
from pathlib import Path

import pytest

from letscode import AgentStart, MessageUpdate, ProviderError, Retry, hookimpl
from letscode.testing import ScriptedModel, call


class Stall:
    """Hangs in one place, the first time."""

    def __init__(self, place):
        self.place, self.reached = place, asyncio.Event()

    async def at(self, place):
        if place == self.place and not self.reached.is_set():
            self.reached.set()
            await asyncio.Event().wait()

    @hookimpl
    def letscode_register_tools(self, registry):
        async def slow() -> str:
            """Take long."""
            await self.at("tool")
            return "finished"

        registry.add(slow, access="own")

    @hookimpl
    async def letscode_on_event(self, event):
        if isinstance(event, MessageUpdate):
            await self.at("reply")
        elif isinstance(event, Retry):
            self.reached.set()

    @hookimpl
    async def letscode_before_tool_call(self):
        await self.at("question")

    @hookimpl
    async def letscode_before_finish(self):
        await self.at("check")


BATCH = [call("slow"), call("write", path="stale.txt", content="x")]
FIRST_REPLIES = {
    "reply": "Let me think about this for a long time.",
    "outage": ProviderError("Overloaded", status=529, retryable=True, retry_after=99),
    "question": BATCH,
    "tool": BATCH,
    "check": "Finished.",
}


@pytest.mark.parametrize("place", FIRST_REPLIES)
async def test_a_remark_cuts_in_and_stays_in_the_run(make_agent, place):
    model, stall, events = ScriptedModel(FIRST_REPLIES[place], "Noted."), Stall(place), []
    agent = await make_agent(model, plugins=[stall], permissions="yolo")
    agent.subscribe(events.append)
    run = asyncio.create_task(agent.prompt("go"))
    await stall.reached.wait()
    assert agent.redirect("not like that")
    result = await run
    assert (result.error, result.text) == (None, "Noted.")
    assert model.requests[-1].messages[-1].text == "not like that"
    assert sum(isinstance(event, AgentStart) for event in events) == 1
    assert not Path("stale.txt").exists() and not agent.redirect("too late")


async def test_a_stop_right_after_a_remark_still_stops(make_agent):
    model, stall = ScriptedModel(BATCH), Stall("question")
    agent = await make_agent(model, plugins=[stall])
    run = asyncio.create_task(agent.prompt("go"))
    await stall.reached.wait()
    agent.redirect("wait")
    agent.abort()
    assert (await run).aborted and len(model.requests) == 1


async def test_a_remark_that_a_plugin_refuses_is_not_sent_later(make_agent):
    class Censor:
        @hookimpl
        async def letscode_user_input(self, message, ctx):
            if "secret" in message.text:
                ctx.agent.abort("Refused.")
                await asyncio.sleep(0)

    model, stall = ScriptedModel("Thinking it over."), Stall("reply")
    agent = await make_agent(model, plugins=[stall, Censor()])
    run = asyncio.create_task(agent.prompt("go"))
    await stall.reached.wait()
    agent.redirect("a secret")
    assert (await run).error == "Refused."
    assert (await agent.prompt("again")).error is None and "a secret" not in model.sent()
