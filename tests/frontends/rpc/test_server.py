import itertools
import json
import signal
from pathlib import Path

import pytest

from letscode import ProviderError
from letscode.testing import ScriptedModel, call
from tests.frontends.host import hosted

FIXTURES = Path(__file__).parents[2] / "fixtures/rpc"
pytestmark = pytest.mark.usefixtures("letscode_project")


def shape(lines):
    """Each line's type, keys and id. How a reply is cut into updates is the server's affair."""
    shapes = ((line["type"], sorted(line), line.get("id")) for line in lines)
    return [key for key, _ in itertools.groupby(shapes) if key[0] != "tool_execution_update"]


def test_the_published_conversation_gets_replies_of_the_same_shape():
    model = ScriptedModel(
        call("bash", command="ls | wc -l"),
        "Counted the files.",
        ProviderError("temporary fault", status=500, retryable=True),
        "Noted.",
        "Goodbye.",
        "word " * 20_000,
    )
    waits = {"8": ("message_update", {}), "9": ("error", {}), "10": ("done", {"id": "8"})}
    waits |= dict.fromkeys((None, "11"), ("error", {}))
    with hosted(model, "--mode", "rpc", "--yolo", delay=0.01) as host:
        for line in (FIXTURES / "rpc-stdin.jsonl").read_bytes().splitlines():
            id = json.loads(line)["id"] if line.startswith(b"{") else None
            host.send(line)
            kind, fields = waits.get(id, ("done", {"id": id}))
            host.until(kind, **fields)
        assert host.finish() == 0
    published = list(map(json.loads, (FIXTURES / "rpc-stdout.jsonl").read_bytes().splitlines()))
    refusal = host.kinds.index("error")  # The story goes on for a moment after this.
    ours = host.lines[:refusal] + [x for x in host.lines[refusal:] if x["type"] != "message_update"]
    assert shape(ours) == shape(published)
    assert [x for x in ours if x["type"] == "error"] == [
        x for x in published if x["type"] == "error"
    ]
    texts = [x["message"]["content"] for x in ours if x["type"] == "message_update"]
    assert [{"type": "text", "text": "Counted the files."}] in texts


def test_a_plain_host_gets_only_protocol_lines_and_survives_bad_input(letscode_project):
    plugin = letscode_project / "noisy.py"
    plugin.write_text(
        "import os, letscode\n"
        "print('noise at import', flush=True); os.system('echo child at import')\n"
        "@letscode.hookimpl\n"
        "def letscode_run_end(ctx):\n"
        "    print('noise'); os.system('echo child; cat'); ctx.ui.show('shown')\n"
        "@letscode.hookimpl\n"
        "def letscode_session_end():\n"
        "    print('noise at the end')\n"
    )
    bad = [
        b"[1]",
        b"\xff\xfe",
        b'{"cmd": 3}',
        b'{"cmd": "prompt"}',
        b"[" * 99_999,
        b"x" * (17 << 20),
    ]
    model = ScriptedModel(call("write", path="a", content="x"), "one\u2028line")
    with hosted(model, "--mode", "rpc", "--permissions", "ask", "--plugin", str(plugin)) as host:
        for line in bad:
            host.send(line)
            assert host.until("error")["recoverable"]
        assert "limit" in host.lines[-1]["error"]
        host.send(cmd="prompt", text="work")  # The end of input lets the run finish.
        assert host.finish() == 0
    published = (FIXTURES / "rpc-stdout.jsonl").read_bytes().splitlines()
    assert set(host.kinds) <= {json.loads(line)["type"] for line in published}
    assert host.kinds[-3:] == ["agent_end", "done", "bye"]
    assert not Path("a").exists()  # There was nobody to ask.
    assert all(text in host.stderr for text in ("at import", "child", "shown", "at the end"))


