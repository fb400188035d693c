"""The manual's tables agree with the code, and the files that it tells users to save work."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import get_args

import pytest

from letscode import Event, Receipt, Verdict
from letscode.frontends.rpc import queries
from letscode.frontends.rpc.commands import _SHAPES as RPC_COMMANDS
from letscode.llm.models.presets import PRESETS
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.support import ROOT, git, put


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page(name))


def names_in_table(name, heading):
    """Map each name in a table's first column to the names in its second."""
    table = page(name).partition(f"| {heading} |")[2].partition("\n\n")[0]
    rows = [[re.findall(r"`(\w+)`", cell) for cell in row.split("|")] for row in table.split("\n")]
    return {first: set(row[2]) for row in rows[2:] for first in row[1]}


def test_the_providers_and_their_keys_are_as_listed():
    hosted = {name: set(each.key_variables) for name, each in PRESETS.items() if each.needs_key}
    assert list(names_in_table("reference/providers.md", "Name").items()) == list(hosted.items())


def test_the_rpc_commands_and_their_fields_are_as_listed():
    fields = {name: set(shape.__struct_fields__) for name, shape in RPC_COMMANDS.items()}
    assert names_in_table("reference/protocols.md", "`cmd`") == fields


async def test_the_tools_and_their_arguments_are_as_listed(make_agent):
    listed = names_in_table("reference/tools.md", "Tool")
    model = ScriptedModel("Done.")
    await (await make_agent(model, tools=",".join(listed))).prompt("go")
    offered = {tool.name: set(tool.parameters["properties"]) for tool in model.requests[0].tools}
    assert offered == listed


@pytest.mark.parametrize(
    "name", ["guide/safety.md", "reference/permissions.md", "reference/configuration.md"]
)
async def test_a_config_works_without_a_warning(make_agent, letscode_home, name):
    put(letscode_home / ".letscode/config.toml", blocks(name, "toml")[0])
    (letscode_home / "data").mkdir()
    ui, model = RecordingUI(), ScriptedModel(call("bash", command="echo ran"))
    await (await make_agent(model, ui=ui)).prompt("go")
    assert (model.result(), ui.notices, ui.questions) == ("ran", [], [])


async def test_the_instructions_skill_and_template_reach_the_model(make_agent):
    instructions, skill, template = blocks("guide/instructions.md", "markdown")
    put("AGENTS.md", instructions)
    put("docs/style.md", "Prefer short names.")
    put(".letscode/skills/release-notes/SKILL.md", skill)
    put(".letscode/prompts/bugs.md", template)
    put("app.py", "answer = 41")
    model = ScriptedModel("None.", "Done.")
    agent = await make_agent(model)
    await agent.submit("/bugs @app.py")
    await agent.submit("/skill:release-notes")
    for text in ("Never edit", "Prefer short names.", "Review @app.py.", "answer = 41"):
        assert text in model.sent(0)
    assert "since the last tag" not in model.sent(0) and "since the last tag" in model.sent(1)


def test_the_events_and_their_fields_are_as_listed():
    listed = names_in_table("reference/protocols.md", "`type`")
    events = {event.__struct_config__.tag: event.__struct_fields__ for event in get_args(Event)}
    assert listed.keys() == events.keys()
    del events["session_change"]  # RPC words this one itself.
    assert not [kind for kind, fields in events.items() if not listed[kind] >= set(fields)]


def test_the_receipt_and_its_verdicts_are_as_listed():
    assert names_in_table("reference/protocols.md", "Key").keys() == {*Receipt.__struct_fields__}
    verdicts = re.findall(r"(?m)^\| `([a-z ]+)` \|", page("guide/checks.md"))
    assert sorted(verdicts) == sorted(get_args(Verdict))


async def test_the_keys_of_the_state_are_as_listed(make_agent):
    row = re.search(r"\| `state` \|(.+)", page("reference/protocols.md"))[1]
    assert re.findall(r"`(\w+)`", row) == list(queries.state(await make_agent(ScriptedModel())))


async def test_a_session_is_stored_where_the_manual_says(make_agent, letscode_home):
    agent = await make_agent(ScriptedModel(call("task", prompt="look")))
    await agent.prompt("go")
    await agent.submit("/name ours")
    folder = hashlib.sha256(bytes(Path.cwd())).hexdigest()[:12]
    stored = {file.name for file in (letscode_home / ".letscode/sessions" / folder).iterdir()}
    assert stored >= {f"{agent.session.id}.{ending}" for ending in ("jsonl", "name", "usage")}


async def test_without_a_session_nothing_of_it_is_kept(make_agent, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(put(tmp_path / "tmp/empty").parent))
    put("a", "HERON")
    model = ScriptedModel(call("bash", command="yes HERON | head -20000; rm a"), "HERON")
    agent = await make_agent(model, no_session=True)
    await agent.prompt("HERON")
    await agent.close()
    files = (file for file in tmp_path.rglob("*") if file.is_file())
    assert not [file for file in files if b"HERON" in file.read_bytes()]
    assert not list(Path.home().glob(".letscode/checkpoints/*"))


async def test_undo_covers_an_added_folder(make_agent, tmp_path):
    note = put(tmp_path / "other/note", "old")
    steps = [call("bash", command=f"echo new > {note}"), call("write", path=f"{note}2", content="")]
    agent = await make_agent(ScriptedModel(steps))
    await agent.submit(f"/add-dir {note.parent}")
    await agent.prompt("go")
    assert note.read_text() == "new\n"
    await agent.submit("/undo --yes")
    assert note.read_text() == "old" and list(note.parent.iterdir()) == [note]


