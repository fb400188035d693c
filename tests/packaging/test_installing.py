"""Our packages come from where letscode came from, under every installer."""

import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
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
    def install(installer, *arguments, **variables):
        environment = installers | variables
        (folder := tmp_path / "in stalled").mkdir()
        command = ["sh", "-c", RECIPES[installer], "sh", *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | environment, check=True)

        def run(*words, code=0, **options):
            done = letscode(*words, program=folder / "bin/letscode", env=environment, **options)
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
    [("uv tool", "--find-links={},{}"), ("pipx", "--pip-args=--find-links={}")],
    ids=["uv tool", "pipx"],
)
def test_a_searched_wheel_folder_is_remembered_and_extras_come_too(
    installer, link, install, no_index, tmp_path
):
    links = link.format(ROOT / "dist", no_index["UV_FIND_LINKS"])
    run = install(installer, links, f"letscode=={__version__}", **no_index)
    run("plugins", "install", "letscode_memory[test]")
    run("plugins", "install", "letscode[cpp]")
    assert source_of_memory(tmp_path)["url"].startswith((ROOT / "dist").as_uri())
    assert any(tmp_path.rglob("hypothesis-*")) and any(tmp_path.rglob("tree_sitter_cpp-*"))


@pytest.mark.parametrize("installer", RECIPES)
def test_a_new_plugin_is_installed_edited_tested_and_removed(installer, install, no_index):
    run = install(installer, SOURCES["wheel"], **no_index)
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
    manifest.write_text(manifest.read_text().replace("letscode>=2", "letscode<1"))
    run("plugins", "install", "letscode-demo", code=1)
    assert run("--version") == f"letscode {__version__}\n"


def test_uv_asks_no_index_for_our_names(install, installers, no_index, tmp_path):
    asked = []

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index = {"UV_DEFAULT_INDEX": f"http://127.0.0.1:{server.server_port}"}
        install("uv tool", SOURCES["wheel"], **no_index | index)("plugins", "install", "memory")
        server.shutdown()
    assert "/pystemmer/" in asked and not any("letscode" in path for path in asked)


class Checkout:
    """A clone of this repository, and a user who installs from it."""

    def __init__(self, folder, path):
        self.folder, self.program = folder / "my clone", folder / "bin/letscode"
        subprocess.run(["git", "clone", "-q", ROOT, self.folder], check=True)
        places = {"XDG_DATA_HOME": str(folder / "data"), "XDG_BIN_HOME": str(folder / "bin")}
        outside = {name: value for name, value in OUTSIDE.items() if not name.startswith("UV_TOOL")}
        self.variables = outside | places | {"PATH": f"{folder / 'bin'}{os.pathsep}{path}"}
        self.variables |= {"PIP_COMPILE": "0", "UV_PYTHON_DOWNLOADS": "never"}

    def run(self, *words):
        return subprocess.check_output(words, cwd=self.folder, env=self.variables, text=True)

    def letscode(self, *words):
        kept = {name: self.variables[name] for name in ("HOME", "PATH", "PIP_COMPILE")}
        done = letscode(*words, program=self.program, env=kept)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, code):
        return self.run(self.program.resolve().with_name("python"), "-I", "-c", code).strip()

    def commit(self, mark):
        """Stand in for a `git pull` that changes the core and a package, but no version."""
        for package in ("src/letscode", "plugins/letscode-lsp/src/letscode_lsp"):
            (self.folder / package / "mark.py").write_text(f"print({mark!r})")
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "-qm", mark)


@pytest.mark.parametrize("with_uv", [True, False], ids=["with uv", "without uv"])
def test_make_install_and_upgrades_keep_what_was_added(
    with_uv, installers, letscode_project, tmp_path
):
    folders = installers["PATH"].split(os.pathsep)
    kept = [folder for folder in folders if not shutil.which("letscode", path=folder)]
    kept = [folder for folder in kept if with_uv or not shutil.which("uv", path=folder)]
    checkout = Checkout(tmp_path, os.pathsep.join(kept))
    said = checkout.run("make", "-s", "install")
    assert said.startswith(f"Installed letscode {__version__} as {checkout.program}.\nNow go")
    checkout.letscode("plugins", "new", "demo")
    for words in (["lsp"], ["-e", letscode_project / "letscode-demo"], ["letscode[cpp]"]):
        checkout.letscode("plugins", "install", *words)

    def check(mark):
        marks = checkout.python("import letscode.mark, letscode_lsp.mark, tree_sitter_cpp")
        assert marks.split() == [mark, mark]
        listed = checkout.letscode("plugins")
        assert all(f"letscode-{name}" in listed for name in ("memory", "local", "lsp", "demo"))
        assert checkout.python("import letscode_demo as d; print(d.__file__)").startswith(
            str(letscode_project)
        )

    checkout.commit("pulled")
    checkout.run("make", "-s", "install")
    check("pulled")

    checkout.program.resolve().with_name("python").unlink()  # As when the system's is upgraded.
    checkout.run("make", "-s", "install")
    check("pulled")

    if with_uv:
        checkout.commit("again")
        checkout.run("uv", "tool", "upgrade", "-q", "letscode")
        check("again")
        checkout.letscode("plugins", "uninstall", "demo")
        checkout.run("uv", "tool", "upgrade", "-q", "letscode")
        assert "letscode-demo" not in checkout.letscode("plugins")
