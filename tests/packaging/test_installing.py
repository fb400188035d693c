"""Our packages come from where letscode came from, under every installer."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from letscode import __version__, from_json
from tests.packaging.conftest import OUTSIDE
from tests.support import ROOT, letscode

RECIPES = {
    "pip": 'python -m venv . && bin/pip install -q "$@"',
    "uv venv": 'uv venv -q . && uv pip install -q --python bin/python "$@"',
    "uv tool": 'UV_TOOL_DIR=$PWD/tools UV_TOOL_BIN_DIR=$PWD/bin uv tool install -q "$@"',
    "pipx": 'PIPX_HOME=$PWD/pipx PIPX_BIN_DIR=$PWD/bin pipx install -q --backend pip "$@"',
}
SOURCES = {
    "checkout": str(ROOT),
    "git": f"git+file://{ROOT}",
    "wheel": str(ROOT / f"dist/letscode-{__version__}-py3-none-any.whl"),
}


@pytest.fixture
def install(installers, letscode_project, tmp_path):
    def install(installer, *arguments):
        (folder := tmp_path / "in stalled").mkdir()
        command = ["sh", "-c", RECIPES[installer], "sh", *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | installers, check=True)

        def run(*words, code=0, **options):
            done = letscode(*words, program=folder / "bin/letscode", env=installers, **options)
            assert done.returncode == code, done.stdout + done.stderr
            return done.stdout

        return run

    return install


def source_of_memory(folder):
    (record,) = set(map(Path.resolve, folder.rglob("letscode_memory-*/direct_url.json")))
    return from_json(record.read_text())


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("installer", ["pip", "uv tool", "pipx"])
def test_our_packages_come_from_where_letscode_did(installer, source, install, tmp_path):
    run = install(installer, SOURCES[source])
    Path("memory").mkdir()  # A project's own folder of that name is not the package.
    run("plugins", "install", "memory")
    run("-p", "/remember staging needs the VPN")
    assert "VPN" in run("-p", "/memory")
    recorded = source_of_memory(tmp_path)
    assert recorded["url"].replace("//localhost/", "///").startswith(ROOT.as_uri())
    assert {"checkout": "dir_info", "git": "vcs_info", "wheel": "archive_info"}[source] in recorded
    run("plugins", "uninstall", "letscode-memory")
    run("-p", "/remember it", code=2)


@pytest.mark.parametrize(
    ("installer", "link"),
    [("uv tool", "--find-links={}"), ("pipx", "--pip-args=--find-links={}")],
    ids=["uv tool", "pipx"],
)
def test_a_searched_wheel_folder_is_remembered_and_extras_come_too(
    installer, link, install, tmp_path
):
    run = install(installer, link.format(ROOT / "dist"), f"letscode=={__version__}")
    run("plugins", "install", "letscode_memory[test]")
    run("plugins", "install", "letscode[cpp]")
    assert source_of_memory(tmp_path)["url"].startswith((ROOT / "dist").as_uri())
    assert any(tmp_path.rglob("hypothesis-*")) and any(tmp_path.rglob("tree_sitter_cpp-*"))


@pytest.mark.parametrize("installer", RECIPES)
def test_a_new_plugin_is_installed_edited_tested_and_removed(installer, install):
    run = install(installer, SOURCES["wheel"])
    run("plugins", "new", "demo")
    assert "2 passed" in run("plugins", "test", cwd="letscode-demo")
    run("plugins", "install", "-e", "letscode-demo")
    assert run("-p", "/demo-greet") == "Hello, world!\n"
    module = Path("letscode-demo/src/letscode_demo/__init__.py")
    module.write_text(module.read_text().replace("'world'", "'edited world'"))
    assert run("-p", "/demo-greet") == "Hello, edited world!\n"
    run("plugins", "uninstall", "demo")
    run("-p", "/demo-greet", code=2)

    # A plugin for the other program of this name must not bring that in.
    manifest = Path("letscode-demo/pyproject.toml")
    manifest.write_text(manifest.read_text().replace("letscode>=1.1", "letscode<1"))
    run("plugins", "install", "letscode-demo", code=1)
    assert run("--version") == f"letscode {__version__}\n"


@pytest.mark.parametrize("with_uv", [True, False], ids=["with uv", "without uv"])
def test_make_install_puts_it_on_the_path(with_uv, installers, letscode_project, tmp_path):
    folders = installers["PATH"].split(os.pathsep)
    kept = [folder for folder in folders if not shutil.which("letscode", path=folder)]
    kept = [folder for folder in kept if with_uv or not shutil.which("uv", path=folder)]
    places = {"XDG_DATA_HOME": str(tmp_path / "data"), "XDG_BIN_HOME": str(tmp_path / "bin")}
    outside = {name: value for name, value in OUTSIDE.items() if not name.startswith("UV_TOOL")}
    environment = outside | places | {"PATH": os.pathsep.join([places["XDG_BIN_HOME"], *kept])}
    said = subprocess.check_output(["make", "-s", "install"], cwd=ROOT, env=environment, text=True)
    assert said == f"Installed letscode {__version__} as {tmp_path}/bin/letscode.\n"
    listed = letscode("plugins", program=tmp_path / "bin/letscode").stdout
    assert "letscode-memory" in listed and "letscode-local" in listed
