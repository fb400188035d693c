"""One long run over HTTP in a 16k window, while one request in ten fails."""

import collections
import io
import itertools
import os
import random
import re
import socket
import statistics
import struct
import time
from pathlib import Path

from letscode.core.tokens import estimate_tokens
from letscode.testing import ScriptedModel, ScriptedServer, call
from letscode.testing.server import _Handler, _request
from letscode.util.json_text import from_json, to_json
from tests.soak.endurance import FULL, needs_proc, processes_in, saved_branch, session_file
from tests.support import assert_valid, put, start_letscode

TURNS = 2_000 if FULL else 110
WINDOW = 16_384
TIMEOUT = 5 if FULL else 60
NO_BACKOFF = "from letscode.llm import client\nclient.FIRST_DELAY = 0.001"


def piece(**delta):
    return to_json({"choices": [{"index": 0, "delta": delta}]})


class Faults:
    """Each method fails one request in its own way."""

    def rate_limit(http):
        http._reply(429, {"error": {"message": "Slow down"}}, {"Retry-After": "0"})

    def server_error(http):
        http._reply(500, {"error": {"message": "Internal error"}})

    def proxy_page(http):
        http._head(502, {"Content-Type": "text/html", "Content-Length": "20"})
        http.wfile.write(b"<h1>Bad Gateway</h1>")

    def overflow(http):
        http._reply(400, {"error": {"message": f"The maximum context length is {WINDOW} tokens"}})

    def no_answer(http):
        http.close_connection = True

    def reset(http):
        http._send(piece(content="VOID"))
        http.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(http.connection.detach())
        http.close_connection = True

    def cut_in_a_call(http):
        function = {"name": "bash", "arguments": '{"command": "touch VOID'}
        http._send(piece(tool_calls=[{"index": 0, "id": "VOID", "function": function}]))
        http.close_connection = True

    def ended_early(http):
        http._send(piece(content="VOID"))
        http.wfile.write(b"0\r\n\r\n")

    def error_in_the_stream(http):
        http._send(piece(content="VOID"))
        http._send(to_json({"error": {"type": "overloaded_error", "message": "Overloaded"}}))
        http.wfile.write(b"0\r\n\r\n")

    def garbage(http):
        http._send(b'{"choices": [\xff\x00')
        http.wfile.write(b"0\r\n\r\n")

    def silence(http):
        http._send(piece(content="VOID"))
        if FULL:
            http.rfile.read(1)  # Until the client gives up.
        http.close_connection = True


class Marathon(ScriptedModel):
    """Works for `TURNS` turns, and measures the client before each."""

    def __init__(self):
        super().__init__(*[self.turn] * TURNS, "All done.", window=WINDOW)
        self.chance = random.Random(8)
        self.samples, self.problems = [], []
        self.faults = collections.Counter()
        self.pid = self.served = 0
        self._kinds = itertools.cycle(name for name in vars(Faults) if not name.startswith("_"))
        self._failing = 0

    def turn(self, request):
        self.requests.clear()
        status = Path(f"/proc/{self.pid}/status").read_text()
        memory, threads = (int(re.search(rf"{key}:\s+(\d+)", status)[1]) for key in _MEASURED)
        descriptors = len(os.listdir(f"/proc/{self.pid}/fd"))
        saved = session_file(Path.home()).stat().st_size
        self.samples.append(Sample(memory << 10, threads, descriptors, saved, time.monotonic()))
        number = len(self.samples)
        lines = "".join(f"line {n} of turn {number}\n" for n in range(self.chance.randrange(150)))
        return [
            call("write", path="notes.txt", content=f"turn {number}\n{lines}", overwrite=True),
            call("read", path="notes.txt"),
            call("edit", path="notes.txt", old_string=f"turn {number - 2}\n", new_string="seen\n",
                 replace_all=True),
            call("bash", command=f"seq {number} {number + self.chance.randrange(300)}"),
        ][(number - 1) % 4]  # fmt: skip

    def fault_for(self, request):
        try:
            assert_valid(request)
            assert estimate_tokens(request) <= WINDOW
        except (AssertionError, ValueError) as error:
            self.problems.append(error)
        if self.served % 10 == 0:
            self._failing = self.served + self.chance.randrange(10)
        self.served += 1
        if self.served - 1 != self._failing:
            return None
        self.faults[kind := next(self._kinds)] += 1
        return getattr(Faults, kind)


