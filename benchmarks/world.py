"""One agent in a scratch home and project, against a model that answers at once."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pexpect

from letscode.testing import ScriptedModel, ScriptedServer
from tests.support import put


@dataclass(frozen=True)
class Program:
    label: str
    path: str

    @property
    def command(self):
        choice = ["--provider", "bench", "--model", "scripted"] if self.label == "pi" else []
        return [self.path, *choice]


@dataclass
class Run:
    arrivals: list[float]  # Milliseconds from launch to each request.
    total: float
    megabytes: float


class World(contextlib.ExitStack):
    def __init__(self, program, delay=0.0):
        super().__init__()
        self.program = program
        root = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))).resolve()
        self.home, self.project = root / "home", root / "project"
        self.server = self.enter_context(ScriptedServer(ScriptedModel(window=10**7), delay))
        subprocess.run(["git", "init", "-q", self.project], check=True)
        provider = {
            "baseUrl": self.server.url,
            "api": "openai-completions",
            "apiKey": "OPENAI_API_KEY",
            "models": [{"id": "scripted"}],
        }
        put(self.home / ".pi/agent/models.json", json.dumps({"providers": {"bench": provider}}))
        self.env = self.server.env | {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "OPENAI_API_KEY": "unused",
            "PI_OFFLINE": "1",
            "LETSCODE_NO_UPDATE_CHECK": "1",
        }

    def run(self, *replies, words=("-p", "do the task")):
        arrivals, peaks = [], []

        def timed(reply):
            def answer(_):
                arrivals.append((time.monotonic() - began) * 1000)
                return reply

            return answer

        self.server.model.replies = [timed(reply) for reply in (*replies, "done")]
        began = time.monotonic()
        process = subprocess.Popen(
            [*self.program.command, *words],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # As in a terminal: Linux shares the CPU out by session.
        )
        # Not `wait4`: its peak includes this process, from before the `exec`.
        while process.poll() is None:
            peaks.append(_peak_megabytes(process.pid))
            time.sleep(0.01)
        assert process.returncode == 0, f"{self.program.label} exited {process.returncode}"
        return Run(arrivals, (time.monotonic() - began) * 1000, max(peaks))

    def terminal(self, columns=100):
        path, *words = self.program.command
        child = pexpect.spawn(
            path, words, cwd=self.project, env=self.env, dimensions=(30, columns), echo=False
        )
        child.delaybeforesend = None
        self.callback(child.close, force=True)
        self.callback(child.kill, signal.SIGTERM)  # After a hang-up alone, a run would go on.
        return child


def watch(child, text=None, seconds=200.0):
    """Read the screen until `text` shows or the time is up, answering cursor queries."""
    deadline = time.monotonic() + seconds
    patterns = [b"\x1b[6n", pexpect.TIMEOUT, text or b"\0\0"]
    while (found := child.expect_exact(patterns, max(deadline - time.monotonic(), 0))) == 0:
        child.send(b"\x1b[1;1R")
    assert text is None or found == 2, f"{text} never showed"


def cpu_ms(pid):
    """Add up the CPU time of a process and its children. At a terminal it may only relay."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(_own_cpu_ms, [pid, *children]))


def _own_cpu_ms(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid):
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0.0
