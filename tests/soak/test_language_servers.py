"""Language servers that are killed at random, and a letscode that is killed while one works."""

import os
import random
import signal
import sys

import pytest

import letscode_lsp
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.soak.endurance import FULL, needs_proc, processes_in
from tests.support import ROOT, put, start_letscode, wait_until

pytestmark = needs_proc
EDITS, KILLS = (300, 30) if FULL else (2, 1)
TOY_SERVER = ROOT / "plugins/letscode-lsp/tests/fixtures/toy_server.py"


@pytest.fixture
def control(tmp_path, letscode_project, letscode_home):
    folder = put(tmp_path / "control/starts").parent
    command = [sys.executable, "-S", str(TOY_SERVER), str(folder)]
    server = f"command = {command}\nextensions = ['.toy']\nruns_project_code = false"
    put(letscode_home / ".letscode/config.toml", f"[lsp]\nwait = 60\n[lsp.servers.toy]\n{server}\n")
    return folder


def started(control):
    return [int(pid) for pid in (control / "starts").read_text().split()]


def breaking(number):
    return call("write", path="a.toy", content=f"BAD {number}\n", overwrite=True)


async def test_a_killed_server_is_replaced_and_nothing_piles_up(
    control, make_agent, letscode_project
):
    chance, model = random.Random(1), ScriptedModel()
    agent = await make_agent(model, plugins=[letscode_lsp])
    descriptors = []
    for number in range(EDITS):
        model.add(breaking(number))
        await agent.prompt("go")
        assert model.result().endswith(f"a.toy:1: BAD {number}")
        descriptors.append(len(os.listdir("/proc/self/fd")))
        if chance.random() < 0.5:
            pid = started(control)[-1]
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda pid=pid: not os.path.exists(f"/proc/{pid}"))
    assert len(started(control)) > 1
    assert descriptors[-1] <= descriptors[0] + 4
    await agent.close()
    wait_until(lambda: not processes_in(letscode_project))


def test_a_killed_letscode_leaves_no_server(control, letscode_project):
    put(control / "hold")  # So it does not notice that its input has closed.
    for number in range(KILLS):
        with ScriptedServer(ScriptedModel(breaking(number))) as server:
            process = start_letscode("-p", "go", server=server)
            wait_until(lambda number=number: len(started(control)) > number)
            process.kill()
            process.communicate()
        wait_until(lambda: not processes_in(letscode_project))
