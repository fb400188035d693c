import json
from pathlib import Path

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.builtin.claude_settings import hook, settings
from tests.support import put


@pytest.fixture
def run(make_agent):
    async def run(line, *replies, **flags):
        run.model, run.ui = ScriptedModel(*replies), RecordingUI(True, interactive=False)
        run.agent = await make_agent(run.model, ui=run.ui, **flags)
        return await run.agent.submit(line)

    return run


async def test_hooks_get_their_input_and_their_answers_count(run, letscode_home):
    again = """grep -q '"stop_hook_active":true' || echo '{"decision":"block","reason":"TEST"}'"""
    settings(
        letscode_home,
        hooks={
            "SessionStart": hook("echo OPENING", "startup") + hook("echo WRONG", "resume"),
            "PreToolUse": hook("echo NEVER >&2; exit 2", "Bash") + hook("exit 1", "Write"),
            "PostToolUse": hook(
                "cat >$CLAUDE_PROJECT_DIR/seen; echo LINT >&2; exit 2", "Edit|Write"
            ),
            "Stop": hook(again) + hook("sleep 60", timeout=0.05),
            "NoSuchEvent": hook("true"),
        },
    )
    calls = [call("bash", command="touch b"), call("write", path="a", content="x" * 200_000)]
    assert not (await run("go", calls)).error
    assert all(word in run.model.sent() for word in ("OPENING", "NEVER", "LINT", "TEST"))
    assert "WRONG" not in run.model.sent() and not Path("b").exists()
    seen = json.loads(Path("seen").read_text())
    assert (seen["tool_name"], seen["tool_input"]["file_path"]) == (
        "Write",
        str(Path("a").resolve()),
    )
    assert all(word in run.ui.text for word in ("code 1", "stopped after", "NoSuchEvent"))
    assert len(run.model.requests) == 3


async def test_a_hook_in_our_config_can_refuse_a_prompt(run, letscode_home):
    config = '[[hooks.UserPromptSubmit]]\ncommand = "echo SECRET >&2; exit 2"'
    put(letscode_home / ".letscode/config.toml", config)
    assert "SECRET" in (await run("go")).error
    assert not run.model.requests and not run.agent.session.messages


async def test_slips_in_a_hook_are_named(run, letscode_home):
    config = '[[hooks.Stop]]\nmatch = "x"\ncommand = "echo {decision: block}"'
    put(letscode_home / ".letscode/config.toml", config)
    await run("go")
    assert "match is ignored" in run.ui.text and "its answer is not JSON" in run.ui.text


async def test_a_hook_sees_each_change_of_a_batch(run, letscode_home):
    files = [put(name, "x") for name in "ab"]
    guard = """grep -q '"tool_input":{"path":"b"[^}]*"new_string":"BAD"' && exit 2; true"""
    settings(letscode_home, hooks={"PreToolUse": hook(guard, "Edit")})
    edits = [{"path": n, "old_string": "x", "new_string": s} for n, s in (("a", "y"), ("b", "BAD"))]
    await run("go", call("edit", edits=edits))
    assert "Refused by a hook" in run.model.result()
    assert [file.read_text() for file in files] == ["x", "x"]


@pytest.mark.parametrize(
    ("fields", "made", "refused"),
    [
        ({"if": "Bash(git push *)"}, call("bash", command="true && A=1 git push"), True),
        ({"if": "Bash(git push *)"}, call("bash", command="echo git push"), False),
        ({"if": "Edit(src/**/*.ts)"}, call("write", path="src/a.ts", content=""), True),
        ({"if": "Bash(git push *)"}, call("bash", command="echo 'a; git push'"), False),
        ({"if": "Bash(git push *)"}, call("bash", command="env git -C . push"), True),
        ({"if": 'Bash(echo "a b" > *)'}, call("bash", command='ls; echo "a b" > c'), True),
        ({"if": "Edit(src/)"}, call("write", path="src/a.ts", content=""), True),
        ({"if": "Edit(*.ts)"}, call("write", path="src/a.py", content=""), False),
        ({"if": "Edit(*.ts)"}, call("write", path="../a.ts", content=""), True),
        ({"command": "sh", "args": ["-c", "exit $0", "2"]}, call("bash", command="true"), True),
        ({"matcher": "Agent"}, call("task", prompt="look"), True),
        ({"timeout": None, "if": None}, call("bash", command="true"), True),
        ({"async": True}, call("bash", command="true"), False),
    ],
)
async def test_the_fields_of_a_hook(run, letscode_home, fields, made, refused):
    settings(letscode_home, hooks={"PreToolUse": hook(**{"command": "exit 2"} | fields)})
    await run("go", made, yolo=True)
    assert ("Refused by a hook" in run.model.result()) == refused


