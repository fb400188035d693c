"""Sessions in the background are killed at random moments, and then carried on."""

import contextlib
import itertools
import os
import random
import re
import signal
import time
from pathlib import Path

from letscode.cli.background.roster import listings
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.soak.endurance import FULL, endlessly, needs_proc, processes_in, saved_branch
from tests.support import assert_valid, git, letscode, put, wait_until

SESSIONS, ROUNDS = (3, 12) if FULL else (2, 1)
WROTE = ("Wrote", "Created")


class Worker:
    """Writes file after file for each task, and notes every result that it has been shown."""

    def __init__(self):
        self.numbers = itertools.count()
        self.seen = {f"task {number}": set() for number in range(SESSIONS)}
        self.finishing = False

    def __call__(self, request):
        assert_valid(request)
        task = re.search(r"task \d", request.messages[0].text)[0]
        made = {c.id: c.arguments["path"] for m in request.messages for c in m.tool_calls}
        wrote = (m for m in request.messages if m.role == "tool" and m.text.startswith(WROTE))
        self.seen[task] |= {made[m.tool_call_id] for m in wrote}
        if self.finishing:
            return "Finished."
        name = f"file-{next(self.numbers)}.txt"
        return call("write", path=name, content=f"{name}\n" * 50)

    def wait_for_a_write_in_each_task(self):
        before = {task: len(names) for task, names in self.seen.items()}
        wait_until(lambda: all(len(self.seen[task]) > count for task, count in before.items()))


@needs_proc
def test_killed_sessions_lose_nothing(letscode_project, letscode_home, tmp_path):
    chance = random.Random(None if FULL else 1)
    put("a.txt", "one\n")
    git("add", ".")
    git("commit", "-qm", "first")
    worker = Worker()
    model = endlessly(ScriptedModel(window=2_000_000), worker)
    for _ in range(SESSIONS):  # Each request takes a reply before it puts one back.
        endlessly(model, worker)

    def start_all(server):
        for number in range(SESSIONS):
            words = ("--background", "--worktree", f"w{number}", "-c", f"Do task {number}.")
            assert letscode(*words, server=server).returncode == 0

    def forget_all():
        for session in listings():
            assert letscode("stop", session.id).returncode == 0

    with ScriptedServer(model) as server, contextlib.ExitStack() as clean_up:
        clean_up.callback(lambda: [os.kill(s.pid, signal.SIGKILL) for s in listings() if s.pid])
        for _ in range(ROUNDS):
            start_all(server)
            worker.wait_for_a_write_in_each_task()
            for session in chance.sample(listings(), SESSIONS):
                time.sleep(chance.uniform(0, 1 if FULL else 0.3))
                assert session.state == "working"
                os.kill(session.pid, signal.SIGKILL)
            wait_until(lambda: [s.state for s in listings()] == ["failed"] * SESSIONS)
            forget_all()
        worker.finishing = True
        start_all(server)
        wait_until(lambda: [(s.state, s.pid) for s in listings()] == [("done", None)] * SESSIONS)
    for number, session in enumerate(listings()):
        [saved] = letscode_home.glob(f".letscode/sessions/*/{session.session}.jsonl")
        text, folder = str(saved_branch(saved)), Path(session.folder)
        files = {file.name for file in folder.glob("file-*")}
        assert all(name in files and name in text for name in worker.seen[f"task {number}"])
        assert all((folder / name).read_text() == f"{name}\n" * 50 for name in files)
    assert all(worker.seen.values()) and not git("status", "--porcelain")
    wait_until(lambda: not processes_in(tmp_path))
    print(f"{SESSIONS * ROUNDS} kills; {sum(map(len, worker.seen.values()))} writes, none lost")
