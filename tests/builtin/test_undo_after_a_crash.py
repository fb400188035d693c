import os
import select
import subprocess
import time
from pathlib import Path

from letscode.testing import ScriptedModel, call
from tests.frontends.host import hosted
from tests.support import LETSCODE


def test_a_killed_run_is_undone_and_later_work_stays(letscode_project, letscode_home):
    Path("a").write_text("original")
    command = "echo agent > a; touch made; sleep 0.05; kill -9 $(cat ../pid)"
    with hosted(ScriptedModel(call("bash", command=command)), "-p", "--yolo", "work") as host:
        Path("../pid").write_text(str(host.process.pid))
        assert host.finish() == -9
    while not list(letscode_home.glob(".letscode/checkpoints/*/runs/*.died")):
        time.sleep(0.01)
    time.sleep(0.05)  # File times advance in ticks.
    Path("mine").write_text("typed afterwards")

    undo = subprocess.run([LETSCODE, "-c", "/undo"], input="", capture_output=True, text=True)
    assert undo.returncode == 0 and "Removed: made" in undo.stdout
    assert (sorted(os.listdir()), Path("a").read_text()) == ([".git", "a", "mine"], "original")


def test_commands_and_jobs_do_not_outlive_a_kill(letscode_project):
    os.mkfifo("../held")
    steps = [call("bash", command=f"exec 3>../held; echo >&3; sleep 60 {end}") for end in "&;"]
    held = os.open("../held", os.O_RDWR)
    with hosted(ScriptedModel(*steps), "-p", "--yolo", "work") as host, open("../held") as reader:
        host.process.stdin.close()
        assert reader.read(2) == "\n\n"
        os.close(held)
        time.sleep(0.2)  # The watcher starts just after the command.
        host.process.kill()
        assert select.select([reader], [], [], 20)[0] and reader.read() == ""
