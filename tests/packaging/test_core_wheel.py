import importlib.metadata

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import ROOT, letscode


@pytest.fixture(scope="module")
def from_wheel(clean_install):
    return clean_install(*(ROOT / "dist").glob("letscode-*.whl"))


@pytest.fixture(scope="module")
def from_git(clean_install):
    return clean_install(f"git+file://{ROOT}")


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_it_runs_a_prompt_with_tools(request, source, letscode_project):
    program = request.getfixturevalue(source)
    steps = call("write", path="a.txt", content="made"), call("bash", command="cat a.txt"), "Done."
    with ScriptedServer(ScriptedModel(*steps)) as server:
        assert letscode("-p", "go", server=server, program=program).stdout == "Done.\n"
        assert "made" in server.model.result()
        assert "done" in letscode("rendered", server=server, program=program).stdout


def test_it_stays_small(from_wheel, capsys):
    """It prints the figures that docs/reference/measurements.md gives."""
    (site,) = from_wheel.parent.parent.glob("lib/python*/site-packages")
    sizes = {
        file.locate(): file.locate().stat().st_size
        for package in importlib.metadata.distributions(path=[str(site)])
        if package.name not in ("pip", "setuptools")
        for file in package.files
    }
    with_bytecode = sum(sizes.values()) / 1e6
    without = sum(size for path, size in sizes.items() if path.suffix != ".pyc") / 1e6
    with capsys.disabled():
        print(f"{with_bytecode:.1f} MB with bytecode, {without:.1f} MB without")
    assert without < with_bytecode < 100  # Not a target: it shows up a heavy new dependency.