_MEASURED = ("VmRSS", "Threads")
Sample = collections.namedtuple("Sample", "memory threads descriptors saved time")


class Unreliable(_Handler):
    def do_POST(self):
        stream, self._streaming = self.rfile, False
        body = stream.read(int(self.headers["Content-Length"]))
        if fault := self.owner.model.fault_for(_request(from_json(body))):
            return fault(self)
        self.rfile = io.BytesIO(body)
        try:
            return super().do_POST()
        finally:
            self.rfile = stream
            self.owner.bodies.clear()


@needs_proc
def test_a_long_unreliable_run(letscode_project, letscode_home, tmp_path):
    model = Marathon()
    words = ["-p", "--yolo", "--timeout", str(TIMEOUT), "Keep working."]
    if not FULL:
        words += ["--plugin", put(tmp_path / "no_backoff.py", NO_BACKOFF)]
    with ScriptedServer(model) as server:
        server._server.RequestHandlerClass = type("Handler", (Unreliable,), {"owner": server})
        with start_letscode(*words, server=server) as process:
            model.pid = process.pid
            try:
                answer, remarks = process.communicate()
            finally:
                process.kill()

    assert (process.returncode, answer, model.problems) == (0, b"All done.\n", []), remarks[-999:]
    assert b"Traceback" not in remarks and b"Plugin" not in remarks
    assert b"VOID" not in session_file(letscode_home).read_bytes()
    branch = saved_branch(session_file(letscode_home))
    assert [m["is_error"] for m in branch if m["role"] == "tool"] == [False] * TURNS
    assert (sorted(os.listdir()), processes_in(tmp_path)) == ([".git", "notes.txt"], [])
    compactions = sum(message.get("kind") == "compaction" for message in branch)
    assert compactions and len(model.faults) == 11

    fifth = TURNS // 5
    print(f"\n{model.served} requests, {compactions} compactions, faults: {dict(model.faults)}")
    for turn in range(fifth, TURNS + 1, fifth):
        part = model.samples[turn - fifth : turn]
        gaps = (later.time - sample.time for sample, later in itertools.pairwise(part))
        print(
            f"turn {turn}: {part[-1].memory / 1e6:.1f} MB, session {part[-1].saved / 1e6:.1f} MB,",
            f"{min(s.descriptors for s in part)}-{max(s.descriptors for s in part)} descriptors,",
            f"{max(s.threads for s in part)} threads, {statistics.median(gaps):.3f} s a turn",
        )
    early, late = model.samples[fifth : 2 * fifth], model.samples[-fifth:]
    assert min(s.descriptors for s in late) <= max(s.descriptors for s in early)
    # asyncio's pool adds a worker whenever all are busy, which load decides, up to this many.
    pool = min(32, os.cpu_count() + 4)
    assert min(s.threads for s in late) <= min(s.threads for s in model.samples) + pool
    # The whole conversation stays in memory, for /tree and /export. Nothing else may grow.
    assert late[-1].memory - early[-1].memory < 2 * (late[-1].saved - early[-1].saved) + 2e6


@needs_proc
async def test_many_runs_leak_nothing(make_agent, tmp_path):
    model = ScriptedModel(window=WINDOW)
    agent = await make_agent(model, permissions="yolo")
    descriptors = []
    for number in range(300 if FULL else 8):
        model.add(call("bash", command=f"seq {number} 999 | tee a"))
        assert (await agent.prompt(f"Run {number}.")).text == "done"
        descriptors.append(len(os.listdir("/proc/self/fd")))
    assert descriptors[-1] <= descriptors[1] and processes_in(tmp_path) == []
