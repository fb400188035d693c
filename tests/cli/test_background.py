import json
import os
import re
import signal
import socket
import threading
from pathlib import Path

import pytest

from letscode import ProviderError
from letscode.cli.background import relay
from letscode.cli.background.roster import Listing
from letscode.cli.background.roster import listings as listed
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.frontends.terminal import IDLE, Terminal
from tests.support import LETSCODE, ROOT, alive, git, letscode, put, wait_until


@pytest.fixture
def project(letscode_project, letscode_home):
    put(letscode_home / ".gitconfig", "[user]\nname = T\nemail = t@example.test\n")
    put("a.txt", "one\n")
    git("add", ".")
    git("commit", "-qm", "first")
    yield letscode_project
    for listing in listed():
        if listing.pid:
            os.kill(listing.pid, signal.SIGKILL)


def reach(state, *, running):
    wait_until(lambda: [(s.state, bool(s.pid)) for s in listed()] == [(state, running)])
    return listed()[0]


def start(*words, server):
    done = letscode("--background", *words, server=server)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def hang_up(terminal):
    terminal.process.ptyproc.fileobj.close()
    wait_until(lambda: not terminal.process.isalive())


def test_a_task_waits_for_its_answer_and_is_merged_later(project, letscode_home):
    hook = "[[hooks.Notification]]\ncommand = 'cat >> ~/told; echo >> ~/told'\n"
    put(letscode_home / ".letscode/config.toml", hook)
    model = ScriptedModel(call("write", path="made.txt", content="x\n"), "All made.", "Again.")
    with ScriptedServer(model) as server:
        name = start("--permissions", "ask", "Make a file", server=server)
        waiting = reach("waiting", running=True)
        assert "made.txt" in waiting.detail and waiting.worktree == f"make-a-file-{name}"
        [row] = json.loads(letscode("ps", "--json").stdout)
        assert (row["id"], row["state"], row["task"]) == (name, "waiting", "Make a file")
        manual = (ROOT / "docs/reference/protocols.md").read_text().partition("ps --json`")[2]
        assert set(row) == set(re.findall(r"`(\w+)`", manual.partition("\n\n")[0]))
        assert "Nobody can answer" in model.requests[0].system
        assert waiting.place.stat().st_mode & 0o077 == 0
        with Terminal("attach", env=server.env) as terminal:
            terminal.wait_for(name, "waiting", "Make a file")
            terminal.press("\r")
            terminal.wait_for("› Make a file", "Yes, once")
            assert terminal.screen.title == "waiting · Make a file"
            terminal.press("y")
            terminal.wait_for("All made.", IDLE)
            terminal.say("/detach")
            assert terminal.exit_code() == 0 and f"letscode attach {name}" in terminal.text
        reach("done", running=False)
        assert not Path("made.txt").exists()
        told = json.loads((letscode_home / "told").read_text().splitlines()[0])
        assert told["notification_type"] == "permission_prompt" and "made.txt" in told["message"]
        with Terminal("attach", name[:4], env=server.env) as terminal:
            terminal.wait_for("› Make a file", "All made.", "Receipt: 1 file changed", "ask")
            terminal.say("More")
            terminal.wait_for("Again.", IDLE)
            terminal.say("/quit")
            terminal.wait_for("[m] commit and merge")
            terminal.say("m")
            terminal.wait_for("[y] commit with this message")
            terminal.say("y")
            assert terminal.exit_code() == 0
    assert Path("made.txt").exists() and not listed()


def test_a_hang_up_leaves_the_run_going_and_ends_an_idle_session(project):
    gone = threading.Event()
    model = ScriptedModel("Hello.", lambda _: gone.wait() and "Finished.")
    with ScriptedServer(model) as server:
        with Terminal(env=server.env) as terminal:
            terminal.wait_for(IDLE)
            terminal.say("Hi")
            terminal.wait_for("Hello.", IDLE)
            idle = reach("done", running=True)
            hang_up(terminal)
        wait_until(lambda: not alive(idle.pid))
        assert not listed()
        with Terminal(env=server.env) as terminal:
            terminal.wait_for(IDLE)
            terminal.say("Work")
            terminal.wait_until(lambda: len(model.requests) == 2)
            hang_up(terminal)
        assert not reach("working", running=True).attached
        gone.set()
        done = reach("done", running=False)
    [saved] = Path.home().glob(f".letscode/sessions/*/{done.session}.jsonl")
    assert "Finished." in saved.read_text()