async def test_a_path_in_quotes_and_a_folder_are_attached(make_agent):
    put("my notes.txt", "HERON")
    put("src/egret.py")
    model = ScriptedModel()
    await (await make_agent(model)).submit('See @"my notes.txt" and @src')
    assert "HERON" in model.sent() and "egret.py" in model.requests[0].messages[-1].text


async def test_the_users_instructions_are_edited_and_count_at_once(make_agent, letscode_home):
    model = ScriptedModel()
    agent = await make_agent(model, ui=RecordingUI("Be brief."))
    await agent.submit("/memory edit user")
    await agent.prompt("go")
    assert "Be brief." in (letscode_home / ".letscode/AGENTS.md").read_text()
    assert "Be brief." in model.sent()


async def test_an_empty_check_overrides_the_configured_one(make_agent):
    put("~/.letscode/config.toml", "[checks]\ncommand = 'false'")
    agent = await make_agent(ScriptedModel(call("write", path="a", content="")), check="")
    agent.one_shot = True
    run = await agent.prompt("go")
    assert (run.exit_code, Receipt.latest(run.messages).check) == (0, None)


@pytest.mark.skipif(not shutil.which("jq") or bool(unwatched_reason()), reason="No jq or sandbox.")
async def test_the_formatting_hook_works_and_is_undone(make_agent, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    put("~/.letscode/config.toml", blocks("reference/shell-hooks.md", "toml")[0])
    agent = await make_agent(ScriptedModel(call("write", path="my file.py", content="x=1")))
    await agent.prompt("go")
    assert Path("my file.py").read_text() == "x = 1\n"
    await agent.submit("/undo")
    assert not Path("my file.py").exists() and not agent.ui.questions


async def test_undo_names_continuing_only_in_a_new_session(make_agent):
    agent = await make_agent(ScriptedModel())
    assert "-c /undo" in (await agent.submit("/undo")).error
    await agent.prompt("go")
    await agent.submit("/undo")
    assert "no prompt is left" in (await agent.submit("/undo")).error


@pytest.mark.skipif(bool(unwatched_reason()), reason="No sandbox.")
async def test_a_clouds_login_is_closed_and_other_logins_are_masked(make_agent):
    secrets = [f"Zk39Lq0PwNc81MvBt72H{letter}" for letter in "abcde"]
    put("~/.s3cfg", f"secret_key = {secrets[0]}")
    put("~/.boto", f"gs_secret_access_key = {secrets[1]}")
    put("~/.databrickscfg", f"token = {secrets[2]}")
    put("~/.my.cnf", f"[client]\npassword={secrets[3]}")
    put("~/.nuget/NuGet/NuGet.Config", f'<add key="ClearTextPassword" value="{secrets[4]}" />')
    model = ScriptedModel(call("bash", command="grep -rh Zk39 ~ --exclude-dir=.letscode"))
    await (await make_agent(model)).prompt("go")
    assert model.result().count("[secret:") == 2
    assert not [secret for secret in secrets if secret in model.sent()]


@pytest.mark.skipif(bool(unwatched_reason()), reason="No sandbox.")
async def test_a_shells_exports_are_masked_and_its_history_is_closed(make_agent):
    secrets = [f"Zk39Lq0PwNc81MvBt72H{letter}" for letter in "abcde"]
    plain = 'export PATH="/nix/store/9xq2k7h1w0c5r8m3zfa6-go/bin:$PATH"\nexport GH_TOKEN=$(gh auth)'
    put("~/.bashrc", f"{plain}\n[ -t 0 ] && export STRIPE_SECRET_KEY='{secrets[0]}'\n")
    put("~/.zshrc", f"export DATABASE_URL=postgres://me:{secrets[1]}@db/shop # work\n")
    put("~/.profile", f'export A=b; export NPM_TOKEN="{secrets[3]}" DB_PASS={secrets[4]} C=d\n')
    put("~/.bash_history", f"curl -u me:{secrets[2]} example.test\n")
    model = ScriptedModel(
        call("bash", command="cat ~/.*rc ~/.profile; grep -rh curl ~ --exclude-dir=.letscode")
    )
    await (await make_agent(model)).prompt("go")
    assert plain in model.result() and model.result().count("[secret:") == 4
    assert 'NPM_TOKEN="[secret:NPM_TOKEN]" DB_PASS=[secret:DB_PASS] C=d' in model.result()
    assert not [secret for secret in secrets if secret in model.sent()]


@pytest.mark.skipif(bool(unwatched_reason()), reason="No sandbox.")
async def test_undo_keeps_what_the_user_pulled_and_saved(make_agent, tmp_path):
    lines = [f"line {number}\n" for number in range(20)]
    file = put("a.txt", "".join(lines))
    git("add", ".")
    git("commit", "-qm", "Start")
    git("clone", "-q", ".", theirs := tmp_path / "theirs")
    put(theirs / "a.txt", "".join(lines[:-1]))
    git("-C", theirs, "commit", "-qam", "Theirs")
    agent = await make_agent(ScriptedModel(call("bash", command="sed -i 1d a.txt; touch b")))
    await agent.prompt("go")
    git("pull", "-q", "--autostash", theirs, "HEAD")
    put(file, file.read_text().replace("line 9", "mine"))
    await agent.submit("/undo")
    assert file.read_text() == "".join(lines[:-1]).replace("line 9", "mine")
    assert not Path("b").exists() and git("log", "-1", "--format=%s") == "Theirs"
