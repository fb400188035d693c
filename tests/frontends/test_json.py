import signal

import pytest

from letscode.testing import ScriptedModel, call
from tests.frontends.host import hosted
from tests.support import put

pytestmark = pytest.mark.usefixtures("letscode_project")


@pytest.mark.parametrize(("check", "exit_code"), [("true", 0), ("false", 1)])
def test_the_last_line_has_the_answer_usage_and_receipt(check, exit_code):
    model = ScriptedModel(call("write", path="a", content="x\n"), *["Written."] * 4)
    with hosted(model, "--mode", "json", "--yolo", "--check", check, "write a") as host:
        assert host.finish() == exit_code
    result = host.lines[-1]
    assert host.kinds[-2:] == ["agent_end", "result"] and "tool_execution_end" in host.kinds
    assert (result["text"], result["exit_code"]) == ("Written.", exit_code)
    assert result["usage"]["input_tokens"] > 0 and result["session_id"]
    assert result["receipt"]["files"] == [
        {"path": "a", "change": "added", "added": 1, "removed": 0, "ignored": False}
    ]
    assert result["receipt"]["check"]["exit_code"] == exit_code


def test_an_interrupted_run_still_ends_with_a_result():
    model = ScriptedModel("word " * 20_000)
    with hosted(model, "--mode", "json", "talk", delay=0.01, takes_signals=True) as host:
        host.process.stdin.close()
        host.until("message_update")
        host.process.send_signal(signal.SIGINT)
        assert host.finish() == 130
    assert (host.lines[-1]["error"], host.lines[-1]["text"][:2]) == ("aborted", "wo")


def test_json_and_rpc_carry_the_same_verdict():
    receipts = []
    for mode in (["json", "go"], ["rpc"]):
        put("test.sh", "exit 1\n")
        model = ScriptedModel(call("bash", command="echo exit 0 > test.sh"))
        with hosted(model, "--check", "sh test.sh", "--mode", *mode) as host:
            done = host.ask("prompt", text="go") if mode == ["rpc"] else None
            assert host.finish() == (0 if done else 3)
        receipts.append((done["result"] if done else host.lines[-1])["receipt"])
    assert receipts[0] == receipts[1] and receipts[0]["verdict"] == "weakened"
