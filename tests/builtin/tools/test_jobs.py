"""Commands that keep running: waiting for them, typing into them, and hearing of their end."""

import asyncio
import os
import re
import signal
import sys
import tempfile
import time

import pytest

from letscode import (
    JobEnded,
    ShellCommand,
    Text,
    ToolExecutionUpdate,
    ToolMessage,
    UserMessage,
    estimate_tokens,
    hookimpl,
    move_to_background,
)
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.support import put, until

needs_sandbox = pytest.mark.skipif(bool(unavailable_reason()), reason="no sandbox here")
HELD = "echo started; until [ -e go ]; do sleep 0.02; done; echo finished; exit 57"


class Desk:
    """An agent whose model makes the calls that a test hands it, each in a run of its own."""

    def __init__(self, make_agent):
        self._make_agent = make_agent

    async def start(self, window=128_000, permissions="yolo", **flags):
        self.model, self.ui = ScriptedModel(window=window), RecordingUI()
        self.agent = await self._make_agent(
            self.model, ui=self.ui, permissions=permissions, **flags
        )
        return self

    async def bash(self, command=None, **arguments):
        given = arguments if command is None else {"command": command, **arguments}
        self.model.add(call("bash", **given), "done")
        return results(await self.agent.prompt("go"))[0]

    async def bash_until_it_writes(self, command):
        self.model.add(call("bash", command=command))
        wrote = asyncio.Event()
        self.agent.subscribe(lambda e: wrote.set() if isinstance(e, ToolExecutionUpdate) else None)
        run = asyncio.create_task(self.agent.prompt("go"))
        await wrote.wait()
        return run

    async def release_jobs(self):
        (self.agent.env.cwd / "go").touch()
        await until(lambda: not self.agent.env.jobs())

    async def heard(self):
        self.model.add("ok")
        await self.agent.prompt("and?")
        return self.model.sent()


def results(run):
    return [message for message in run.messages if isinstance(message, ToolMessage)]


@pytest.fixture
def desk(make_agent, tmp_path, monkeypatch):
    (tmp_path / "logs").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "logs"))
    return Desk(make_agent)


async def test_a_command_is_kept_at_its_timeout_and_waited_for(desk):
    await desk.start()
    kept = await desk.bash(HELD, timeout=0.01, keep=True)
    job = kept.details["job"]
    assert not kept.is_error and f"job={job}" in kept.text
    assert "still running" in (await desk.bash(job=job, timeout=0.01)).text
    await desk.release_jobs()
    ended = await desk.bash(job=job)
    assert ended.is_error and f"finished\n[Job {job} has ended with exit code 57.]" in ended.text
    assert sum(result.text.count("started") for result in results(desk.agent.session)) == 1


@pytest.mark.parametrize(
    "until", ["port [0-9]+$", "ready (on", "(on port", "(y/n)?", ".*?no|.*port 8.*"]
)
async def test_waiting_for_a_pattern_and_ending_the_job(desk, until):
    await desk.start()
    up = await desk.bash(
        "(sleep 0.05; echo 'ready (y/n)? ready (on port 80'; sleep 99) &", until=until
    )
    assert up.text.startswith("ready") and desk.agent.env.jobs()
    ended = await desk.bash(job=up.details["job"], end=True)
    assert not ended.is_error and not desk.agent.env.jobs()
    assert "Log:" not in (await desk.heard()).split(ended.text)[1]  # It is not told twice.


@pytest.mark.parametrize(
    ("command", "told"),
    [
        (f"({HELD}) &", "ended with exit code 57"),
        (f"set -eux; ({HELD}) >out 2>&1 & true & echo hi", "ended with exit code 57"),
        (f"({HELD}) | tail &", "ended with exit code 57"),
        (f"( ({HELD}) & )", "ended, with an unknown exit code"),
    ],
)
async def test_the_user_and_the_model_hear_how_a_job_ended(desk, command, told):
    await desk.start()
    started = await desk.bash(command)
    assert not started.is_error and "__lc" not in started.text
    await desk.release_jobs()
    told = f"Job {started.details['job']} {told}"
    assert told in desk.ui.text and told in await desk.heard()


@needs_sandbox
async def test_a_job_that_was_told_to_end_is_not_blamed_on_the_sandbox(desk):
    await desk.start(permissions="auto")
    await desk.bash(f"({HELD.replace('57', '143')}) &")
    await desk.release_jobs()
    heard = await desk.heard()
    assert "exit code 143" in heard and "sandbox refused" not in heard


