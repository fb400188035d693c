"""What earlier releases, taken from the git history, really stored opens with today's wheels."""

import subprocess
from pathlib import Path

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import ROOT, letscode, put, user_environment

RELEASES = {
    "1.0": "0705d12ed835ea32977c0d09419cd4581afaba28",
    "1.1": "fe9216eb218f616df46b29361771e93013bcddfd",
}
EXTENSION = """
from letscode import hookimpl

@hookimpl
def letscode_register_commands(registry):
    registry.add("hello", lambda: "from the project's own plugin")
"""
# Only the public API, so that every release can run it. Each question is answered with argv[1].
ASKING = """
import asyncio, sys
from letscode import create_agent
from letscode.testing import RecordingUI, ScriptedModel, call

async def main():
    model = ScriptedModel(call("bash", command="touch asked"))
    model.add(call("write", path="asked.txt", content=""))
    ui = RecordingUI(*sys.argv[1:])
    async with create_agent(ui=ui, plugins=[model], permissions="ask", no_session=True) as agent:
        await agent.prompt("go")
    print(len(ui.questions))

asyncio.run(main())
"""


@pytest.fixture(scope="module", params=RELEASES.values(), ids=list(RELEASES))
def old_program(request, clean_install, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", request.param], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, "This needs the whole history: git fetch --unshallow"
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return clean_install(folder, folder / "plugins/letscode-memory")


@pytest.fixture(scope="module")
def new_program(clean_install):
    wheels = [*(ROOT / "dist").glob("letscode-*.whl"), *(ROOT / "dist").glob("letscode_memory-*")]
    return clean_install(*wheels)


def run(program, *words, replies=()):
    """What it printed, and all that it sent in its last turn."""
    with ScriptedServer(ScriptedModel(*replies)) as server:
        done = letscode(*words, server=server, program=program)
    assert done.returncode == 0, done.stderr
    return done, server.model.sent() if server.model.requests else ""


def test_sessions_open_whole(old_program, new_program, letscode_project):
    put("a.txt", "crème brûlée\n")
    run(old_program, "-p", "the first job", replies=[call("read", path="a.txt"), "First answer."])
    run(old_program, "-c", "-p", "an abandoned job", replies=["Abandoned answer."])
    run(old_program, "-c", "-p", "/undo")
    run(old_program, "-c", "-p", "!echo by hand")
    _, sent_before = run(old_program, "-c", "-p", "look at @a.txt", replies=["Second answer."])
    run(old_program, "-c", "-p", "/name dessert")
    (file,) = Path.home().glob(".letscode/sessions/*/*.jsonl")
    stored = file.read_bytes()

    assert "an abandoned job" in run(new_program, "-c", "-p", "/tree all")[0].stdout
    done, sent = run(new_program, "--session", "dessert", "-p", "go on")
    for piece in ("the first job", "crème brûlée", "First answer.", "by hand", "look at @a.txt"):
        assert sent.count(piece) == sent_before.count(piece) > 0, piece
    assert "Second answer." in sent and "bandoned" not in sent and not done.stderr
    assert file.read_bytes().startswith(stored)


def test_a_compacted_session_stays_compacted(old_program, new_program, letscode_project):
    put(".letscode/config.toml", "context_window = 16000")
    for number in range(4):
        run(old_program, "-c", "-p", f"job {number}", replies=[f"answer {number}. " + "so " * 2000])
    run(old_program, "-c", "-p", "/compact")
    _, sent_before = run(old_program, "-c", "-p", "after it")
    _, sent = run(new_program, "-c", "-p", "go on")
    kept = [[f"answer {number}." in text for number in range(4)] for text in (sent_before, sent)]
    assert kept[0] == kept[1] and not kept[0][0] and "after it" in sent


def test_notes_reach_the_model(old_program, new_program, letscode_project):
    run(old_program, "-p", "/remember staging needs the VPN")
    run(old_program, "-p", "/remember -g I write British English")
    notes = [path for path in Path.home().rglob("*.md") if path.name != "MEMORY.md"]
    stored = list(map(Path.read_bytes, notes))
    assert len({path.parent for path in notes}) == 2

    done, sent = run(new_program, "-p", "deploy to staging")
    assert "staging needs the VPN" in sent and "British English" in sent
    assert list(map(Path.read_bytes, notes)) == stored and "warning" not in done.stderr.lower()


def test_config_and_trust_hold(old_program, new_program, letscode_project):
    run(old_program, "--init")
    run(old_program, "config", "set", "timeout", "77")
    put(".letscode/config.toml", '[permissions]\ndeny = ["bash(touch *)"]\n')
    put(".letscode/extensions/hello.py", EXTENSION)
    run(old_program, "trust")

    assert run(new_program, "config", "get", "timeout")[0].stdout.startswith("77")
    done, _ = run(new_program, "-p", "/hello")
    assert (done.stdout, done.stderr) == ("from the project's own plugin\n", "")
    replies = [call("bash", command="touch denied"), call("bash", command="mkdir allowed")]
    _, sent = run(new_program, "-p", "go", replies=replies)
    assert "bash(touch *)" in sent and not Path("denied").exists()


def test_permission_answers_hold(old_program, new_program, letscode_project):
    def questions(program, *answers):
        command = [program.with_name("python"), "-c", ASKING, *answers]
        return int(subprocess.check_output(command, env=user_environment()))

    assert questions(old_program, "p", "p") == 2
    made = [Path("asked"), Path("asked.txt")]
    for path in made:
        path.unlink()
    assert questions(new_program) == 0 and all(map(Path.exists, made))


def test_checkpoints_undo_and_redo(old_program, new_program, letscode_project):
    def files():
        return {path.name: path.read_text() for path in Path().glob("*.txt")}

    put("kept.txt", "one\n"), put("removed.txt", "mine\n")
    states = [files()]
    edit = call("edit", path="kept.txt", old_string="one", new_string="two")
    command = call("bash", command="rm removed.txt; echo made > made.txt")
    for step in (edit, command):
        run(old_program, "-c", "-p", "--yolo", "change it", replies=[step])
        states.append(files())
    assert states[2] == {"kept.txt": "two\n", "made.txt": "made\n"}

    assert "+made" in run(new_program, "-c", "-p", "/diff")[0].stdout
    for line, state in [("/undo", 1), ("/undo", 0), ("/redo", 1), ("/redo", 2)]:
        run(new_program, "-c", "-p", line)
        assert files() == states[state], line


def test_a_run_that_was_killed_is_undone(old_program, new_program, letscode_project):
    put("kept.txt", "one\n"), put("removed.txt", "mine\n")
    edit = call("edit", path="kept.txt", old_string="one", new_string="two")
    fatal = call("bash", command="rm removed.txt; echo made > made.txt; kill -9 $PPID")
    with ScriptedServer(ScriptedModel(edit, fatal)) as server:
        done = letscode("-p", "--yolo", "change it", server=server, program=old_program)
    assert done.returncode == -9 and Path("made.txt").exists()

    run(new_program, "-c", "-p", "/undo --yes")
    files = {path.name: path.read_text() for path in Path().glob("*.txt")}
    assert files == {"kept.txt": "one\n", "removed.txt": "mine\n"}
