"""The supervisor's reports of writes, with real commands."""

import asyncio
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from letscode import ChildProcess, Sandbox
from letscode.workspace.local import LocalEnv
from letscode.workspace.sandbox import writes
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.support import until

pytestmark = pytest.mark.skipif(bool(unwatched_reason()), reason="commands cannot be watched here")


@pytest.fixture
async def env(tmp_path):
    (project := tmp_path.resolve() / "project").mkdir()
    env = LocalEnv(project)
    env.sandbox = Sandbox((project,))
    yield env
    await env.aclose()


@pytest.fixture
def subscribe():
    stops = []
    yield lambda subscriber: stops.append(writes.subscribe(subscriber))
    for stop in stops:
        stop()


def python(code):
    return f"{sys.executable} -ISc {shlex.quote('import os; ' + code)}"


OPENAT2 = "import ctypes as c; c.CDLL(None).syscall(437, -100, b'a', (c.c_uint64 * 3)(513), 24)"


@pytest.mark.parametrize(
    ("command", "kind", "path", "source"),
    [
        ("echo x > a", "write", "a", None),
        ("cd sub; echo x >> ../soft", "write", "a", None),
        ("echo x > dangling", "write", "sub/new", None),
        ("exec 3<a; echo x > /dev/fd/3", "write", "a", None),
        (python("os.truncate('a', 0)"), "write", "a", None),
        (python(OPENAT2), "write", "a", None),
        (python("os.unlink('../a', dir_fd=os.open('sub', 0))"), "remove", "a", None),
        ("rm soft", "remove", "soft", None),
        ("rmdir sub/", "remove", "sub", None),
        ("mv a sub/b", "rename", "sub/b", "a"),
        ("ln a b", "link", "b", "a"),
        ("ln -s a b", "make", "b", None),
        ("mkdir new/", "make", "new", None),
        ("chmod +x soft", "mode", "a", None),
        (python("os.fchmod(os.open('a', 0), 0o700)"), "mode", "a", None),
        ("echo x > $'\\xff'", "write", os.fsdecode(b"\xff"), None),
    ],
)
async def test_a_change_is_reported_before_it_happens(env, subscribe, command, kind, path, source):
    (file := env.cwd / "a").write_text("old")
    (env.cwd / "sub").mkdir()
    (env.cwd / "soft").symlink_to("a")
    (env.cwd / "dangling").symlink_to("sub/new")
    heard = []
    subscribe(lambda write: heard.append((write, file.read_text(), os.path.lexists(write.path))))
    result = await env.run(command)
    assert (result.exit_code, result.refusals) == (0, ())
    [(write, content, existed)] = heard
    assert (write.kind, write.path, content) == (kind, str(env.cwd / path), "old")
    assert write.source == (source and str(env.cwd / source)) and write.existed == existed
    assert write.origin.command == command and write.origin.env is env


async def test_a_removed_file_can_be_changed_through_its_descriptor(env):
    chmod = python("os.fchmod(3, 0o700)")
    result = await env.run(f"set -e; exec 3>a; rm a; echo x > /dev/fd/3; {chmod}; cat /dev/fd/3")
    assert (result.output.strip(), result.exit_code, result.refusals) == ("x", 0, ())


async def test_a_daemon_is_heard_and_a_stranger_is_not(env, subscribe):
    heard = []
    subscribe(lambda write: heard.append(Path(write.path).name))
    os.mkfifo(env.cwd / "go")
    await env.run("setsid -f sh -c 'read x < go; echo > late' >/dev/null 2>&1")
    subprocess.run(["touch", "mine"], cwd=env.cwd, check=True)
    await asyncio.to_thread((env.cwd / "go").write_text, "\n")
    await until((env.cwd / "late").exists)
    assert heard == ["late"]


async def test_a_subscriber_can_refuse_and_its_failure_refuses_too(env, subscribe):
    subscribe(lambda write: "no room" if write.path.endswith("a") else 1 / 0)
    result = await env.run("echo > a; echo > b")
    assert not os.listdir(env.cwd)
    assert result.refusals[0] == f"changing {env.cwd}/a (no room)"
    assert "ZeroDivisionError" in result.refusals[1]


async def test_the_timeout_stands_still_while_a_write_is_held(env, subscribe, clock):
    subscribe(lambda write: write.origin.wait_for(clock.run_ahead(31)))
    result = await env.run("echo > a", timeout=30)
    assert result.exit_code == 0 and (env.cwd / "a").exists()


async def test_a_plugins_program_is_watched_too(env, subscribe):
    heard = []
    subscribe(heard.append)
    child = await ChildProcess.start(["mkdir", "a"], cwd=env.cwd, sandbox=env.sandbox)
    await child.wait()
    await child.end()
    assert [(write.origin.command, write.origin.env) for write in heard] == [("mkdir a", None)]


async def test_callers_can_ask_whether_commands_are_watched(env):
    assert env.watches() and not env.watches(confined=False)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x32 is a part of x86-64")
@pytest.mark.parametrize("number", [425, 0x40000000 + 83])
async def test_calls_that_would_go_unheard_seem_missing(env, number):
    code = f"import ctypes as c; c.CDLL(None, use_errno=True).syscall({number}, 0, 0)"
    assert (await env.run(python(f"{code}; print(c.get_errno())"))).output.strip() == "38"
