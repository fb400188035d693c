import asyncio
import os
import resource
import signal
import socket
import sys
import tempfile
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.core.env import Sandbox
from letscode.workspace.git import project_root
from letscode.workspace.local import LocalEnv
from letscode.workspace.process.output import MAX_LOG_BYTES, Output
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.support import alive, until, wait_until

needs_sandbox = pytest.mark.skipif(bool(unavailable_reason()), reason="no sandbox here")


@pytest.fixture
async def env(tmp_path, monkeypatch, letscode_home):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "project").mkdir()
    env = LocalEnv((tmp_path / "project").resolve())
    yield env
    await env.aclose()


def test_project_root(tmp_path):
    (deep := tmp_path / "a/b/c").mkdir(parents=True)
    assert project_root(deep) == deep
    (tmp_path / "a/.git").write_text("gitdir: elsewhere")
    assert project_root(deep) == tmp_path / "a"


async def test_a_write_keeps_mode_and_links(env):
    real, twin, link = (env.cwd / name for name in ("real", "twin", "link"))
    real.write_text("one")
    real.chmod(0o751)
    link.symlink_to("real")
    await env.write_bytes(link, b"two")
    os.link(real, twin)
    for data in (b"much longer", b"s"):
        await env.write_bytes(link, data)
        assert twin.read_bytes() == data
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize("linked", [False, True])
async def test_a_failed_write_leaves_the_old_content(env, linked):
    (file := env.cwd / "f").write_text("precious")
    if linked:
        os.link(file, env.cwd.parent / "twin")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            await env.write_bytes(file, bytes(2_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_text() == "precious" and os.listdir(env.cwd) == ["f"]


async def test_the_shell_is_bash_with_no_input_terminal_or_keys(env, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "secret")
    env.hidden_variables.add("SOME_KEY")
    command = 'cat; [[ -t 1 ]] || echo "$GIT_PAGER,$SOME_KEY,$PWD" >&2; exit 37'
    result = await env.run(command)
    assert (result.output, result.exit_code, result.job) == (f"cat,,{env.cwd}\n", 37, None)
    assert (await env.run("kill -9 $$")).exit_code == 128 + signal.SIGKILL


async def test_a_command_longer_than_an_argument_may_be(env):
    assert (await env.run(f"wc -c <<'E'\n{'x' * 300_000}\nE")).output.strip() == "300001"


async def test_colour_goes_and_progress_collapses(env):
    command = r"printf '\e[31mred\e[0m\r\n'; seq 50000 | tr '\n' '\r'; printf '\ndone \xff'"
    assert (await env.run(command)).output == "red\n50000\ndone \ufffd"
    assert (await env.run(r"printf 'at 10\b\b20\b\b99\b\b\n'")).output == "at 99\n"


@settings(max_examples=100)
@given(st.lists(st.sampled_from([b"a", b"\n", b"\r", b"\x1b", b"[1m", b"\xc3", b"\xa9", b"\b"])))
def test_output_does_not_depend_on_how_it_was_split(pieces):
    whole, split = Output(10_000), Output(10_000)
    whole.feed(b"".join(pieces))
    for piece in pieces:
        split.feed(piece)
        assert "\x1b" not in split.news()
    assert whole.text() == split.text()


async def test_long_output_keeps_both_ends_and_a_log(env):
    result = await env.run("echo first; seq 20000; printf last", max_chars=200)
    assert result.output.startswith("first\n1\n") and result.output.endswith("\n20000\nlast")
    assert len(result.output) < 260
    assert result.log.read_text().split() == ["first", *map(str, range(1, 20001)), "last"]
    assert result.log.stat().st_mode & 0o777 == 0o600


async def test_memory_stays_flat_and_the_log_is_capped(env):
    tracemalloc.start()
    try:
        result = await env.run("head -c 60000000 /dev/zero | tr '\\0' x; echo END")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.endswith("xEND\n") and peak < 3_000_000
    assert MAX_LOG_BYTES <= result.log.stat().st_size < MAX_LOG_BYTES * 1.01
    result.log.unlink()


async def test_a_timeout_ends_even_what_ignores_it(env):
    command = "trap '' TERM; sleep 60 & echo $!; touch started; wait"
    task = asyncio.create_task(env.run(command, timeout=0.01))
    await asyncio.sleep(0)
    wait_until((env.cwd / "started").exists)  # Holds the loop, so the time cannot run out yet.
    result = await task
    assert result.timed_out and result.exit_code is None and not alive(int(result.output))


@pytest.mark.parametrize("start", ["", *["set -m;"] * (sys.platform == "linux")])
async def test_cancelling_ends_the_children_after_streaming_a_partial_line(env, start):
    seen = asyncio.Queue()
    task = asyncio.create_task(env.run(f"{start} sleep 60 & printf $!; wait", on_output=seen.put))
    child = int(await seen.get())
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not alive(child)


async def test_a_second_cancellation_loses_no_output(env):
    seen = asyncio.Queue()
    command = "trap '' TERM; echo working; touch started; sleep 60"
    task = asyncio.create_task(env.run(command, on_output=seen.put))
    await asyncio.sleep(0)
    wait_until((env.cwd / "started").exists)  # Holds the loop, so nothing is reported yet.
    for _ in range(2):
        task.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert seen.get_nowait() == "working\n"


async def test_a_background_job_logs_and_ends_with_the_environment(env):
    os.mkfifo(env.cwd / "go")
    result = await env.run("(read < go; echo later; exec sleep 60) & echo $!")
    assert env.jobs() == [result.job]
    await env.run("echo > go")
    await until(lambda: "later" in result.job.log.read_text())
    await env.aclose()
    assert not alive(int(result.output)) and env.jobs() == []


async def test_no_descriptor_leaks(env):
    env.sandbox = Sandbox((env.cwd,))
    await env.run("true")
    before = len(os.listdir("/dev/fd"))
    for command in ("echo a", "seq 20000", "exit 1", "true | true"):
        await env.run(command)
    await (await env.start_command("true", terminal=True)).wait(None)
    with pytest.raises(OSError, match="NUL"):
        await env.run("a\0")
    assert len(os.listdir("/dev/fd")) <= before  # Earlier tests' garbage may be collected.


async def test_a_deleted_folder_is_named(env):
    env.cwd.rmdir()
    with pytest.raises(OSError, match="working folder no longer exists"):
        await env.run("true")


@needs_sandbox
async def test_the_sandbox_stops_every_kind_of_write_outside(env):
    (outside := env.cwd.parent / "mine").write_text("mine")
    env.sandbox = Sandbox((env.cwd,))
    for command in (
        "echo x >> ../mine",
        "rm ../mine",
        "mv ../mine .",
        "mkdir ../new",
        "ln -s ../mine soft; echo x > soft",
        "ln ../mine hard && echo x > hard",
    ):
        result = await env.run(command)
        assert result.sandboxed and result.exit_code, command
    assert outside.read_text() == "mine"
    ordinary = "mkdir a b; cat ../mine > a/f; mv a/f b; rm -r a; echo >/dev/null >/dev/stderr"
    assert (await env.run(f"set -e; {ordinary}")).exit_code == 0
    assert (await env.run("echo x > ../mine", confined=False)).exit_code == 0
    await env.write_bytes(outside, b"the program itself is not confined")


@needs_sandbox
async def test_a_writable_folder_cannot_be_swapped_for_a_link(env):
    env.sandbox = Sandbox((env.cwd, env.cwd / "build"))
    await env.run("ln -s .. build")
    assert (await env.run("touch build/escaped")).exit_code


@needs_sandbox
async def test_a_writable_folder_is_whichever_has_that_name_now(env):
    cache, moved = env.cwd.parent / "cache", env.cwd.parent / "moved"
    env.sandbox = Sandbox((env.cwd, cache))
    assert (await env.run("mkdir ../cache")).exit_code
    cache.mkdir()
    assert (await env.run("touch ../cache/a")).exit_code == 0
    cache.rename(moved)
    cache.mkdir()
    assert (await env.run("touch ../cache/b")).exit_code == 0
    assert (await env.run("touch ../moved/b")).exit_code


@needs_sandbox
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
async def test_the_network_can_be_turned_off(env, kind):
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.1", 0))
        if tcp := kind == socket.SOCK_STREAM:
            server.listen()
        command = f"echo > /dev/{'tcp' if tcp else 'udp'}/127.0.0.1/{server.getsockname()[1]}"
        for network in (True, False):
            env.sandbox = Sandbox((env.cwd,), network)
            assert ((await env.run(command)).exit_code == 0) == network
