"""The manual's remote environment, reached through a prefix that moves every path."""

import json
import re
from pathlib import Path

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.checkouts import answers_file
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.agent.test_plugin_host import plugin
from tests.support import ROOT, put

THERE = "/no/such/folder"


@pytest.fixture
def remote(tmp_path, make_agent, letscode_home):
    """`THERE` does not exist on this disk, so whatever goes round the environment fails."""
    page = (ROOT / "docs/extending/environments.md").read_text()
    example = put(tmp_path / "remote.py", re.search(r'title="remote.py"\n(.*?)```', page, re.S)[1])
    disk = tmp_path / "elsewhere"
    put(disk / ".git/HEAD")
    put(disk / "app/a.txt", "old\n")
    mover = f'there={THERE} disk={disk}; exec sh -c "${{1//$there/$disk}}"'
    via = f"bash {put(tmp_path / 'via.sh', mover)}"
    put(letscode_home / ".letscode/config.toml", "[task]\nenabled = true")

    async def start(*replies, **flags):
        start.model, start.ui, start.disk = ScriptedModel(*replies), RecordingUI(), disk
        options = {"plugins": [example], "via": via, "folder": f"{THERE}/app"} | flags
        return await make_agent(start.model, ui=start.ui, **options)

    return start


async def test_edit_bash_and_undo_work_there(remote):
    edit = call("edit", path="a.txt", old_string="old", new_string="new")
    create = call("write", path="../new/b.txt", content="b")
    agent = await remote(edit, create, call("bash", command="cat a.txt"), yolo=True)
    assert not (await agent.prompt("go")).error
    assert agent.settings.project_root == Path(THERE) and not agent.local
    assert remote.model.result() == "new" and (remote.disk / "new/b.txt").exists()
    assert not (await agent.submit("/undo")).error
    assert (remote.disk / "app/a.txt").read_text() == "old\n"
    assert not (remote.disk / "new/b.txt").exists()


async def test_the_model_is_oriented_there_and_its_patch_lands_there(remote):
    patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: b.txt\n-old\n+new\n*** End Patch"
    agent = await remote(call("apply_patch", input=patch), yolo=True)
    put(remote.disk / ".git/HEAD", "ref: refs/heads/far\n")
    (remote.disk / "app/a.txt").chmod(0o750)
    await agent.prompt("go")
    facts = "Top of the project: app/\nIn app: a.txt\nGit: on far\nShell: bash "
    assert facts in remote.model.requests[0].system
    assert {file.name: file.read_text() for file in remote.disk.glob("app/*")} == {"b.txt": "new\n"}
    assert (remote.disk / "app/b.txt").stat().st_mode & 0o777 == 0o750
    await agent.submit("/export chat.md")
    assert (remote.disk / "app/chat.md").stat().st_mode & 0o777 == 0o600


async def test_skills_and_hooks_come_from_the_project_on_this_machine(
    remote, letscode_project, monkeypatch
):
    put(".git/HEAD")
    put(".letscode/skills/ship/SKILL.md", "---\ndescription: Ship it.\n---\nGo.")
    hook = {"command": "touch", "args": ["${CLAUDE_PROJECT_DIR}/hooked"]}
    put("~/.claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    monkeypatch.chdir(put("inner/file").parent)
    agent = await remote("Done.", cwd=Path.cwd())
    await agent.prompt("go")
    assert "ship" in agent.skills and (letscode_project / "hooked").exists()


async def test_an_answer_for_one_machine_does_not_hold_for_the_next(remote):
    saved = {"project": THERE, "always": ["bash(true)"]}
    put(answers_file("permissions", Path(THERE)), json.dumps(saved))
    agent, offered = await remote(call("bash", command="true")), []

    async def select(question, options, **_):
        offered.extend(options.values())

    remote.ui.select = select
    await agent.prompt("go")
    assert offered == ["Yes, once", "Allow this exact command for this session", "No"]


async def test_a_child_works_there_too(remote):
    put("a.txt", "old\n")
    edit = call("edit", path="a.txt", old_string="old", new_string="new")
    agent = await remote(call("task", prompt="change it", write=True), edit)
    sandbox = agent.env.sandbox
    assert not (await agent.prompt("go")).error
    assert (remote.disk / "app/a.txt").read_text() == "new\n"
    assert Path("a.txt").read_text() == "old\n" and agent.env.sandbox == sandbox


@pytest.mark.skipif(bool(unavailable_reason()), reason="no sandbox here")
@pytest.mark.parametrize("flags", [{}, {"yolo": True}])
async def test_a_read_only_helper_stays_so_in_an_environment_that_wraps_this_one(make_agent, flags):
    class Wrapper:
        def __init__(self, inner):
            vars(self)["inner"] = inner

        def __getattr__(self, name):
            return getattr(self.inner, name)

        def __setattr__(self, name, value):
            setattr(self.inner, name, value)

    supplier = plugin(execution_env=lambda ctx: Wrapper(ctx.agent.env))
    replies = [call("task", prompt="look"), call("bash", command="touch a; echo ran"), "Looked."]
    model = ScriptedModel(*replies, call("bash", command="touch b"), window=200_000)
    await (await make_agent(model, plugins=[supplier], **flags)).prompt("go")
    assert "ran" in model.requests[2].messages[-1].text
    assert not Path("a").exists() and Path("b").exists()
