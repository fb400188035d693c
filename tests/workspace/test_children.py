"""Long-lived child processes: their pipes, their sandbox and their end."""

import os
import subprocess
import sys

import pytest

from letscode import ChildProcess, Sandbox
from letscode.workspace.sandbox.confinement import unavailable_reason


async def test_a_server_is_spoken_to_and_ends_with_its_input():
    child = await ChildProcess.start(["sh", "-c", "echo up >&2; cat; exit 3"])
    child.stdin.write(b"hello\n")
    await child.stdin.drain()
    assert (await child.stdout.readline(), await child.stderr.readline()) == (b"hello\n", b"up\n")
    assert child.alive and child.exit_code is None
    await child.end(grace=30)
    assert not child.alive and child.exit_code == 3


async def test_a_missing_program_is_an_os_error():
    with pytest.raises(FileNotFoundError):
        await ChildProcess.start(["no-such-program"])


@pytest.mark.skipif(bool(unavailable_reason()), reason="there is no sandbox here")
async def test_a_server_can_be_confined(tmp_path):
    inside = tmp_path.resolve() / "inside"
    inside.mkdir()
    script = "touch here ../there"
    child = await ChildProcess.start(["sh", "-c", script], cwd=inside, sandbox=Sandbox((inside,)))
    await child.wait()
    await child.end()
    assert (inside / "here").exists() and not (tmp_path / "there").exists()


async def test_a_shared_server_lives_as_long_as_its_lifeline():
    lifeline, held = os.pipe()
    child = await ChildProcess.start(["sleep", "100"], lifeline=lifeline)
    os.close(lifeline)
    assert child.alive
    os.close(held)
    assert await child.wait() == -15
    await child.end()


def test_every_child_ends_when_letscode_is_killed():
    program = """
import asyncio, os, letscode
async def main():
    for script in ("true", "sleep 100", "set -m; sleep 100 & wait"):
        child = await letscode.ChildProcess.start(["bash", "-c", f"echo >&2; {script}"], stdout=1)
        await child.stderr.readline()
    os.kill(os.getpid(), 9)
asyncio.run(main())
"""
    # The output ends only when no child holds it any more.
    run = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, timeout=60)
    assert run.returncode == -9