async def test_a_wait_for_a_healthy_server_does_not_repeat_an_earlier_failure(desk):
    await desk.start()
    started = await desk.bash("sleep 99 & (exit 7) | cat")
    assert "code 7" in started.text
    waited = await desk.bash(job=started.details["job"], timeout=0.01)
    assert "still running" in waited.text and "code 7" not in waited.text


async def test_the_output_of_an_awaited_job_is_not_shown_twice(desk):
    await desk.start()
    job = (await desk.bash("read; echo $((6*7))th", tty=True)).details["job"]
    assert "42th" in (await desk.bash("go", job=job, until="never")).text
    assert f"Job {job} ended" in desk.ui.text and "42th" not in desk.ui.text


async def test_a_resumed_conversation_knows_that_its_server_is_gone(desk):
    await desk.start()
    await desk.bash("sleep 99 &")
    await desk.agent.close()
    assert "still running: sleep 99 &" in desk.ui.text
    await desk.start(continue_session=True)
    assert "was stopped by the user: sleep 99 &" in await desk.heard()


@pytest.mark.parametrize("redirected", [False, True])
async def test_the_running_command_can_be_moved_to_the_background(desk, redirected):
    await desk.start()
    assert not move_to_background(desk.agent.env)
    run = await desk.bash_until_it_writes(HELD)
    assert move_to_background(desk.agent.env)
    if redirected:
        desk.agent.abort()
    else:
        desk.model.add("I will do something else.")
    [moved] = results(await run)
    assert run.result().aborted == redirected
    assert moved.text.startswith("started\n[The user moved") and not moved.is_error
    await desk.release_jobs()
    assert "  finished" in desk.ui.text and "exit code 57" in await desk.heard()


async def test_stepping_through_pdb(desk, letscode_project):
    (letscode_project / "bug.py").write_text("total = 6\ntotal *= 7\nprint('end')\n")
    await desk.start()
    started = await desk.bash(f"{sys.executable} -m pdb bug.py", tty=True, until="(Pdb)")
    job = started.details["job"]
    for line, expected in (("n", "-> total *= 7"), ("n", "-> print"), ("p total", "p total\n42\n")):
        assert expected in (await desk.bash(line, job=job, until=r"\(Pdb\)")).text
    assert "exit code 0" in (await desk.bash("q", job=job, until="never")).text


async def test_a_question_on_the_terminal_ends_the_wait(desk):
    await desk.start()
    asked = await desk.bash('read -p "Sure? " a </dev/tty; echo "got $a"; cat', tty=True)
    job = asked.details["job"]
    assert "got y" in (await desk.bash("y", job=job, until="got")).text
    assert "can hold at most" in (await desk.bash("x" * 5000, job=job)).text
    assert "Only lines of text" in (await desk.bash("git pusx\x7fh", job=job)).text
    assert "exit code 0" in (await desk.bash("^D", job=job, until="never")).text


async def test_slips_with_jobs_are_explained(desk):
    await desk.start()
    job = (await desk.bash("sleep 99 &")).details["job"]
    assert f"Running: {job} (sleep 99 &)" in (await desk.bash("ls", job=1)).text
    assert "without tty=true" in (await desk.bash("y", job=job)).text
    assert "Say which job" in (await desk.bash("", end=True)).text
    assert (await desk.bash("echo hi", job=0, until="", end=False)).text == "hi"


@needs_sandbox
async def test_typed_input_meets_the_rules_and_the_mode(desk, letscode_project):
    put("~/.letscode/config.toml", '[permissions]\ndeny = ["bash(git push*)"]')
    await desk.start()
    free = (await desk.bash("echo up; cat", tty=True, until="up")).details["job"]
    await desk.agent.submit("/permissions auto")
    confined = (await desk.bash("echo up; cat", tty=True, until="up")).details["job"]
    assert "Denied by the user's rule" in (await desk.bash("git push", job=confined)).text
    assert (await desk.bash("ok", job=confined, until="ok")).ran and not desk.ui.questions
    desk.ui.answers[:] = ["n", None]
    assert not (await desk.bash("touch x", job=free)).ran
    assert "outside the sandbox" in desk.ui.questions[0]
    await desk.agent.submit("/permissions plan")
    desk.ui.answers[:] = ["n"]
    assert "Plan mode" in (await desk.bash("touch x", job=confined)).text
    assert not (letscode_project / "x").exists()