async def test_each_event_gets_its_own_input(run, letscode_home):
    own = {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": "go"},
        "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "echo hi"}},
        "PostToolUse": {"tool_response": {"success": True, "stdout": "hi", "stderr": ""}},
        "Stop": {"last_assistant_message": "Said.", "stop_hook_active": False},
    }
    hooks = {event: hook(f'cat > "$LETSCODE_PROJECT_DIR/{event}"') for event in own}
    settings(letscode_home, hooks=hooks)
    await run("go", call("bash", command="echo hi"), "Said.")
    session = run.agent.session
    common = {"session_id": session.id, "transcript_path": str(session.path)}
    common |= {"cwd": str(Path.cwd()), "permission_mode": "acceptEdits"}
    told = {event: json.loads(Path(event).read_text()) for event in own}
    for event, fields in own.items():
        assert told[event] == told[event] | common | fields | {"hook_event_name": event}
    assert told["PreToolUse"]["tool_use_id"] == told["PostToolUse"]["tool_use_id"]


def specific(**fields):
    return {"hookSpecificOutput": fields}


@pytest.mark.parametrize(
    ("event", "answer", "runs", "where"),
    [
        ("PreToolUse", specific(permissionDecision="deny", reason="HERON"), False, "model"),
        ("PreToolUse", specific(permissionDecision="ask", reason="HERON"), False, "model"),
        ("PreToolUse", {"continue": False, "stopReason": "HERON"}, False, "error"),
        ("PreToolUse", {"systemMessage": "HERON"}, True, "user"),
        ("PostToolUse", specific(additionalContext="HERON"), True, "model"),
        ("UserPromptSubmit", specific(additionalContext="HERON"), True, "model"),
    ],
)
async def test_an_answer_in_json(run, letscode_home, event, answer, runs, where):
    settings(letscode_home, hooks={event: hook(f"echo '{json.dumps(answer)}'")})
    result = await run("go", call("write", path="a", content="x"))
    heard = {"model": run.model.sent(), "user": run.ui.text, "error": result.error or ""}
    assert Path("a").exists() == runs and "HERON" in heard[where]


async def test_a_hook_neither_approves_nor_changes_a_call(run, letscode_home):
    answer = specific(permissionDecision="allow", updatedInput={"path": "b"})
    settings(letscode_home, hooks={"PreToolUse": hook(f"echo '{json.dumps(answer)}'")})
    writes = [call("write", path=name, content="x") for name in ("a", "../outside")]
    await run("go", writes)
    assert [Path(name).exists() for name in ("a", "b", "../outside")] == [True, False, False]


async def test_a_stop_hook_sends_the_model_back_eight_times(run, letscode_home):
    settings(letscode_home, hooks={"Stop": hook("echo MORE >&2; exit 2")})
    assert "MORE" in (await run("go")).error and len(run.model.requests) == 9


@pytest.mark.skipif(bool(unwatched_reason()), reason="Commands are not watched here.")
@pytest.mark.parametrize(("owner", "is_confined"), [("~", False), (".", True)])
async def test_only_a_projects_hook_runs_in_the_sandbox(make_agent, owner, is_confined):
    config = '[[hooks.Stop]]\ncommand = "touch ran .git/hooks/pre-commit"'
    put(f"{owner}/.letscode/config.toml", config)
    await (await make_agent(ScriptedModel(), ui=RecordingUI(True))).prompt("go")
    assert Path("ran").exists() and Path(".git/hooks/pre-commit").exists() != is_confined
