"""A session is found from a subfolder, a worktree or anywhere else, and after a renaming."""

import os
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from letscode import Text, UserMessage
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import put


@pytest.fixture
def visit(make_agent):
    async def visit(folder, line, *replies, **flags):
        Path(folder).mkdir(parents=True, exist_ok=True)
        model, ui = ScriptedModel(*replies), RecordingUI(interactive=False)
        agent = await make_agent(model, ui=ui, cwd=Path(folder).resolve(), yolo=True, **flags)
        result = await agent.submit(line)
        assert result.error is None, result.error
        await agent.close()
        visit.model, visit.said = model, ui.text
        return agent.session.id

    return visit


async def test_an_id_opens_from_any_folder_and_then_continues_there(visit, letscode_project):
    session = await visit(".", "HERON", call("bash", command="touch made"))
    assert await visit("../elsewhere", "and now?", session=session[-8:]) == session
    assert "HERON" in visit.model.sent() and f"began in {letscode_project}" in visit.said
    assert await visit("../elsewhere", "/rewind 1 --yes", continue_session=True) == session
    assert not Path("made").exists() and "began in" not in visit.said


async def test_checkpoints_follow_a_renamed_project(visit, letscode_project, tmp_path):
    put("src/a", "old")
    session = await visit("src", "HERON", call("bash", command="rm a"))
    renamed = letscode_project.rename(tmp_path / "renamed")
    await visit(renamed, "/name", continue_session=True)
    assert f"--session {session}" in visit.said
    await visit(renamed, "/undo --yes", session=session)
    assert (renamed / "src/a").read_text() == "old" and not letscode_project.exists()
    await visit(renamed, "/redo", continue_session=True)
    assert not (renamed / "src/a").exists()


async def test_a_deleted_projects_files_are_not_put_into_another(visit, letscode_project, tmp_path):
    put("a", "old")
    other = put(tmp_path / "other/b").parent
    session = await visit(".", "work", call("bash", command="rm a"))
    shutil.rmtree(letscode_project)
    os.chdir(other)
    await visit(other, "/undo", session=session)
    assert os.listdir(other) == ["b"] and "Left alone" in visit.said


async def test_the_whole_project_is_listed(visit, letscode_home):
    git = "git -c user.name=n -c user.email=e@example.com"
    script = f"{git} commit -q --allow-empty -m start; git worktree add -q ../tree"
    subprocess.run(script, shell=True, check=True)
    await visit("old/deep", "from 1.0")
    shutil.rmtree(letscode_home / ".letscode/folders")
    for folder in (".", "../unrelated", "../tree", "src"):
        await visit(folder, f"prompt in {folder}")
    await visit(".", "/resume")
    src, tree, root, old = (line.split("  ")[2] for line in visit.said.splitlines()[:-1])
    assert (src, root, old) == ("prompt in src (in src)", "prompt in .", "from 1.0 (in old/deep)")
    assert tree.startswith("prompt in ../tree (in /")


async def test_continuing_nothing_says_so(visit):
    await visit(".", "/name", continue_session=True)
    assert "a new one is starting" in visit.said and "latest" not in visit.said
    session = await visit(".", "HERON")
    assert await visit("src", "hello", continue_session=True) != session
    assert '"HERON"' in visit.said and f"letscode --session {session}" in visit.said


async def test_opening_takes_little_more_memory_than_the_messages(make_agent):
    agent = await make_agent()
    for _ in range(40):
        agent.session.append(UserMessage([Text("x" * 250_000)]))
    await agent.close()
    tracemalloc.start()
    try:
        await make_agent(continue_session=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.8 * agent.session.path.stat().st_size
