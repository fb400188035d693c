import os
import select
from pathlib import Path

import pytest

from letscode import user_folder
from letscode.testing import ScriptedModel, call
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.builtin.undo.support import append
from tests.frontends.host import hosted
from tests.support import letscode, wait_until


@pytest.mark.parametrize("flags", [(), ("--yolo",)])
def test_a_killed_run_is_undone_and_nothing_is_taken_for_proven(letscode_project, flags):
    Path("a").write_text("original")
    model = ScriptedModel(call("write", path="written", content=""))
    model.add(call("bash", command="echo agent > a; sleep 60 > made"))
    with hosted(model, "-p", *flags, "work", takes_signals=True) as host:
        host.process.stdin.close()
        wait_until(Path("made").exists)
        host.process.kill()
    Path("a").write_text("typed afterwards")
    (journal,) = (
        path for path in user_folder().glob("checkpoints/*/journals/*") if not path.suffix
    )
    append(journal, "\0\0\1\0an entry that was cut short")

    assert "Removed: written\nLeft alone" in letscode("-c", "/undo").stdout
    assert Path("a").read_text() == "typed afterwards"
    letscode("-c", "/redo")
    letscode("-c", "/undo --yes")
    assert (sorted(os.listdir()), Path("a").read_text()) == ([".git", "a"], "original")


@pytest.mark.skipif(bool(unwatched_reason()), reason="Commands are not watched here.")
def test_a_write_that_was_over_before_the_kill_stays_proven(letscode_project):
    def is_recorded():
        journals = user_folder().glob("checkpoints/*/journals/*")
        return any(b"settled" in journal.read_bytes() for journal in journals)

    Path("a").write_text("one\ntwo\n")
    model = ScriptedModel(call("bash", command="echo agent >> a; sleep 60"))
    with hosted(model, "-p", "work", takes_signals=True) as host:
        host.process.stdin.close()
        wait_until(is_recorded)
        host.process.kill()
    Path("a").write_text("mine\ntwo\nagent\n")
    letscode("-c", "/undo")
    assert Path("a").read_text() == "mine\ntwo\n"


def test_commands_and_jobs_do_not_outlive_a_kill(letscode_project):
    os.mkfifo("../held")
    # `seq` overfills its pipe, so it ends only once letscode reads, which it does under watch.
    command = "seq 30000; exec 3>../held; echo >&3; sleep 60"
    steps = [call("bash", command=f"{command} {end}") for end in "&;"]
    held = os.open("../held", os.O_RDWR)
    with (
        hosted(ScriptedModel(*steps), "-p", "--yolo", "work", takes_signals=True) as host,
        open("../held") as reader,
    ):
        host.process.stdin.close()
        assert reader.read(2) == "\n\n"
        os.close(held)
        host.process.kill()
        assert select.select([reader], [], [], 20)[0] and reader.read() == ""
