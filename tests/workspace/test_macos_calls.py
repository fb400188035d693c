"""What is asked of macOS's C library. Elsewhere, a stand-in answers as its headers say."""

import ctypes
import os
import subprocess
import sys

import pytest

from letscode.workspace.files.replacement import save
from letscode.workspace.process.sessions import groups_in_session
from tests.support import put


class StandIn:
    def __init__(self):
        self.copied = []

    def proc_listallpids(self, buffer, size):
        ids = [0, *(int(name) for name in os.listdir("/proc") if name.isdigit())]
        assert size == ctypes.sizeof(buffer)
        buffer[: len(ids)] = ids
        return len(ids)

    def fcopyfile(self, source, target, state, flags):
        self.copied.append((os.pread(source, 9, 0), os.fstat(target).st_ino, flags))


@pytest.fixture
def library(monkeypatch):
    if sys.platform != "darwin":
        stand_in = StandIn()
        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(ctypes, "CDLL", lambda name: stand_in)
        return stand_in
    return None


def test_a_group_of_its_own_is_found_in_the_session(library):
    script = "set -m; cat <&0 & echo $!; wait"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script], start_new_session=True, **pipes) as shell:
        group = int(shell.stdout.readline())
        assert groups_in_session(shell.pid) == {shell.pid, group}


@pytest.mark.skipif(sys.platform == "darwin", reason="the next test does the real thing")
def test_attributes_and_acls_are_copied_but_neither_data_nor_times(library, tmp_path):
    save(file := put(tmp_path / "a", "old"), b"new")
    assert library.copied == [(b"old", file.stat().st_ino, 0b101)]


@pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS")
def test_an_edit_keeps_a_files_attributes(tmp_path):
    file = put(tmp_path / "a", "old")
    subprocess.run(["xattr", "-w", "colour", "red", file], check=True)
    save(file, b"new")
    assert subprocess.check_output(["xattr", "-p", "colour", file]) == b"red\n"
