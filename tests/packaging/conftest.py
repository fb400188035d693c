"""These tests install what `make dist` built, so they need a package index."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

OUTSIDE = dict(os.environ)  # With the real home folder, where pip's settings are.
TEST_TOOLS = ["pytest", "pytest-asyncio", "pytest-timeout", "hypothesis", "pexpect", "pyte"]


@pytest.fixture(scope="session")
def clean_install(tmp_path_factory):
    def install(*arguments):
        folder = tmp_path_factory.mktemp("environment")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [folder / "bin/pip", "install", "-q", "-c", ROOT / "constraints.txt"]
        subprocess.run([*pip, *arguments], check=True, cwd=folder, env=OUTSIDE)
        return folder / "bin/letscode"

    return install


@pytest.fixture(scope="session")
def installers(clean_install):
    """An environment with pipx and uv on its PATH."""
    folder = clean_install("pipx", "uv").parent
    path = f"{folder}{os.pathsep}{OUTSIDE['PATH']}"
    # Compiling every module is most of what pip does, and only the test of the size needs it.
    return {"HOME": OUTSIDE["HOME"], "PATH": path, "PIP_COMPILE": "0"}
