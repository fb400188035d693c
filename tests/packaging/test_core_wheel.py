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
