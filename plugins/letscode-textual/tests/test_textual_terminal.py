import json
import os
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import LETSCODE, letscode, wait_until

COMMAND = [LETSCODE, "--frontend", "textual"]
QUESTION = call("write", path=".git/x", content="x")
SCREEN_RESTORED = "\x1b[?1049l"
USUAL_KEYS = "\x1b[>4m"


@pytest.mark.parametrize(
    ("reply", "ending", "exit_code"),
    [("Paris", "/quit\r", 0), (QUESTION, signal.SIGTERM, 143)],
)
def test_it_answers_in_a_terminal_and_hands_it_back(
    letscode_home, letscode_project, reply, ending, exit_code
):
    with ScriptedServer(ScriptedModel(reply)) as server:
        env = os.environ | server.env | {"TERM": "xterm-256color"}
        with pexpect.spawn(COMMAND[0], [*COMMAND[1:], "hi"], env=env, encoding="utf-8") as child:
            child.expect_exact("Esc cancels" if reply is QUESTION else reply)
            child.send(ending) if isinstance(ending, str) else child.kill(ending)
            child.expect(pexpect.EOF)
            assert SCREEN_RESTORED in child.before and USUAL_KEYS in child.before
            assert "Traceback" not in child.before
            assert child.wait() == exit_code


def test_a_command_that_asks_shows_what_it_asks_about(letscode_home, letscode_project):
    with ScriptedServer(ScriptedModel()) as server:
        env = os.environ | server.env | {"TERM": "xterm-256color"}
        line = "!echo hunk $((6*7)); sleep .2; read -p 'Stage? ' answer"
        with pexpect.spawn(COMMAND[0], [*COMMAND[1:], line], env=env, encoding="utf-8") as child:
            child.expect_exact(SCREEN_RESTORED)
            child.expect_exact("Stage? ")
            assert "hunk 42" in child.before


def test_without_a_terminal_it_names_the_alternative(letscode_home, letscode_project):
    done = subprocess.run(COMMAND, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2
    assert "--frontend basic" in done.stderr


KEEPS_DRAWING = """
import asyncio
from textual.message_pump import active_app
from letscode import hookimpl

@hookimpl
async def letscode_run_end():
    for _ in range(100):
        active_app.get().bell()
        await asyncio.sleep(0.001)
"""


def test_a_question_waits_for_the_next_terminal_when_one_closes(letscode_home, letscode_project):
    Path("drawing.py").write_text(KEEPS_DRAWING)
    with ScriptedServer(ScriptedModel(QUESTION)) as server:
        env = os.environ | server.env | {"TERM": "xterm-256color"}
        arguments = [*COMMAND[1:], "--plugin", "drawing.py", "hi"]
        with pexpect.spawn(COMMAND[0], arguments, env=env, encoding="utf-8") as child:
            child.expect_exact("Esc cancels")
            with open(os.devnull) as nothing:
                os.dup2(nothing.fileno(), child.child_fd)  # which hangs the terminal up
            wait_until(lambda: not child.isalive(), 30)
            assert child.exitstatus == 128 + signal.SIGHUP
        [session] = json.loads(letscode("ps", "--json").stdout)
        try:
            with pexpect.spawn(LETSCODE, ["attach", session["id"]], env=env) as child:
                child.expect_exact("\x1b[?1049h")
                child.expect_exact("Esc cancels")
                child.send("\x1c")
                child.expect_exact(SCREEN_RESTORED)
        finally:
            stopped = letscode("stop", session["id"])
        assert session["state"] == "waiting" and "Stopped" in stopped.stderr
