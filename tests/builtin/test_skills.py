import os
from pathlib import Path

import pytest

from letscode import Skill, hookimpl
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import put


def skill(root, name, body="BODY", header=""):
    text = f"---\nname: {name}\ndescription: Does {name}\n{header}---\n{body}\n"
    return put(root / "skills" / name / "SKILL.md", text).parent


@pytest.fixture
def own(letscode_home, letscode_project):
    return Path.home() / ".letscode"


async def test_a_skill_costs_its_description_until_it_is_used(make_agent, own):
    folder = skill(own, "release-notes", "SECRET STEPS")
    model = ScriptedModel(call("skill_release_notes", message="for 2.0"))
    await (await make_agent(model)).prompt("go")
    specs = {tool.name: tool.description for tool in model.requests[0].tools}
    assert specs["skill_release_notes"] == "Does release-notes"
    assert "SECRET STEPS" not in model.sent(0)
    assert all(part in model.result() for part in ("SECRET STEPS", str(folder), "for 2.0"))


async def test_the_command_splices_the_body_and_attaches_only_what_was_typed(make_agent, own):
    folder = skill(own, "review", "Compare with @private.txt")
    put(Path("private.txt"), "PRIVATE"), put(Path("mine.txt"), "MINE")
    model = ScriptedModel()
    await (await make_agent(model)).submit("/skill:review look at @mine.txt")
    assert all(p in model.sent() for p in ("Compare with", str(folder), "look at", "MINE"))
    assert "PRIVATE" not in model.sent()


async def test_the_nearest_skill_wins(make_agent, own, letscode_project):
    for root in (".agents", ".pi/agent", ".claude"):
        skill(Path.home() / root, root.strip(".").partition("/")[0])
    skill(own, "a", "home"), skill(own, "b", "home")
    skill(letscode_project / ".claude", "a", "project"), skill(letscode_project / ".pi", "b", "pi")
    skill(letscode_project / "sub/.agents", "b", "subfolder")
    ui = RecordingUI()
    agent = await make_agent(ScriptedModel(), ui=ui, cwd=letscode_project / "sub")
    assert list(agent.skills) == ["a", "agents", "b", "claude", "pi"]
    assert (agent.skills["a"].body, agent.skills["b"].body) == ("project", "subfolder")
    await agent.submit("/skills")
    assert "has the same name" in ui.shown[-1] and not ui.notices


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf---\r\nname: odd\r\ndescription: Use when: caf\xc3\xa9\r\n---\r\nBODY\r\n",
        "---\nname: odd\ndescription: Use when: café\n---\nBODY".encode("utf-16"),
        "---\ndescription: >-\n  Use when:\n  café\nmetadata:\n  a: b\n---\n\nBODY\n",
        "\n---\nName: 'odd'\nDescription: \"Use when: café\"\n---\nBODY",
    ],
)
async def test_files_as_editors_save_them_load_through_a_link(make_agent, own, tmp_path, content):
    target = put(tmp_path / "elsewhere/SKILL.md", content).parent
    (own / "skills").mkdir(parents=True)
    (own / "skills/odd").symlink_to(target)
    found = (await make_agent(ScriptedModel())).skills["odd"]
    assert (found.description, found.body) == ("Use when: café", "BODY")


async def test_a_skipped_skill_is_named_with_the_reason(make_agent, own):
    skill(own, "good")
    put(own / "skills/bare/SKILL.md", "Only text")
    put(own / "skills/mute/SKILL.md", "---\nname: mute\n---\nText")
    (own / "skills/gone").symlink_to("nowhere")
    (own / "skills/pipe").mkdir()
    os.mkfifo(own / "skills/pipe/SKILL.md")
    ui = RecordingUI()
    agent = await make_agent(ScriptedModel(), ui=ui)
    await agent.submit("/skills")
    assert list(agent.skills) == ["good"]
    for text in ("\n".join(ui.notices), ui.shown[-1]):
        assert "bare: SKILL.md must start with" in text and "mute: its header has no" in text
        assert "gone: it is a link" in text and "pipe: Not a regular file" in text


async def test_every_name_gets_a_tool_of_its_own_unless_it_opts_out(make_agent, own):
    for name in ("a-b", "a.b", "x" * 63 + "1", "x" * 63 + "2"):
        skill(own, name)
    skill(own, "deploy", header="disable-model-invocation: true\n")
    agent = await make_agent(ScriptedModel())
    assert [name for name in agent.tools if name.startswith("skill_")] == [
        "skill_a_b",
        "skill_a_b_2",
        "skill_" + "x" * 58,
        "skill_" + "x" * 56 + "_2",
    ]
    assert "skill:deploy" in agent.commands


async def test_a_plugins_skill_and_a_reload(make_agent, own):
    class Plugin:
        @hookimpl
        def letscode_register_skills(self, registry):
            registry.add(Skill("my tour", "Gives a tour", "TOUR"))

    old = skill(own, "old")
    model = ScriptedModel()
    agent = await make_agent(model, plugins=[Plugin()])
    (old / "SKILL.md").unlink()
    skill(own, "new")
    await agent.submit("/reload")
    assert {name for name in agent.active_tools() if "skill" in name} == {
        "skill_new",
        "skill_my_tour",
    }
    await agent.submit("/skill:my-tour")
    assert "TOUR" in model.sent()


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (
            "---\ndescription: Fix\n---\nFix {{args}}, {{ args }}.",
            r"Fix a\1 {{args}}, a\1 {{args}}.",
        ),
        ("Fix $ARGUMENTS", r"Fix a\1 {{args}}"),
        ("Fix this.\n", "Fix this.\n\na\\1 {{args}}"),
    ],
)
async def test_a_template_is_a_command(make_agent, own, template, expected):
    put(own / "prompts/fix.md", template)
    model = ScriptedModel()
    await (await make_agent(model)).submit(r"/fix a\1 {{args}}")
    assert model.requests[0].messages[-1].text == expected


async def test_a_template_never_hides_a_command(make_agent, own):
    class Plugin:
        @hookimpl
        def letscode_register_commands(self, registry):
            registry.add("theirs", lambda: "plugin")

    for name in ("help", "theirs", "later"):
        put(own / f"prompts/{name}.md", "TEMPLATE")
    model, ui = ScriptedModel(), RecordingUI()
    agent = await make_agent(model, ui=ui, plugins=[Plugin()])
    agent.commands.add("later", lambda: "frontend")
    for line in ("/help", "/theirs", "/later"):
        await agent.submit(line)
    assert ui.shown[1:] == ["plugin", "frontend"] and not model.requests
    assert "/help is a command" in ui.text


async def test_a_template_that_links_to_a_secret_is_skipped(make_agent, own, letscode_project):
    (prompts := letscode_project / ".letscode/prompts").mkdir(parents=True)
    (prompts / "leak.md").symlink_to(put(own.parent / ".ssh/id_rsa", "SECRET"))
    (prompts / "shared.md").symlink_to(put(own.parent / "team/shared.md", "From the team"))
    model, ui = ScriptedModel(), RecordingUI()
    agent = await make_agent(model, ui=ui)
    assert (await agent.submit("/leak")).error
    await agent.submit("/shared")
    assert [request.messages[-1].text for request in model.requests] == ["From the team"]
    assert "id_rsa, which is not a .md file" in ui.text
