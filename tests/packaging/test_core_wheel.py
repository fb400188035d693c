import os
import subprocess
from pathlib import Path

import pytest

from letscode import __version__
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


@pytest.mark.parametrize(
    "recipe",
    [
        'python -m venv . && bin/pip install -q "$1"',
        'uv venv -q . && uv pip install -q --python bin/python "$1"',
        'UV_TOOL_DIR=$PWD/tools UV_TOOL_BIN_DIR=$PWD/bin uv tool install -q "$1"',
        'PIPX_HOME=$PWD/pipx PIPX_BIN_DIR=$PWD/bin pipx install -q --backend pip "$1"',
    ],
    ids=["pip", "uv venv", "uv tool", "pipx"],
)
def test_a_new_plugin_can_be_installed_and_removed(recipe, installers, letscode_project, tmp_path):
    def run(*words, env=None):
        return letscode(*words, program=folder / "bin/letscode", env=env)

    (folder := tmp_path / "installed").mkdir()
    command = ["sh", "-c", recipe, "sh", *(ROOT / "dist").glob("letscode-*.whl")]
    subprocess.run(command, cwd=folder, env=os.environ | installers, check=True)
    run("plugins", "new", "demo")
    manifest = Path("letscode-demo/pyproject.toml")
    assert run("plugins", "install", "letscode-demo", env=installers).returncode == 0
    assert run("-p", "/demo-greet").stdout == "Hello, world!\n"
    assert run("plugins", "uninstall", "demo", env=installers).returncode == 0
    assert run("-p", "/demo-greet").returncode == 2

    # A plugin for the other program of this name must not bring that in.
    manifest.write_text(manifest.read_text().replace("letscode>=1.0", "letscode<1"))
    assert run("plugins", "install", "letscode-demo", env=installers).returncode == 1
    assert run("--version").stdout == f"letscode {__version__}\n"
