import subprocess

import pytest

from letscode.testing import ScriptedModel, ScriptedServer
from tests.packaging.conftest import TEST_TOOLS
from tests.support import ROOT, letscode

PACKAGES = sorted(path.parent.name for path in ROOT.glob("plugins/*/pyproject.toml"))
PACKAGES.remove("letscode-harbor")  # It has no wheel in dist/, and `make test-harbor` tests it.


@pytest.fixture(scope="module")
def with_memory(clean_install):
    return clean_install("--find-links", ROOT / "dist", "letscode-memory")


@pytest.fixture(scope="module")
def with_everything(clean_install):
    return clean_install(*(ROOT / "dist").glob("*.whl"), *TEST_TOOLS, "ty")


def test_a_note_reaches_a_request(with_memory, letscode_project):
    letscode("-p", "/remember staging needs the VPN", program=with_memory)
    with ScriptedServer(ScriptedModel()) as server:
        letscode("-p", "deploy it", server=server, program=with_memory)
    assert "staging needs the VPN" in server.model.sent()


@pytest.mark.parametrize("package", PACKAGES)
def test_each_wheel_passes_its_packages_tests(with_everything, package):
    command = [with_everything.with_name("pytest"), "-q", f"plugins/{package}/tests"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
