"""The working directory, the reader of the output, or the terminal goes away."""

import os
import shutil
import threading

import pytest

from letscode.cli.background.roster import listings
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.frontends.terminal import IDLE, Terminal
from tests.soak.endurance import FULL, needs_proc, processes_in, saved_texts
from tests.support import LETSCODE, letscode, start_letscode, wait_until

BUSY = call("bash", command="echo working; touch started; sleep 300")
MODES = [("-p",), (), ("--mode", "json")]


def test_a_folder_deleted_before_launch(letscode_project):
    script = f'rm -rf "$PWD" && exec "{LETSCODE}" -p hello'
    done = letscode("-c", script, program="sh")
    assert (done.returncode, done.stdout) == (2, "")
    assert "The folder you are in does not exist. Change to one that does." in done.stderr


@pytest.mark.parametrize("mode", MODES if FULL else MODES[1:2])
def test_a_folder_deleted_in_a_run(letscode_project, letscode_home, mode):
    def delete(_):
        shutil.rmtree(letscode_project)
        return [call("read", path="a"), call("bash", command="ls"), call("read", path=".")]

    model = ScriptedModel(call("write", path="a", content="a"), delete, "It is gone.")
    with ScriptedServer(model) as server:
        done = letscode(*mode, "--yolo", "Work.", server=server)
    assert done.returncode == 0 and "It is gone." in done.stdout
    assert "Plugin" not in done.stdout + done.stderr and "b'/" not in done.stderr
    assert "The working folder no longer exists" in model.sent()
    assert saved_texts(letscode_home)[-1] == "It is gone."


async def test_commands_in_a_deleted_folder(make_agent, letscode_project):
    agent = await make_agent(ScriptedModel(call("write", path="a", content="a")))
    await agent.prompt("Work.")
    shutil.rmtree(letscode_project)
    assert str(letscode_project) in (await agent.submit("!ls")).error
    for line in ("/diff", "/context", "/reload", "/tree", "/fork"):
        assert (await agent.submit(line)).error is None
    assert (await agent.prompt("See @a")).text == "done"


@needs_proc
@pytest.mark.parametrize("mode", MODES if FULL else MODES[1:2])
def test_a_closed_pipe(letscode_project, letscode_home, tmp_path, mode):
    closed = threading.Event()
    answer = "A line of the answer.\n\n" * 50
    model = ScriptedModel(call("bash", command="sleep 300 &"), lambda _: closed.wait() and answer)
    with (
        ScriptedServer(model) as server,
        start_letscode(*mode, "--yolo", "Work.", server=server) as process,
    ):
        wait_until(lambda: len(model.requests) == 2)
        process.stdout.close()
        closed.set()
        remarks = process.stderr.read()
    assert process.returncode in (0, 1) and b"Error" not in remarks
    assert saved_texts(letscode_home)[-1].startswith("A line of the ")
    wait_until(lambda: not processes_in(tmp_path))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("mode", MODES if FULL else MODES[:1])
def test_output_that_cannot_be_written_is_a_failure(letscode_project, letscode_home, mode):
    with ScriptedServer(ScriptedModel()) as server, open("/dev/full", "wb") as full:
        process = start_letscode(*mode, "Work.", server=server, stdout=full)
        remarks = process.communicate()[1].decode()
    assert process.returncode == 1 and "Error" not in remarks
    assert "The output cannot be written: No space left on device" in remarks


@needs_proc
@pytest.mark.parametrize("moment", ["command", "idle", "streaming", "question"][: 4 if FULL else 1])
@pytest.mark.parametrize("nohup", [False, True][: 2 if FULL else 1])
def test_a_hung_up_terminal(letscode_project, letscode_home, tmp_path, moment, nohup):
    reply, sign, kept = {
        "idle": ("An answer.", "An answer.", "An answer."),
        "streaming": ("An answer. " * 5_000, "An answer.", "An answer."),
        "command": (BUSY, "sleep 300", "working"),
        "question": (BUSY, "Yes, once", "Cancelled before it ran."),
    }[moment]
    mode = "ask" if moment == "question" else "yolo"
    with (
        ScriptedServer(ScriptedModel(reply), delay=0.01) as server,
        Terminal("--permissions", mode, env=server.env, nohup=nohup) as terminal,
    ):
        terminal.wait_for(IDLE)
        terminal.say("Work.")
        terminal.wait_for(sign, *[IDLE] * (moment == "idle"))
        if moment == "command":
            terminal.wait_until((letscode_project / "started").exists)
        terminal.process.ptyproc.fileobj.close()
        wait_until(lambda: not terminal.process.isalive())
        assert terminal.process.exitstatus == 129
    if moment != "idle":  # A run goes on.
        [session] = listings()
        assert session.state == ("waiting" if moment == "question" else "working")
        letscode("stop", session.id)
    texts = saved_texts(letscode_home)
    assert texts[0] == "Work." and kept in texts[-1]
    wait_until(lambda: not processes_in(tmp_path))
