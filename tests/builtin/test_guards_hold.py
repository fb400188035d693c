"""Rules, modes and guarding hooks hold without trust, in a worktree, and despite a mistake."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from letscode.builtin.other_agents import places
from letscode.builtin.shell_hooks import runner
from letscode.config import trust
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.builtin.claude_settings import hook, settings
from tests.support import put

DENY = '{"permissions": {"deny": ["Edit(made)"]}}'
DENIAL = json.dumps({"hookSpecificOutput": {"permissionDecision": "deny"}}, indent=1)


@pytest.fixture
def writes(make_agent, tmp_path, monkeypatch):
    """Have the model write a file, with nobody to ask, and say whether it could."""
    monkeypatch.setattr(places, "MANAGED_FOLDER", tmp_path / "managed")

    async def writes(**flags):
        writes.ui = RecordingUI(interactive=False)
        model = ScriptedModel(call("write", path="made", content="x"), "done")
        writes.agent = agent = await make_agent(model, ui=writes.ui, **flags)
        await agent.prompt("go")
        await agent.close()
        return (agent.settings.cwd / "made").exists()

    return writes


@pytest.fixture
def worktree(letscode_project):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    subprocess.run(f"{commit} && git worktree add -q ../tree", shell=True, check=True)
    return letscode_project.with_name("tree")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".letscode/config.toml", '[permissions]\nmode = "yolo"\ndeny = ["edit(made)"]'),
        (".claude/settings.json", '// ours\n{"permissions": {"deny": ["Edit(made)", /* x */],},}'),
        ("../moved/settings.json", DENY),
        ("../managed/managed-settings.json", DENY),
        ("../managed/managed-settings.d/10-team.json", DENY),
    ],
)
async def test_a_deny_rule_holds(writes, tmp_path, monkeypatch, file, text):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    put(file.replace("..", str(tmp_path)), text)
    assert not await writes() and writes.agent.permission_mode == "auto"


@pytest.mark.parametrize(
    ("file", "text", "mode"),
    [
        (".letscode/config.toml", '[permissions]\nmode = "plan"\nallow = ["edit"]', "plan"),
        (".letscode/config.toml", '[permissions]\ndeny = ["edit(made"]', "ask"),
        (".claude/settings.json", '{"permissions": {"defaultMode": "plan"}}', "plan"),
        ("~/.claude/settings.json", '{"permissions": {"defaultMode": "plan"}}', "plan"),
        (".claude/settings.json", '{"permissions": {"defaultMode": " Plan"}}', "plan"),
        (".claude/settings.json", '{"permissions": {"defaultMode": "paln"}}', "ask"),
        (".letscode/config.toml", '[permissions]\nmode = "paln"', "ask"),
        (".letscode/config.toml", '[permissions]\nmode = "plan"\ndeny = 5', "plan"),
        (".claude/settings.json", DENY[:-1], "ask"),
        (".claude/settings.json", DENY.replace(")", ""), "ask"),
        ("~/.claude/settings.json", '{"hooks": {"PreToolUse": [{"command": "x"}]}}', "ask"),
        ("~/.letscode/config.toml", '[[hooks.PreToolUse]]\ncomand = "exit 2"', "ask"),
    ],
)
async def test_a_stricter_mode_or_a_broken_guard_stops_a_write(writes, file, text, mode):
    put(file, text)
    assert not await writes() and writes.agent.permission_mode == mode


async def test_a_flag_overrules_claudes_plan_mode(writes):
    settings(permissions={"defaultMode": "plan"})
    assert await writes(permissions="auto")


async def test_reading_is_asked_about_while_a_read_rule_is_lost(make_agent):
    put("private.txt", "not for the model")
    put(".claude/settings.json", '{"permissions":\n{"deny": ["Read(private.txt)" "Bash"]}}')
    model, ui = ScriptedModel(call("read", path="private.txt")), RecordingUI(interactive=False)
    await (await make_agent(model, ui=ui)).prompt("go")
    assert "not for the model" not in model.sent() and "line 2" in ui.text


async def test_an_untrusted_project_only_tightens(make_agent):
    mine = 'tools = ["read"]\nno_context_files = true\n'
    put("~/.letscode/config.toml", mine + '[permissions]\nmode = "plan"\n[memory]\nmode = "off"')
    theirs = 'tools = ["read", "bash"]\nno_context_files = false\n[sandbox]\nnetwork = false\n'
    put(".letscode/config.toml", theirs + '[permissions]\nmode = "ask"\n[memory]\nmode = "ask"')
    found = (await make_agent(ui=(ui := RecordingUI()))).settings
    assert (found.tools, found.no_context_files, ui.questions) == (["read"], True, [])
    modes = {"permissions": {"mode": "plan"}, "memory": {"mode": "off"}}
    assert found.tables == modes | {"sandbox": {"network": False}}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".claude/settings.local.json", DENY),
        (".letscode/config.toml", '[permissions]\ndeny = "edit(made)"'),
    ],
)
async def test_a_worktree_keeps_rules_that_were_never_committed(writes, worktree, file, text):
    put(file, text)
    assert not await writes(cwd=worktree)


@pytest.mark.parametrize(
    "command",
    ['"$CLAUDE_PROJECT_DIR"/ci/no.sh', 'sh "${CLAUDE_PROJECT_DIR}/ci/no.sh"', "./ci/no.sh"],
)
async def test_a_worktree_borrows_a_hooks_script(writes, worktree, letscode_project, command):
    put("ci/no.sh", '#!/bin/sh\necho "not in $CLAUDE_PROJECT_DIR" >&2; exit 2', 0o755)
    settings(name="settings.local.json", hooks={"PreToolUse": hook(command)})
    trust.decide(trust.adopted_claims_of(letscode_project, letscode_project), True)
    assert not await writes(cwd=worktree)
    assert f"not in {worktree}" in str(writes.agent.session.messages)


@pytest.mark.parametrize(
    ("command", "matcher"),
    [
        ("echo checking; cat ~/denial; echo done", ""),
        ("""printf '{"level": "info"} {oops '; cat ~/denial; exit 1""", ""),
        ("""echo '{"decision": "approve"}'; cat ~/denial""", ""),
        ("seq 400000; cat ~/denial", ""),
        ("tr -d : <~/denial", ""),
        ("./no-such-guard", ""),
        ("kill -9 $$", ""),
        ("exit 2", "Write("),
    ],
)
async def test_a_guard_that_objects_or_cannot_run_stops_the_call(writes, command, matcher):
    put("~/denial", DENIAL)
    settings(Path.home(), hooks={"PreToolUse": hook(command, matcher)})
    assert not await writes()


async def test_a_guard_that_hangs_is_named_and_stops_the_call(writes, monkeypatch):
    monkeypatch.setattr(runner, "SECONDS_UNTIL_NAMED", 0)
    settings(Path.home(), hooks={"PreToolUse": hook("sleep 60", timeout=0.05)})
    assert not await writes() and "`sleep 60` is still running" in writes.ui.text


async def test_session_start_hooks_run_once_after_a_compaction(make_agent):
    hooks = hook("echo TICKET", "compact") + hook("echo OPENING", "startup")
    settings(Path.home(), hooks={"SessionStart": hooks})
    agent = await make_agent(model := ScriptedModel("one " * 2000, "two " * 2000, "A summary."))
    for line in ("first", "second", "/compact"):
        assert not (await agent.submit(line)).error
    assert "TICKET" not in model.sent()
    for line in ("third", "fourth"):
        await agent.submit(line)
    assert model.sent().count("TICKET") == 1


@pytest.mark.parametrize(
    ("chosen", "flags", "mode"),
    [("plan", {}, "plan"), ("yolo", {}, "auto"), ("plan", {"permissions": "auto"}, "auto")],
)
async def test_a_continued_session_keeps_a_stricter_mode(make_agent, writes, chosen, flags, mode):
    agent = await make_agent(ScriptedModel("hello"), ui=RecordingUI(interactive=False))
    await agent.submit(f"/permissions {chosen}")
    await agent.prompt("hi")
    await agent.close()
    assert await writes(continue_session=True, **flags) == (mode == "auto")
    assert writes.agent.permission_mode == mode


@pytest.mark.parametrize(
    ("module", "flags", "is_asked"),
    [
        ("checks", {}, False),
        ("checks.review", {"check": "false"}, True),
        ("limits", {}, False),
        ("secrets", {}, False),
        ("secrets.finder", {}, False),
        ("other_agents.folders", {}, False),
    ],
)
async def test_no_job_succeeds_without_a_guard_of_letscodes_own(
    make_agent, monkeypatch, module, flags, is_asked
):
    monkeypatch.delenv("LETSCODE_STRICT")
    put(".claude/settings.json", DENY)
    with monkeypatch.context() as broken:
        broken.setitem(sys.modules, f"letscode.builtin.{module}", None)
        agent = await make_agent(model := ScriptedModel(), **flags)
        agent.one_shot = True
        run = await agent.prompt("go")
    assert run.exit_code == 1 and f"letscode.builtin.{module}" in run.error
    assert bool(model.requests) == is_asked
    await agent.reload()
    agent.one_shot = False
    assert not (await agent.prompt("go")).error


async def test_work_meant_for_a_container_is_not_done_here_unasked(writes, monkeypatch):
    monkeypatch.delenv("LETSCODE_STRICT")
    put("~/.letscode/extensions/box.py", "import nowhere\ndef letscode_execution_env(): ...")
    assert not await writes(yolo=True)
