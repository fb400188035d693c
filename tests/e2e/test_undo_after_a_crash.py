import os
import subprocess
import time
from pathlib import Path

from letscode.testing import ScriptedModel, call
from tests.e2e.hosting import LETSCODE, hosted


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
    assert undo.returncode == 0 and "changed since: mine" in undo.stdout
    assert (sorted(os.listdir()), Path("a").read_text()) == ([".git", "a", "mine"], "original")