def test_a_host_that_announces_itself_gets_questions_and_more_commands():
    model = ScriptedModel(
        call("write", path="a", content="x"), "Written.", call("bash", command="rm a")
    )
    with hosted(model, "--mode", "rpc", "--permissions", "ask") as host:
        host.ask("hello", protocol="letscode-rpc/1", ui=True, deltas_only=True, session_events=True)
        host.send(cmd="prompt", id=1, text="write a")
        question = host.until("ui_request")
        assert host.ask("state")["result"]["busy"] is True
        for request_id, value in [("ui-99", None), (question["request_id"], "no such option")]:
            host.send(cmd="ui_response", id="wrong", request_id=request_id, value=value)
            host.until("error", id="wrong")
        host.send(cmd="command", id="early", text="/undo")
        host.until("error", id="early", error="run in progress")
        once = question["options"][0]["value"]
        host.send(cmd="ui_response", request_id=question["request_id"], value=once)
        host.until("done", id=1)
        assert Path("a").read_text() == "x" and "notice" in host.kinds
        assert not any("message" in x for x in host.lines if x["type"] == "message_update")

        host.send(cmd="prompt", id=2, text="remove it")
        question = host.until("ui_request")
        host.send(cmd="abort")
        host.until("ui_cancel", request_id=question["request_id"])
        host.until("done", id=2)

        assert host.ask("command", text="/diff")["result"]["output"][0]["format"] == "diff"
        assert "Unknown command" in host.ask("command", text="/dance")["error"]
        assert "undo" in [c["name"] for c in host.ask("commands")["result"]["commands"]]
        assert host.ask("set_model", model="other")["result"]["model"].endswith("other")
        entries = host.ask("tree")["result"]["entries"]
        (answer,) = [entry for entry in entries if entry["text"] == "Written."]
        assert "no entry" in host.ask("move", entry_id="nowhere")["error"]
        host.ask("move", entry_id=answer["id"])
        assert host.lines[-2]["type"] == "session_change"
        assert host.ask("messages")["result"]["messages"][-1]["id"] == answer["id"]
        model.add("long " * 3000, "more " * 3000)
        model.side_replies.append("The summary.")
        host.ask("prompt", text="go on")
        host.ask("prompt", text="and on")
        assert "error" not in host.ask("compact")
        kinds = [m.get("kind") for m in host.ask("messages")["result"]["messages"]]
        assert "compaction" in kinds
        assert host.finish() == 0


def test_abort_cancels_the_question_that_a_move_asks():
    model = ScriptedModel("Hello.", call("write", path="a", content="x"), "Written.")
    with hosted(model, "--mode", "rpc", "--yolo") as host:
        host.ask("hello", protocol="letscode-rpc/1", ui=True)
        host.ask("prompt", text="hello")
        greeting = host.ask("messages")["result"]["messages"][-1]["id"]
        host.ask("prompt", text="write a")
        host.send(cmd="move", id="back", entry_id=greeting)
        question = host.until("ui_request")
        host.send(cmd="abort", id="stop")
        host.until("ui_cancel", request_id=question["request_id"])
        host.until("done", id="stop")
        assert Path("a").exists()
        assert host.finish() == 0


def test_a_host_with_a_prompt_area_gets_the_checklist_and_drafts():
    steps = ["Count the files"]
    with hosted(ScriptedModel(call("checklist", steps=steps)), "--mode", "rpc") as host:
        host.ask("hello", protocol="letscode-rpc/1", ui=True, prompt_area=True)
        host.ask("prompt", text="count")
        host.ask("command", text="/rewind 1")
    pinned = [text for line in host.lines if line["type"] == "pinned" for text in line["lines"]]
    assert "Count the files" in "".join(pinned) and {"type": "draft", "text": "count"} in host.lines


def test_another_protocol_is_fatal():
    with hosted(ScriptedModel(), "--mode", "rpc") as host:
        host.send(cmd="hello", id="1", protocol="other/9")
        assert host.until("error", id="1")["recoverable"] is False
        assert host.process.wait() == 2


def test_a_stalled_reader_holds_up_the_run_but_not_a_signal():
    model = ScriptedModel("word " * 20_000, "never")
    with hosted(model, "--mode", "rpc", takes_signals=True) as host:
        host.send(cmd="follow_up", text="a second turn")
        host.send(cmd="prompt", text="talk")
        host.until("message_update")
        host.process.send_signal(signal.SIGTERM)
        assert host.process.wait() != 0
    assert len(model.requests) == 1


def test_a_host_that_goes_away_ends_the_program():
    with hosted(ScriptedModel("word " * 20_000), "--mode", "rpc", delay=0.01) as host:
        host.send(cmd="prompt", text="talk")
        host.until("message_update")
        host.process.stdout.close()
        assert host.process.wait() == 1
        assert b"Traceback" not in host.process.stderr.read()


def test_a_redirect_keeps_the_running_command_and_a_command_runs_beside_it():
    slow = "echo held; until [ -e go ]; do sleep .02; done; exit 7"
    model = ScriptedModel(call("bash", command=slow), "redirected")
    with hosted(model, "--mode", "rpc", "--yolo") as host:
        host.ask("hello", ui=True)
        host.send(cmd="prompt", id="first", text="test it")
        host.until("tool_execution_update")
        assert "empty" not in host.ask("command", text="/tree")["result"]["output"][0]["text"]
        host.send(cmd="command", id="long", text="!sleep 100")
        assert host.ask("state")["result"]["busy"]
        host.ask("redirect", text="look at this instead")
        assert "moved" in model.result()
        Path("go").touch()
        assert "exit code 7" in host.until("notice", level="warning")["text"]
        assert host.kinds.count("agent_start") == 1
        host.until("agent_end")  # The job's end has woken the model.
        assert "exit code 7" in model.sent()
        assert host.finish() == 0