async def test_a_timeout_in_milliseconds_is_not_hours(desk, monkeypatch):
    monkeypatch.setattr("letscode.builtin.tools.bash.MAX_TIMEOUT", 0.01)
    await desk.start()
    text = (await desk.bash("sleep 99", timeout=30_000)).text
    assert "Timed out after 0.01 s. timeout is in seconds" in text


async def test_small_windows_do_not_pay_for_jobs(desk):
    sizes = []
    for window in (16_000, 32_000):
        await desk.start(window)
        await desk.agent.ensure_model()
        offered = {tool.name: tool for tool in (await desk.agent.next_request()).tools}
        sizes.append(estimate_tokens(offered["bash"]))
        assert ("job=" in (await desk.bash("sleep 99 &")).text) == (window == 32_000)
    assert 0 < sizes[1] - sizes[0] <= 85


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("sh -c 'echo error; exit 2' | tail", "exit 2"),
        ("sh -c 'exit 2' | tail -5 && echo fine", "exit 2"),
        ("(sh -c 'exit 2' | tail)", "piped"),
        ("yes | head -1", "exit 0"),
        ("echo 'a|b'; false || true", "exit 0"),
        ("sleep 99 &", "running"),
        ("no-such-program & while kill -0 $!; do sleep 0.01; done", "exit 127"),
        ("cat > a.ts <<'END'\ntype A = 1 | 2\nEND", "exit 0"),
        ("sleep 99 & kill $!; wait", "exit 0"),
    ],
)
async def test_the_receipt_claims_no_false_success(desk, command, label):
    await desk.start()
    await desk.bash(f"touch new; {command}")
    assert re.search(rf"\n  ({label}) +\$ touch new", desk.ui.text), desk.ui.text


async def test_the_receipt_has_the_exit_code_of_a_job_that_failed(desk):
    await desk.start()

    def wait(request):
        (desk.agent.env.cwd / "go").touch()
        return call("bash", job=desk.agent.env.jobs()[0].id)

    desk.model.add(call("bash", command=f"touch new; ({HELD}) &"), wait, "done")
    await desk.agent.prompt("go")
    assert "exit 57   $ touch new; (echo started" in desk.ui.text


async def test_watching_pipes_changes_nothing_for_the_command(desk, monkeypatch, tmp_path):
    (tmp_path / "mine.sh").write_text("greet() { echo hello; }")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "mine.sh"))
    await desk.start()
    command = (
        "set -eu; greet | cat; : last; echo $_; false | true; echo ${PIPESTATUS[*]} $?; "
        "exec 3>file; env | grep -c LETSCODE_REPORT || true; bash -c greet; exit 9"
    )
    assert (await desk.bash(command)).text == "hello\nlast\n1 0 0\n0\nhello\n[Exit code 9]"


async def test_a_shell_line_runs_beside_the_model(desk):
    await desk.start()
    run = await desk.bash_until_it_writes(HELD)
    desk.model.add("done")
    await desk.agent.submit("!!sleep 0.2 & echo private")
    assert not (await desk.agent.submit("!echo mine; touch go")).error
    await run
    await desk.release_jobs()
    messages = desk.agent.session.messages
    [shared] = [message for message in messages if ShellCommand.of(message)]
    assert messages.index(shared) > messages.index(results(run.result())[0])
    heard = await desk.heard()
    assert "mine" in heard and "private" not in heard and not any(map(JobEnded.of, messages))


@pytest.mark.parametrize("no_session", [False, True])
async def test_logs_go_when_they_are_old_or_there_is_no_session(desk, tmp_path, no_session):
    logs = tmp_path / "logs"
    for name in ("letscode-a1b2c3d4.log", "letscode-notes.log"):
        (logs / name).touch()
        os.utime(logs / name, (0, time.time() - 8 * 24 * 3600))
    await desk.start(no_session=no_session)
    made = [(await desk.bash(command)).details["log"] for command in ("seq 20000", "sleep 99 &")]
    await desk.agent.close()
    left = {str(log) for log in logs.glob("*.log")}
    assert left == {str(logs / "letscode-notes.log"), *(() if no_session else made)}


