"""The scripts behind `make run` and `make install`. tests/packaging runs the installers."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, put

# It answers the scripts' questions as a Python of that version would.
PYTHON = """\
#!{python} -S
import sys
sys.version_info, sys._base_executable = {version}, sys.argv[0]
sys.modules["ensurepip"] = {ensurepip}
print("Python 3.%d" % sys.version_info[1]) if sys.argv[1] == "-V" else exec(sys.argv[2])
"""


@pytest.fixture
def find_python(tmp_path):
    def find(pythons, ensurepip=True, **variables):
        for name, minor in pythons.items():
            facts = {"version": (3, minor), "ensurepip": "sys" if ensurepip else None}
            script = PYTHON.format(python=os.path.realpath(sys.executable), **facts)
            put(tmp_path / name, script, 0o755)
        variables["PATH"] = str(tmp_path)
        done = subprocess.run(ROOT / "scripts/python.sh", env=variables, capture_output=True)
        return done.stderr.decode() if done.returncode else os.path.basename(done.stdout.decode())

    return find


@pytest.mark.parametrize(
    ("pythons", "found"),
    [
        ({"python3": 11, "python3.13": 13}, "python3"),
        ({"python3": 9, "python3.12": 12}, "python3.12"),
        ({"python3": 15, "python3.11": 11}, "python3.11"),
        ({"python3": 9, "python3.14": 14}, "python3.14"),
    ],
)
def test_a_python_that_fits_is_found(find_python, pythons, found):
    assert find_python(pythons) == f"{found}\n"


def test_without_one_the_cause_and_the_remedy_are_named(find_python):
    assert "python3 is missing" in find_python({})
    assert "python3 is Python 3.9.\nInstall one" in find_python({"python3": 9})
    assert "apt install python3-venv" in find_python({"python3": 11}, ensurepip=False)
    assert "old is Python 3.10" in find_python({"python3": 12, "old": 10}, PYTHON="old")


def test_make_run_starts_in_a_practice_project_or_the_one_that_is_named(tmp_path):
    checkout, home = tmp_path / "my clone", tmp_path / "some home"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    shutil.copy(ROOT / "Makefile", checkout)
    for name in ("pyproject.toml", "constraints.txt", ".venv/pyvenv.cfg", ".venv/run.stamp"):
        put(checkout / name)
    put(checkout / ".venv/bin/python", "", 0o755)
    put(checkout / ".venv/bin/letscode", '#!/bin/sh\necho "$PWD|$2|$MAKEFLAGS"', 0o755)

    def run(*words):
        variables = {"HOME": str(home), "PATH": os.environ["PATH"], "PROJECT": "another tool's"}
        command = ["make", "-s", "run", *words]
        return subprocess.run(command, cwd=checkout, env=variables, capture_output=True, text=True)

    practice = home / ".local/share/letscode-practice"
    assert run().stdout == f"{practice}||\n"
    tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=practice, capture_output=True)
    assert b"FAILED (failures=1)" in tests.stderr
    put(practice / "cart.py", "mine")
    run()
    assert (practice / "cart.py").read_text() == "mine"

    (home / "my shop").mkdir()
    assert run("PROJECT=~/my shop", "ARGS=-p 'a b'").stdout == f"{home}/my shop|a b|\n"
    assert "absent is not a folder" in run("PROJECT=absent").stderr
