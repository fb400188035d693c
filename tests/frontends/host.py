"""A host for `--mode rpc` and `--mode json`: the real program at the other end of two pipes."""

import contextlib
import json
import os
import subprocess

from letscode.testing import ScriptedServer
from tests.forks.command import forked_letscode
from tests.support import LETSCODE


class Host:
    def __init__(self, process):
        self.process = process
        self.lines = []

    def send(self, line=None, **command):
        self.process.stdin.write((line or json.dumps(command).encode()) + b"\n")
        self.process.stdin.flush()

    def until(self, kind, **fields):
        """Read up to the line of that type with those fields, and return it."""
        for raw in self.process.stdout:
            self.lines.append(line := json.loads(raw))
            if line["type"] == kind and all(line.get(k) == v for k, v in fields.items()):
                return line
        raise AssertionError(f"no {kind} {fields} in {self.lines}; {self.process.stderr.read()}")

    def ask(self, cmd, **fields):
        self.send(cmd=cmd, id=(id := f"{cmd}-{len(self.lines)}"), **fields)
        return self.until("done", id=id)

    def finish(self):
        self.process.stdin.close()
        self.lines += map(json.loads, self.process.stdout)
        self.stderr = self.process.stderr.read().decode()
        assert "Traceback" not in self.stderr
        return self.process.wait()

    @property
    def kinds(self):
        return [line["type"] for line in self.lines]


@contextlib.contextmanager
def hosted(model, *arguments, delay=0.0, takes_signals=False):
    command = [*([LETSCODE] if takes_signals else forked_letscode()), *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        ScriptedServer(model, delay=delay) as server,
        subprocess.Popen(command, env=os.environ | server.env, **pipes) as process,
    ):
        try:
            yield Host(process)
        finally:
            process.kill()