@needs_sandbox
@pytest.mark.parametrize(
    ("command", "hinted"),
    [
        ("mkdir /letscode-outside 2>/dev/null; true", True),
        ("sh -c 'exit 1' | tail", False),
        ("sh -c 'echo Permission denied; exit 1'", False),
        ("mkdir -p /usr/bin; rm -f /not-there; false", False),
    ],
)
async def test_the_sandbox_is_named_exactly_when_it_refused_something(desk, command, hinted):
    await desk.start(permissions="auto")
    told = (await desk.bash(command)).text
    assert ("The sandbox refused changing /letscode-outside." in told) == hinted
    assert ("unsandboxed=true" in told) == hinted


async def test_an_environment_written_for_1_0_still_runs_commands(desk):
    class Prefixed:
        """It forwards whatever it lacks, which must not be a way around its own `run`."""

        def __init__(self, inner):
            self._inner = inner

        def __getattr__(self, name):
            return getattr(self._inner, name)

        async def run(self, command, **options):
            return await self._inner.run(f"echo through; {command}", **options)

    await desk.start()
    desk.agent.env = Prefixed(desk.agent.env)
    assert (await desk.bash("echo hi")).text == "through\nhi"
    assert "do not work in this environment" in (await desk.bash("cat", tty=True)).text
    assert not move_to_background(desk.agent.env)


async def test_plugins_hear_of_a_jobs_end_and_guard_its_output(make_agent):
    class Watcher:
        codes = []

        @hookimpl
        def letscode_job_ended(self, job):
            self.codes.append(job.exit_code)

        @hookimpl
        def letscode_after_tool_call(self, result):
            result.content = [Text(result.text.replace("finished", "[hidden]"))]

    model = ScriptedModel(call("bash", command=f"({HELD}) &"))
    agent = await make_agent(model, plugins=[Watcher()], permissions="yolo")
    await agent.prompt("go")
    (agent.env.cwd / "go").touch()
    await agent.woken()
    assert (await agent.resume()).text == "done"
    assert model.requests[-1].messages[-1].text.endswith("[hidden]\n```") and Watcher.codes == [57]
    assert not (await agent.resume()).messages


@pytest.mark.parametrize("how", ["/jobs end all", "kill", "the user's own", "a stopped run"])
async def test_what_does_not_wake_the_model(desk, how):
    await desk.start()
    if how == "the user's own":
        await desk.agent.submit(f"!({HELD}) &")
    else:
        job = (await desk.bash(HELD, until="started")).details["job"]
    if how == "kill":
        os.killpg(job, signal.SIGTERM)
        await until(lambda: not desk.agent.env.jobs())
    elif how == "a stopped run":
        desk.model.add(lambda _: desk.agent.abort() or "never mind")
        await desk.agent.prompt("stop")
    elif how.startswith("/"):
        await desk.agent.submit(how)
    await desk.release_jobs()
    assert not (await desk.agent.resume()).messages


async def test_waking_cannot_loop(desk):
    await desk.start()
    for _ in range(2):
        await desk.agent.prompt("go")
        runs = []
        for _ in range(15):
            desk.agent.wake("Again.")
            runs.append(await desk.agent.resume())
        assert sum(bool(run.messages) for run in runs) == 10
    assert "now waits for you" in desk.ui.text


async def test_a_woken_run_belongs_to_the_prompt_before_it(desk):
    await desk.start(permissions="yolo")
    desk.model.add(call("write", path="first.txt", content="1"), "Waiting.")
    await desk.agent.prompt("go")
    desk.model.add(call("write", path="second.txt", content="2"), "Done.")
    desk.agent.wake("Look again.")
    await desk.agent.resume()
    assert desk.model.requests[2].messages[-1].text == "Look again."
    assert [m.typed for m in desk.agent.session.messages if isinstance(m, UserMessage)] == ["go"]
    await desk.agent.submit("/diff")
    assert "2 files changed" in desk.ui.text
    await desk.agent.submit("/undo --yes")
    assert not list(desk.agent.env.cwd.glob("*.txt"))


async def test_a_woken_run_shares_the_limits_of_its_job(desk):
    await desk.start(max_turns=1)
    await desk.agent.prompt("go")
    desk.agent.wake("Again.")
    assert "--max-turns" in (await desk.agent.resume()).error


async def test_a_suspension_does_not_time_a_command_out(desk, clock):
    await desk.start()

    def suspend(event):
        if isinstance(event, ToolExecutionUpdate) and "started" in event.partial:
            (desk.agent.env.cwd / "go").touch()
            clock.skip(61)

    desk.agent.subscribe(suspend)
    assert (await desk.bash(HELD, timeout=60)).details["exit_code"] == 57