def test_jobs_live_through_a_detach_and_a_takeover_until_a_stop(project):
    with ScriptedServer(ScriptedModel()) as server, Terminal(env=server.env) as first:
        first.wait_for(IDLE)
        first.say("!sleep 300 & echo $! > pid")
        first.wait_for("/jobs")
        job = int(Path("pid").read_text())
        first.press("\x1c")
        assert first.exit_code() == 0
        session = reach("working", running=True)
        assert "sleep 300" in session.detail
        with Terminal("attach", session.id, env={}) as second:
            second.wait_for("sleep 300", IDLE)
            with Terminal("attach", session.id, env={}, columns=60) as third:
                third.wait_for("sleep 300", IDLE)
                assert second.exit_code() == 0 and "another terminal" in second.text
                assert alive(job)
                assert "Stopped" in letscode("stop", session.id).stderr
                third.exit_code()
    assert not alive(job)


def test_a_killed_session_is_listed_as_failed_and_a_stop_forgets_it(project, monkeypatch):
    home = put(Path.home() / ("long-" * 30) / "x").parent  # too long for a socket's path
    monkeypatch.setenv("HOME", str(home))
    with ScriptedServer(ScriptedModel(call("bash", command="true"))) as server:
        name = start("--permissions", "ask", "\x1b[31mTry it", server=server)
        os.kill(reach("waiting", running=True).pid, signal.SIGKILL)
        failed = reach("failed", running=False)
    shown = letscode("ps").stdout
    assert "failed" in shown and "Try it" in shown and "killed" in shown and "\x1b" not in shown
    assert failed.session in letscode("stop", name).stderr
    assert not listed() and Path(failed.folder).is_dir()


def test_a_failure_is_listed_with_its_cause_and_flags_reach_plugins(letscode_project):
    plugin = put(
        "flagged.py",
        "from letscode import hookimpl\n"
        "@hookimpl\n"
        "def letscode_register_cli(registry): registry.flag('--why', 'Why', type=str)\n"
        "@hookimpl\n"
        "def letscode_run_end(run, ctx): run.fail(ctx.settings.flags['why'])\n",
    )
    with ScriptedServer(ScriptedModel()) as server:
        start("--plugin", plugin, "--why", "No luck.", "Try", server=server)
        failed = reach("failed", running=False)
    assert (failed.detail, failed.folder) == ("No luck.", str(letscode_project))


def test_a_killed_relay_ends_the_run_that_it_showed(project):
    model = ScriptedModel(call("bash", command="touch begun; sleep 300"))
    with ScriptedServer(model) as server, Terminal(env=server.env) as terminal:
        terminal.wait_for(IDLE)
        terminal.say("Work")
        terminal.wait_until(Path("begun").exists)
        session = reach("working", running=True)
        os.kill(terminal.process.pid, signal.SIGKILL)
        wait_until(lambda: not alive(session.pid))
    assert not listed() and len(model.requests) == 1


@pytest.mark.parametrize("parting", [relay.DETACH, relay.HUNG_UP])
def test_a_relay_that_was_let_go_cannot_end_the_session(project, parting):
    with ScriptedServer(ScriptedModel(call("write", path="b.txt", content="b"))) as server:
        name = start("--permissions", "ask", "Write", server=server)
        with reach("waiting", running=True).connect() as link:
            link.send(relay.ATTACH)
            os.close(*socket.recv_fds(link, 1, 1)[1])
            link.send(parting)
            assert link.recv(1) == relay.LET_GO
            link.send(bytes([signal.SIGINT, signal.SIGTERM]))
        with Terminal("attach", name, env={}) as terminal:
            terminal.wait_for("Yes, once")


def test_a_session_that_leaves_a_server_running_ends(project):
    hasty = put(
        Path.home() / "hasty.py",
        "from letscode.cli.background import watch\nwatch._SECONDS_FOR_JOBS = 0\n",
    )
    serve = call("bash", command="echo up; sleep 300", until="up")
    model = ScriptedModel(serve, "It works.", "I am done.")
    with ScriptedServer(model) as server:
        start("--plugin", hasty, "Try the page", server=server)
        reach("done", running=False)
    assert len(model.requests) == 3 and "wait for that job" in model.requests[2].messages[-1].text


def test_an_outage_is_listed(project):
    with ScriptedServer(
        ScriptedModel(ProviderError("Overloaded", status=529, retry_after=60))
    ) as server:
        start("Look", server=server)
        wait_until(lambda: "Overloaded" in listed()[0].detail)
        reach("working", running=True)


