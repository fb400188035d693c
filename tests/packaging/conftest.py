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
    settings = {"PIP_COMPILE": "0", "UV_PYTHON_DOWNLOADS": "never"}
    return {"HOME": OUTSIDE["HOME"], "PATH": path} | settings


@pytest.fixture(scope="session")
def no_index(tmp_path_factory, clean_install):
    """Variables that put a folder of our dependencies in the index's place.

    A test that names letscode needs them, because the index has another program of that name.
    """
    folder, empty = tmp_path_factory.mktemp("dependencies"), tmp_path_factory.mktemp("index")
    core, memory = (next(ROOT.glob(f"dist/{name}-*.whl")) for name in ("letscode", "*_memory"))
    wanted = [f"{core}[cpp,test]", f"{memory}[test]", "hatchling", "editables", "pip"]
    # The tests' own environment has no pip if uv made it.
    pip = [clean_install("pip").with_name("pip"), "download", "-q", "-c", ROOT / "constraints.txt"]
    subprocess.run([*pip, "-d", folder, *wanted], check=True, env=OUTSIDE)
    for ours in folder.glob("letscode*"):
        ours.unlink()
    for_pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}
    return for_pip | {"UV_DEFAULT_INDEX": empty.as_uri(), "UV_FIND_LINKS": str(folder)}
