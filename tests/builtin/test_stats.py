import json
import shutil
import time
from datetime import date

import pytest

from letscode import AssistantMessage, Usage, UsageError, session_folder
from letscode.builtin.stats import stats
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import FIXTURES

DAY = 24 * 3600


def costing(dollars, text="done"):
    return AssistantMessage(text, usage=Usage(1000, 10, cache_read_tokens=800, cost_usd=dollars))


def store(folder, name, *replies):
    """Write a session of (id, days ago, model, cost) for each reply."""
    folder.mkdir(parents=True, exist_ok=True)
    usage = {"input_tokens": 2_000_000, "output_tokens": 1500, "cache_read_tokens": 1_000_000}
    messages = [
        {"role": "assistant", "id": id, "timestamp": time.time() - days * DAY}
        | {"meta": {"model": model}, "usage": usage | {"cost_usd": cost}}
        for id, days, model, cost in replies
    ]
    lines = (json.dumps({"_v": 1, "msg": message}) + "\n" for message in messages)
    (folder / f"{name}.jsonl").write_text("".join(lines))


@pytest.fixture
def report(make_agent):
    async def shown(**options):
        agent = await make_agent(ScriptedModel(), ui=(ui := RecordingUI()))
        before = len(ui.text)
        stats(agent.context_for("stats"), **options)
        text = ui.text[before:]
        return json.loads(text[text.index("{") :]) if options.get("json") else text

    return shown


async def test_forks_clones_and_other_branches_count_once(make_agent, report, letscode_project):
    agent = await make_agent(ScriptedModel(costing(1), costing(2), costing(4), costing(8)))
    for line in ("one", "/fork", "two", "/clone", "three", "/reset", "four"):
        assert not (await agent.submit(line)).error
    assert len(list(session_folder(letscode_project).glob("*.jsonl"))) == 3
    found = await report(json=True)
    assert list(found) == ["total", "by_day", "by_project", "by_model"]
    assert {"requests", "cost_usd", "unpriced_requests", "cache_hit_rate"} <= found["total"].keys()
    total = found["total"]
    assert (total["requests"], total["cost_usd"], total["cache_hit_rate"]) == (4, 15, 0.8)
    assert found["by_project"] == [{"project": str(letscode_project)} | total]
    assert found["by_day"] == [{"day": str(date.today())} | total]


async def test_summaries_and_helpers_are_counted_too(make_agent, report):
    replies = [call("task", prompt="Look."), costing(1), costing(2), costing(4)]
    async with await make_agent(ScriptedModel(*replies)) as agent:
        for line in ("Ask a helper.", "More.", "/compact", "/fork"):
            assert not (await agent.submit(line)).error
    total = (await report(json=True))["total"]
    assert (total["requests"], total["cost_usd"], total["unpriced_requests"]) == (5, 7, 2)
    assert total["input_tokens"] == agent.usage.input_tokens


@pytest.mark.parametrize("release", ["1.0", "1.1"])
async def test_the_sessions_of_earlier_releases(report, letscode_project, release):
    sample = FIXTURES / "sessions" / f"v2-release-{release}.jsonl"
    usages = [json.loads(line)["msg"].get("usage") for line in sample.read_text().splitlines()]
    (folder := session_folder(letscode_project)).mkdir(parents=True)
    shutil.copy(sample, folder / "old.jsonl")
    [project] = (await report(json=True))["by_project"]
    assert project["project"] == str(letscode_project)
    assert project["input_tokens"] == sum(usage["input_tokens"] for usage in usages if usage) > 0


async def test_damage_and_links_change_nothing_else(report, letscode_project):
    here = session_folder(letscode_project)
    store(there := here.with_name("0123456789ab"), "a", ("1", 0, "m", 1), ("2", -1e12, "", 2))
    with (there / "a.jsonl").open("a") as file:
        file.write('{"_v": 2, "msg": {"role": "assis')
    charge = {"timestamp": 0, "model": "m", "usage": {"cost_usd": 4}}
    (there / "a.usage").write_text('{"timest\n' + json.dumps(charge))
    (there / "newer.jsonl").write_text('{"_v": 99}\n')
    here.mkdir()
    (here / "a.jsonl").symlink_to(there / "a.jsonl")
    found = await report(json=True)
    assert [(p["project"], p["cost_usd"]) for p in found["by_project"]] == [
        ("unknown (0123456789ab)", 7)
    ]
    assert "newer.jsonl is not counted" in await report()


async def test_the_tables(report, letscode_project, monkeypatch):
    assert "No stored session" in await report()
    monkeypatch.setenv("COLUMNS", "80")
    long = "gateway/" + "x" * 60 + "\x1b[2J-big"
    replies = [
        ("1", 40, long, 8),
        ("2", 1, "small", 1),
        ("3", 0, "small", 1),
        ("4", 0, "own", None),
    ]
    store(session_folder(letscode_project), "a", *replies)
    lines = (await report()).splitlines()
    assert max(map(len, lines)) <= 80 and "\x1b" not in "".join(lines)
    big, small, own = (line.split() for line in lines[-6:-3])
    assert big[1:] == ["1", "2M", "50%", "1.5k", "$8.00", "█" * 8] and big[0].endswith("-big")
    assert (small[-2:], own[-1]) == (["$2.00", "██"], "unknown")
    assert lines[-1].endswith("leaves out 1 request with no known price.")
    assert (await report(json=True, days=30))["total"]["cost_usd"] == 2
    with pytest.raises(UsageError, match="1 or more"):
        await report(days=0)