def test_a_finished_session_keeps_its_guards(project):
    writes = [call("write", path=name, content="x") for name in ("b.lock", "c.key", "d.txt")]
    with ScriptedServer(ScriptedModel("Ready.", *writes, "Tried.")) as server:
        name = start("--deny", "edit(*.lock)", "--permissions", "ask", "Look", server=server)
        folder = Path(reach("done", running=False).folder)
        assert "*.lock" not in letscode("ps", "--json").stdout
        added = ("--deny", "edit(*.key)", "--yolo")
        with Terminal("attach", name, *added, env=server.env) as terminal:
            terminal.wait_for("Ready.", "It goes on with:", "--yolo", IDLE)
            assert f"{name}  idle" in letscode("ps").stdout
            terminal.say("Write")
            terminal.wait_for("Tried.")
            with Terminal("attach", name, "--no-tools", env={}) as second:
                assert second.exit_code() == 2 and "--no-tools would not apply" in second.text
    assert [path.name for path in folder.glob("[bcd].*")] == ["d.txt"]


def test_an_editor_gets_the_key_that_detaches(project):
    editor = put(
        Path.home() / "editor",
        '#!/bin/sh\nstty raw; echo Editing; head -c1 | od -An -to1 > "$1"; stty -raw\n',
    )
    editor.chmod(0o755)
    with (
        ScriptedServer(ScriptedModel()) as server,
        Terminal(env=server.env | {"VISUAL": str(editor)}) as terminal,
    ):
        terminal.wait_for(IDLE)
        terminal.press("\x07")
        terminal.wait_for("Editing")
        terminal.press("\x1c")
        terminal.wait_for("034")


def test_ctrl_z_gives_the_shell_back(project, monkeypatch):
    monkeypatch.setattr("tests.frontends.terminal.LETSCODE", "bash")
    with (
        ScriptedServer(ScriptedModel("Hello.")) as server,
        Terminal("--norc", env=server.env | {"PS1": "$ "}) as terminal,
    ):
        terminal.say(LETSCODE)
        terminal.wait_for(IDLE)
        terminal.press("\x1a")
        terminal.wait_for("Stopped", "$")
        terminal.say("fg")
        terminal.wait_for("Stopped", IDLE)
        terminal.say("Hi")
        terminal.wait_for("Hello.")
        session = reach("done", running=True)
        terminal.press("\x1a")
        terminal.wait_until(lambda: terminal.text.count("Stopped") == 2)
        terminal.say("kill %1")
        wait_until(lambda: not alive(session.pid))


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["--background", "--yolo"], "needs a task"),
        (["--background", "--no-session", "go"], "--no-session"),
        (["stop", "abc"], "letscode ps"),
        (["attach"], "needs a terminal"),
    ],
)
def test_a_mistake_names_its_remedy(letscode_project, words, remedy):
    done = letscode(*words)
    assert done.returncode == 2 and remedy in done.stderr and not listed()


def test_a_task_killed_before_it_began_comes_back_as_the_draft(project):
    put(".letscode/config.toml", '[worktree]\nsetup = "true"\n')
    with ScriptedServer(ScriptedModel(call("write", path="b.txt", content="b"))) as server:
        name = start("Write the file", server=server)
        untrusted = reach("waiting", running=True)
        assert "Trust this project?" in untrusted.detail
        os.kill(untrusted.pid, signal.SIGKILL)
        reach("failed", running=False)
        letscode("trust")
        with Terminal("attach", "--permissions", "ask", "--", name, env=server.env) as terminal:
            terminal.wait_for("did not finish", "› Write the file")
            terminal.press("\r")
            terminal.wait_for("Yes, once")
            assert b"An answer is needed: Write b.txt?" in terminal.output


def test_a_goal_is_a_task(project):
    put("~/.letscode/config.toml", "[[hooks.Notification]]\ncommand = 'cat > ~/told'")
    model = ScriptedModel("Nothing to do.", call("write", path="made.txt", content="x\n"))
    with ScriptedServer(model) as server:
        goal = "Use 9f8e7d6c5b4a3928 for a file"
        name = start("--goal", goal, "--check", "test -e made.txt", server=server)
        done = reach("done", running=False)
        assert Path(done.folder, "made.txt").exists() and done.worktree == f"use-for-a-{name}"
    assert json.loads((Path.home() / "told").read_text())["notification_type"] == "idle_prompt"


def test_a_folder_whose_name_is_not_utf8_is_listed(letscode_home):
    Listing(id="abc123", folder=os.fsdecode(b"/caf\xe9"), state="done", background=True).save()
    assert [listing.id for listing in listed()] == ["abc123"]
