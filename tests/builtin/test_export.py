import json
from html.parser import HTMLParser
from pathlib import Path

from letscode import AssistantMessage, Image, ModelChange, Text, ToolCall, ToolMessage, UserMessage
from letscode.testing import RecordingUI, ScriptedModel, call

MARKUP = "</pre></title>\"'><script>alert(1)</script><img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


async def test_markdown_holds_the_whole_branch(make_agent, letscode_project):
    Path("notes.md").write_text("```py\nx = 1\n```\n")
    model = ScriptedModel(call("read", path="notes.md"), "Cut off:\n```py\nx =", "Second")
    agent = await make_agent(model)
    assert "nothing to export" in (await agent.submit("/export")).error
    for line in ("Read <it>", "!echo shared", "More", "/compact", "/export 'out/my log.md'"):
        await agent.submit(line)
    text = Path("out/my log.md").read_text()
    assert text.startswith("# Read \\<it\\>\n\n## You\n\nRead <it>\n\n## Assistant\n")
    assert "**Result of read notes.md**\n\n````text\n" in text
    assert "x =\n```\n\n**You ran: echo shared**" in text and "Compacted into" in text


async def test_the_page_keeps_all_text_as_text_and_fetches_nothing(make_agent):
    agent = await make_agent(ScriptedModel())
    agent.session.rename(MARKUP)
    answer = f"**bold** {MARKUP} [a](javascript:alert(1)) ![b](http://127.0.0.1/b.png) \x1b[2J"
    for message in (
        UserMessage([Text(MARKUP), Text(MARKUP), Image('AAAA" onload="x', '"><script>')]),
        AssistantMessage(
            [Text(answer)], [ToolCall("1", MARKUP, {"path": MARKUP})], meta={"reasoning": MARKUP}
        ),
        ToolMessage("1", [Text(MARKUP)], details={"diff": f"+{MARKUP}"}),
    ):
        agent.session.append(message)
    await agent.submit("/export page.HTML")
    page = Page(Path("page.HTML").read_text())
    assert "strong" in page.tags and not {"script", "link"} & page.tags
    assert page.text.count(MARKUP) >= 9 and "\x1b" not in page.text
    assert not [name for name, _ in page.attributes if name.startswith("on")]
    assert [value[:5] for name, value in page.attributes if name == "src"] == ["data:"]
    assert not [value for name, value in page.attributes if name == "href" and "script" in value]


async def test_no_file_is_replaced_without_a_yes(make_agent, letscode_project):
    Path("mine.md").write_text("mine")
    agent = await make_agent(ScriptedModel(), ui=RecordingUI(False, True))
    for line in ("hello", "/export", "/export .", "/export html"):
        await agent.submit(line)
    assert sorted(p.name[17:] for p in Path().glob("letscode-*")) == ["-2.md", ".html", ".md"]
    assert "left as it is" in (await agent.submit("/export mine.md")).error
    assert Path("mine.md").read_text() == "mine"
    await agent.submit("/export mine.md")
    assert "hello" in Path("mine.md").read_text()
    assert "cannot be replaced" in (await agent.submit(f"/export {agent.session.path}")).error
    assert "Give another path" in (await agent.submit("/export mine.md/below.md")).error


async def test_an_export_is_private_and_holds_no_secret(make_agent):
    agent = await make_agent(ScriptedModel("Use k7Qp2<Lm9&Zx4."), ui=(ui := RecordingUI()))
    await agent.submit("Make up a key")
    Path("api").mkdir()
    Path("api/.env").write_text("API_TOKEN=k7Qp2<Lm9&Zx4\n")
    Path("old.html").write_text("readable by all")
    ui.answers.append(True)
    for name in ("new.md", "new.json", "old.html"):
        await agent.submit(f"/export {name}")
        text = Path(name).read_text()
        assert "k7Qp2" not in text and "secret:API" in text
        assert Path(name).stat().st_mode & 0o777 == 0o600


async def test_an_export_masks_a_secret_that_json_would_escape(make_agent):
    line = 'DB_PASSWORD="swordfish"'
    edits = [{"path": "missing.py", "old_string": "x", "new_string": line}]
    agent = await make_agent(ScriptedModel(call("edit", edits=edits), f"Set {line}."))
    await agent.submit("Make up a password")
    Path(".env").write_text(f"{line}\n")
    for name in ("new.md", "new.json", "new.html"):
        await agent.submit(f"/export {name}")
        text = Path(name).read_text()
        assert "swordfish" not in text and "secret:DB_PASSWORD" in text


async def test_atif_has_a_step_for_all_that_the_model_saw(make_agent):
    Path("a.txt").write_text("alpha\n")
    both = [call("read", path="a.txt"), call("read", path="missing.txt")]
    agent = await make_agent(ScriptedModel(both, "", "<think>Easy.</think>Alpha."))
    agent.session.append(ModelChange("scripted").entry())
    assert "nothing to export" in (await agent.submit("/export atif")).error
    await agent.prompt("Read it.", [Image("aW1hZ2U=", "image/png")])
    await agent.submit("/export atif")
    trajectory = json.loads(next(Path().glob("letscode-*.json")).read_text())
    prompt, reading, _, nudge, answer = steps = trajectory["steps"]
    assert [step["step_id"] for step in steps] == [1, 2, 3, 4, 5]
    assert (prompt["source"], prompt["message"]) == ("user", "Read it.\n\n[image/png]")
    found, missing = reading["observation"]["results"]
    assert "alpha" in found["content"] and missing["extra"] == {"is_error": True}
    assert missing["source_call_id"] == reading["tool_calls"][1]["tool_call_id"]
    assert nudge["source"] == "system" and "was empty" in nudge["message"]
    assert (answer["message"], answer["reasoning_content"]) == ("Alpha.", "Easy.")
    assert trajectory["final_metrics"]["total_prompt_tokens"] == agent.usage.input_tokens
