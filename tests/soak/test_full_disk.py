"""A disk that fills up: a small tmpfs where mounting is allowed, and else a file size limit."""

import contextlib
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.soak.endurance import needs_proc, saved_texts
from tests.support import LETSCODE, put, user_environment

pytestmark = needs_proc
LONG = "A long text, so that it needs blocks of its own. " * 200
NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]
# The content goes in before the run and comes out after it, since the mount ends with the shell.
ON_A_TMPFS = """
mount -t tmpfs -o size=2m small "$0/disk" && cp -a "$0/home" "$0/project" "$0/disk" || exit 99
cd "$0/disk/project" && echo mounted && read -r _ && HOME="$0/disk/home" "$@"
code=$?; cd "$0" && rm -r home/ project/* && cp -a disk/home disk/project . && exit $code
"""


class SizeLimit:
    complaint = "File too large"

    def __init__(self, folder):
        self.wrapper = ["sh", "-c", 'echo ready && read -r _ && exec "$@"', folder]

    def fill(self):
        resource.prlimit(self.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))

    def free(self):
        resource.prlimit(self.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


class Tmpfs:
    complaint = "No space left on device"

    def __init__(self, folder):
        (folder / "disk").mkdir()
        trial = [*NAMESPACE, "mount", "-t", "tmpfs", "small", folder / "disk"]
        if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
            pytest.skip("cannot mount a tmpfs here")
        self.wrapper, self._folder = [*NAMESPACE, "sh", "-c", ON_A_TMPFS, folder], folder

    @property
    def _filler(self):
        return Path(f"/proc/{self.pid}/root{self._folder}/disk/filler")

    def fill(self):
        with contextlib.suppress(OSError):
            self._filler.write_bytes(bytes(2 << 20))

    def free(self):
        self._filler.unlink()


def run_on(disk, model, *, full=False):
    with ScriptedServer(model) as server:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*disk.wrapper, LETSCODE, "-p", "--yolo", "Work."]
        env = user_environment(server.env | {"PYTHONDONTWRITEBYTECODE": "1"})
        with subprocess.Popen(command, env=env, text=True, **pipes) as process:
            disk.pid = process.pid
            process.stdout.readline()
            if full:
                disk.fill()
            answer, remarks = process.communicate("\n")
    assert "Traceback" not in remarks and "Plugin" not in remarks and "bug" not in remarks
    assert process.returncode == 0, remarks
    return answer, remarks


def after(action, reply):
    return lambda _: action() or reply


@pytest.mark.parametrize("kind", [SizeLimit, Tmpfs])
def test_it_fills_up_and_then_there_is_room_again(kind, letscode_project, letscode_home, tmp_path):
    disk, file = kind(tmp_path), put(letscode_project / "a", "precious")
    edit = call("edit", path="a", old_string="precious", new_string=LONG)
    model = ScriptedModel(
        after(disk.fill, [edit, call("write", path="b", content=LONG)]),
        after(disk.free, "All done."),
    )
    answer, remarks = run_on(disk, model)
    assert (answer, remarks.count("Cannot save the session")) == ("All done.\n", 1)
    assert (file.read_text(), sorted(os.listdir(letscode_project))) == ("precious", [".git", "a"])
    prompt, *results, last = saved_texts(letscode_home)
    assert (prompt, last) == ("Work.", "All done.")
    assert [disk.complaint in result for result in results] == [True, True]


@pytest.mark.parametrize("kind", [SizeLimit, Tmpfs])
def test_it_is_full_from_the_start(kind, letscode_project, tmp_path):
    disk, model = kind(tmp_path), ScriptedModel(call("bash", command="seq 20000"), "All done.")
    put(letscode_project / "a", "precious")
    answer, remarks = run_on(disk, model, full=True)
    assert answer == "All done.\n" and "20000" in model.result()
    assert f"The end of this session was not saved: {disk.complaint}" in remarks


def test_what_could_not_be_saved_goes_to_another_disk(
    letscode_project, letscode_home, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    put(letscode_project / "a", "precious")
    disk = Tmpfs(tmp_path)
    _, remarks = run_on(disk, ScriptedModel(after(disk.fill, LONG)))
    remedy = remarks.partition("To restore it later: ")[2].replace("/disk/home/", "/home/")
    subprocess.run(remedy, shell=True, check=True)
    assert saved_texts(letscode_home) == ["Work.", LONG]
