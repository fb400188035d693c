"""`/context`."""

import re

from letscode import CustomMessage, LLMMessage, hookimpl
from letscode.testing import RecordingUI, ScriptedModel
from tests.support import put


class Weather:
    report = "sunny " * 100

    @hookimpl
    def letscode_transform_context(self, messages):
        return [CustomMessage(kind="weather"), *messages]

    @hookimpl
    def letscode_render_custom_message(self, message):
        return LLMMessage.user(self.report) if message.kind == "weather" else None


async def picture(agent):
    await agent.submit("/context")
    return agent.ui.shown[-1]


async def test_every_part_is_counted_and_the_rest_is_free(make_agent):
    put("AGENTS.md", "rule " * 400)
    put(".letscode/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ship it\n---\nSteps")
    agent = await make_agent(ScriptedModel(window=16_000), ui=RecordingUI(), plugins=[Weather()])
    await agent.prompt("hello")
    found = re.findall(r"^(\S.*?) +([\d,]+) +[\d.]+%", await picture(agent), re.MULTILINE)
    rows = {label: int(tokens.replace(",", "")) for label, tokens in found}
    parts = ["base prompt", "AGENTS.md", "tools", "skills", "weather", "conversation", "free"]
    assert all(rows[part] > 0 for part in parts)
    assert 500 < rows["AGENTS.md"] < 560 and sum(rows.values()) == 16_000


async def test_a_changed_file_is_flagged_and_then_blamed(make_agent):
    put("AGENTS.md", "old")
    agent = await make_agent(ScriptedModel(), ui=RecordingUI())
    await agent.prompt("word " * 800)
    await agent.prompt("again")
    assert "has not been broken" in await picture(agent)
    put("AGENTS.md", "new")
    assert re.search("AGENTS.md .* changed since the last request", await picture(agent))
    await agent.prompt("once more")
    await agent.prompt("and more")
    text = await picture(agent)
    assert "since the last request" not in text
    assert re.search(r"broken: AGENTS.md changed. That cost about 1,[01]\d\d tokens", text)


async def test_other_causes_are_named(make_agent):
    weather, model = Weather(), ScriptedModel()
    agent = await make_agent(model, ui=RecordingUI(), plugins=[weather])
    await agent.prompt("one")
    weather.report = "rain"
    await agent.prompt("two")
    assert "broken: weather changed" in await picture(agent)
    agent.tools.remove("bash")
    await agent.prompt("three " * 2_000)
    assert "broken: the tools changed" in await picture(agent)
    await agent.prompt("four")
    model.side_replies.append("A summary.")
    await agent.submit("/compact")
    await agent.prompt("five")
    assert "broken: compaction" in await picture(agent)


async def test_changes_and_breaks_are_known_after_continue(make_agent, letscode_home):
    async def launch(line):
        model = ScriptedModel(window=16_000)
        agent = await make_agent(model, ui=RecordingUI(), continue_session=True)
        await agent.submit(line)
        await agent.close()
        return agent.ui.text

    put("AGENTS.md", "old")
    await launch("one")
    await launch("two")
    text = await launch("/context")
    assert "of 16,000 tokens" in text and "not been broken" in text and "since" not in text
    put("AGENTS.md", "new")
    assert re.search("AGENTS.md .* changed since the last request", await launch("/context"))
    await launch("three")
    await launch("four")
    assert "broken: AGENTS.md changed" in await launch("/context")
    [cache] = (letscode_home / ".letscode/cache/context").iterdir()
    cache.write_text("junk")
    assert "not been broken" in await launch("/context")
