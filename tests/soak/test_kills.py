"""`kill -9` at random moments of a working run, each followed by `-c`; and gentler signals."""

import collections
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.soak.endurance import (
    FULL,
    endlessly,
    needs_proc,
    processes_in,
    saved_branch,
    session_file,
)
from tests.support import assert_valid, letscode, put, start_letscode, wait_until

SESSIONS, KILLS = (10, 50) if FULL else (1, 4)
FILES = ("a.txt", "b.txt", "c.txt")
WHOLE_LINES = 400
DIE_BEFORE_THE_RENAME = """
import os, sys

@sys.addaudithook
def die(event, about):
    if event == "os.rename" and str(about[1]).endswith("a.txt"):
        os.kill(os.getpid(), 9)
"""


def version(number):
    return f"version {number}\n" * WHOLE_LINES


def work(chance):
    """Each change leaves a file of equal lines, so a partial one shows."""
    name, number = chance.choice(FILES), chance.randrange(10**6)
    old = Path(name).read_text().partition("\n")[0] + "\n"
    new = f"version {number}\n"
    change = chance.choice(
        [
            call("write", path=name, content=version(number), overwrite=True),
            call("edit", path=name, old_string=old, new_string=new, replace_all=True),
            call("bash", command=f"echo {number}; wc -l {name}"),
        ]
    )
    return [call("read", path=name), change]


def announced(events):
    lines = events.read_bytes().split(b"\n")[:-1]
    ends = (json.loads(line) for line in lines if b"message_end" in line[:30])
    return [event["message"] for event in ends]


@pytest.mark.parametrize("seed", range(SESSIONS))
def test_kills_lose_nothing(letscode_project, letscode_home, tmp_path, seed):
    moments, choices = random.Random(seed), random.Random(seed)
    for name in FILES:
        Path(name).write_text(version(0))
    model = endlessly(ScriptedModel(window=32_000), lambda _: work(choices))
    events, errors = tmp_path / "events", tmp_path / "errors"
    finished, counts, launch_seconds = {}, collections.Counter(), 0

    def check_requests():
        for requests in (model.requests, model.side_requests):
            while requests:
                assert_valid(requests.pop())
                counts["requests"] += 1
        server.bodies.clear()

    def resumed(prompt):
        return any(prompt in m.text for request in model.requests for m in request.messages)

    def drafts():
        return set(os.listdir()) - {".git", *FILES}

    with ScriptedServer(model) as server:
        for kill in range(KILLS):
            prompt, left, began = f"Go on ({kill}).", drafts(), time.monotonic()
            with events.open("wb") as out, errors.open("wb") as err:
                words = ("-c", "--yolo", "--mode", "json", prompt)
                process = start_letscode(*words, server=server, stdout=out, stderr=err)
            try:
                if kill % 10 == 2:  # While it opens the session and recovers.
                    time.sleep(launch_seconds * moments.uniform(0.5, 1))
                else:
                    wait_until(lambda: resumed(prompt) or process.poll() is not None)  # noqa: B023
                    launch_seconds = time.monotonic() - began
                    assert not left & drafts()
                    time.sleep(launch_seconds * moments.uniform(0, 0.6))
            finally:
                process.kill()
            assert (process.wait(), errors.read_text()) == (-9, ""), events.read_text()[-2000:]

            finished |= {message["id"]: message for message in announced(events)}
            saved = {m["id"]: m for m in saved_branch(session_file(letscode_home))}
            assert [m for id_, m in finished.items() if saved.get(id_) != m] == []
            for name in FILES:
                text = Path(name).read_text()
                assert text == version(text.split()[1])
            counts["drafts that -c removed"] += len(drafts() - left)
            check_requests()

        model.replies[:] = ["All done."] * 2
        done = letscode("-c", "-p", "Finish.", server=server)
        assert (done.returncode, done.stdout, drafts()) == (0, "All done.\n", set())
        check_requests()
    branch = saved_branch(session_file(letscode_home))
    assert finished.keys() <= {message["id"] for message in branch}
    counts["compactions"] = sum(message.get("kind") == "compaction" for message in branch)
    print(f"\n{KILLS} kills, {len(finished)} finished messages, {dict(counts)}")


@needs_proc
@pytest.mark.parametrize("seed", range(60 if FULL else 1))
def test_a_signal_at_any_moment(letscode_project, letscode_home, tmp_path, seed):
    chance = random.Random(seed)
    number = chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
    for name in FILES:
        Path(name).write_text(version(0))
    model = endlessly(ScriptedModel(window=8_000), lambda _: work(chance))
    with ScriptedServer(model) as server:
        mode = chance.choice([["-p"], [], ["--mode", "json"]])
        process = start_letscode(*mode, "--yolo", "Go.", server=server, stdout=subprocess.DEVNULL)
        wait_until(lambda: model.requests)
        time.sleep(chance.uniform(0, 0.5))
        process.send_signal(number)
        remarks = process.communicate()[1].decode()
    assert process.returncode == 128 + number and "Error" not in remarks, remarks
    saved = saved_branch(session_file(letscode_home))
    calls = [made["id"] for message in saved for made in message.get("tool_calls", ())]
    assert calls == [message["tool_call_id"] for message in saved if message["role"] == "tool"]
    assert {*os.listdir()} == {".git", *FILES}
    wait_until(lambda: not processes_in(tmp_path))


def test_the_draft_of_a_killed_write_is_removed(letscode_project, tmp_path):
    put(Path("src/a.txt"), "old")
    model = ScriptedModel(call("edit", file_path="src/a.txt", old_string="old", new_string="new"))
    with ScriptedServer(model) as server:
        plugin = put(tmp_path / "deadly.py", DIE_BEFORE_THE_RENAME)
        assert letscode("-p", "--yolo", "--plugin", plugin, "go", server=server).returncode == -9
        assert len(os.listdir("src")) == 2
        letscode("-c", "-p", "go on", server=server)
    assert (os.listdir("src"), Path("src/a.txt").read_text()) == (["a.txt"], "old")
