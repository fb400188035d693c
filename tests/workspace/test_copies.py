import os
import sys
import tempfile
from pathlib import Path

import pytest

from letscode import LetscodeError
from letscode.testing import ScriptedModel
from letscode.workspace.copies import tree
from letscode.workspace.copies.command import run_in_copy
from letscode.workspace.copies.tree import Content
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.support import put

pytestmark = pytest.mark.skipif(bool(unavailable_reason()), reason="There is no sandbox here.")
OLD = Content(b"old\n")


@pytest.fixture(params=["auto", "yolo"])
async def agent(make_agent, request):
    return await make_agent(ScriptedModel(), permissions=request.param)


async def test_the_files_differ_only_in_the_copy_which_is_then_gone(agent, letscode_project):
    for name in ("changed", "same", "new/file"):
        put(name, "now\n")
    root = letscode_project
    files = {root / "changed": OLD, root / "new/file": None, root / "was/here": OLD}
    command = "cat changed same was/here; test ! -e new && touch made && echo $TMPDIR"
    result = await run_in_copy(agent, command, files)
    *shown, scratch = result.output.split()
    assert (result.exit_code, shown) == (0, ["old", "now", "old"])
    assert sorted(os.listdir()) == [".git", "changed", "new", "same"]
    assert Path("changed").read_text() == "now\n" and not Path(scratch).parent.exists()


async def test_the_usual_ways_back_lead_into_the_copy(agent, letscode_project, monkeypatch):
    file = letscode_project / "packages/lib/file"
    put(file, "now\n")
    put("node_modules/dependency/file", "installed\n")
    Path("node_modules/@scope").mkdir()
    Path("node_modules/@scope/lib").symlink_to("../../packages/lib")
    Path("absolute").symlink_to(file)
    monkeypatch.setenv("THE_FILE", str(file))
    command = f"cat {file} $THE_FILE absolute node_modules/@scope/lib/file node_modules/dep*/file"
    result = await run_in_copy(agent, command, {file: OLD})
    assert result.output.split() == ["old"] * 4 + ["installed"]


@pytest.mark.parametrize("by_finder", [False, True])
async def test_an_editable_install_imports_the_copy(agent, letscode_project, by_finder):
    module = letscode_project / "src/lib.py"
    put(module, "print('now')")
    await agent.env.run(f"{sys.executable} -m venv --without-pip .venv", confined=False)
    packages = next(letscode_project.glob(".venv/lib/*/site-packages"))
    put(packages / "lib.pth", "import __editable___lib" if by_finder else str(module.parent))
    finder = (
        "import sys, importlib.util as u\n"
        "class Finder:\n"
        "    def find_spec(name, path, target):\n"
        f"        return u.spec_from_file_location(name, '{module}') if name == 'lib' else None\n"
        "sys.meta_path.append(Finder)\n"
    )
    put(packages / "__editable___lib.py", finder)
    command = ".venv/bin/python -c 'import lib'"
    assert (await agent.env.run(command)).output.strip() == "now"
    result = await run_in_copy(agent, command, {module: Content(b"print('old')")})
    assert result.output.strip() == "old"


async def test_any_other_way_back_is_closed(agent, letscode_project):
    put("file", "now\n")
    put("where", str(letscode_project))
    put("node_modules/dependency/file", "installed\n")
    for command in (
        "cat $(cat where)/file",
        "echo x > $(cat where)/file",
        "echo x > $(cat where)/another",
        "echo x > node_modules/dependency/file",
        "git add file",
    ):
        assert (await run_in_copy(agent, command, {})).exit_code != 0, command
    assert Path("node_modules/dependency/file").read_text() == "installed\n"


async def test_no_file_is_laid_over_through_a_link(agent, letscode_project, tmp_path):
    put(tmp_path / "outside/file", "mine")
    Path("link").symlink_to(tmp_path / "outside")
    with pytest.raises(LetscodeError, match="cannot be replaced"):
        await run_in_copy(agent, "true", {letscode_project / "link/file": None})
    assert (tmp_path / "outside/file").exists()


@pytest.mark.parametrize("mode", ["auto", "yolo"])
async def test_a_denied_file_stays_denied(make_agent, mode):
    put("closed/file", "dummy")
    agent = await make_agent(ScriptedModel(), deny=["read(closed/**)"], permissions=mode)
    if agent.env.denials():
        assert "dummy" not in (await run_in_copy(agent, "cat closed/file", {})).output


async def test_a_project_past_the_limit_is_refused(agent, monkeypatch, tmp_path):
    put("a", "12345")
    monkeypatch.setattr(tree, "MAX_BYTES", 4)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(LetscodeError, match="too large"):
        await run_in_copy(agent, "true", {})
    assert not list(tmp_path.glob("letscode-copy-*"))


async def test_a_copy_cannot_change_the_active_environment(agent, tmp_path, monkeypatch):
    link = put(tmp_path / "venv/lib.pth", "mine")
    put(tmp_path / "cache/old")
    monkeypatch.setenv("VIRTUAL_ENV", str(link.parent))
    await run_in_copy(agent, f"pwd > {link}; touch {tmp_path}/cache/new", {})
    assert link.read_text() == "mine" and (tmp_path / "cache/new").exists()
