"""Needs LETSCODE_LIVE_GGUF, and either llama-server on PATH or access to conda-forge."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

GGUF = os.environ.get("LETSCODE_LIVE_GGUF") and os.path.abspath(os.environ["LETSCODE_LIVE_GGUF"])


@pytest.mark.skipif(not GGUF, reason="LETSCODE_LIVE_GGUF does not name a model")
@pytest.mark.timeout(900)
def test_an_empty_home_ends_in_an_answer_and_no_process(letscode_home, letscode_project):
    def letscode(*arguments):
        command = [Path(sys.executable).with_name("letscode"), *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert str(Path.home()) not in subprocess.check_output(["ps", "-Awwo", "args"], text=True)
        return done.stdout

    assert letscode("--local", "-m", GGUF, "--yes", "-p", "What is the capital of France?").strip()
    assert letscode("-c", "-p", "And of Italy?").strip()
