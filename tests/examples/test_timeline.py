import re

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import ROOT, letscode, put

FLAGS = ["--plugin", str(ROOT / "examples/timeline.py"), "--frontend", "timeline"]


def test_each_step_is_a_timed_line_of_plain_text(letscode_project):
    put("a.txt", "a")
    replies = call("read", path="a.txt"), call("read", path="b.txt"), "One\x1b[2J.\nTwo."
    with ScriptedServer(ScriptedModel(*replies)) as server:
        done = letscode(*FLAGS, "Read them.", server=server)
    lines = [re.fullmatch(r"\d+:\d\d (\w+) +(.*)", line) for line in done.stdout.splitlines()]
    steps = [line.groups() for line in lines if line[1] not in ("info", "warning")]
    assert steps[:2] == [("start", 'read {"path": "a.txt"}'), ("done", "read")]
    assert steps[3][0] == "failed" and "b.txt" in steps[3][1]
    assert steps[4:] == [("model", "One."), ("model", "Two."), ("end", "exit code 0")]
    assert done.returncode == 0


def test_a_failure_is_logged_and_sets_the_exit_code(letscode_project):
    done = letscode(*FLAGS, "/no-such-command")
    assert re.search(r" error .*no-such-command", done.stdout)
    assert done.returncode and done.stdout.endswith(f"exit code {done.returncode}\n")
