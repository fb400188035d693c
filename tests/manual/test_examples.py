"""The manual's examples do what it says, both today's and those of release 1.1, unchanged."""

import re
import subprocess
import sys

import pytest

from letscode import ToolMessage
from letscode.testing import RecordingUI, ScriptedModel, ScriptedServer, call
from tests.support import FIXTURES, ROOT, letscode, put, user_environment

MANUAL = "\n".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
TODAY = dict(re.findall(r'```python title="(.+?)"\n(.*?)```', MANUAL, re.DOTALL))
RELEASE_1_1 = {file.name: file.read_text() for file in (FIXTURES / "manual-1.1").glob("*.py")}
USED = set()


def using(*names):
    """Run a test on these examples as 1.1 had them, and again on today's if they differ."""
    USED.update(names)
    old, new = ({n: manual[n] for n in names if n in manual} for manual in (RELEASE_1_1, TODAY))
    editions = {"1.1": old} if old else {}
    if new and new != old:
        editions["today"] = old | new
    return pytest.mark.parametrize("examples", editions.values(), ids=editions, indirect=True)


@pytest.fixture
def examples(request, letscode_project):
    """The examples' files, saved in the project."""
    return [put(letscode_project / name, code) for name, code in request.param.items()]


def test_every_example_is_tested():
    assert TODAY.keys() | RELEASE_1_1.keys() == USED


@using("todo.py", "test_todo.py")
def test_the_plugin_guide_runs(examples):
    done = letscode("plugins", "test", "test_todo.py", env={"PYTEST_ADDOPTS": "--basetemp=tmp"})
    assert "1 passed" in done.stdout, done.stdout


@using("parrot.py")
def test_the_provider_frontend_flag_and_subcommand_run(examples):
    talk = "--plugin parrot.py -m parrot/grey --frontend cage --bird-name Flint Ahoy"
    assert letscode(*talk.split()).stdout == "Flint: Ahoy"
    feed = "--plugin parrot.py parrot feed seeds"
    assert letscode(*feed.split()).stdout == "It eats seeds.\n"


@using("review.py")
def test_the_python_example_runs(examples):
    with ScriptedServer(ScriptedModel(call("ticket", number=7), "A bug.", "Mend it.")) as server:
        environment = user_environment(server.env)
        output = subprocess.check_output([sys.executable, "review.py"], env=environment, text=True)
    assert output == "calling ticket\nMend it.\n" and "Ticket 7" in server.model.result()


@using("deadline.py")
async def test_messages_are_built_as_shown(make_agent, examples):
    model = ScriptedModel(call("read", path="missing"))
    agent = await make_agent(model, plugins=examples)
    await agent.submit("/deadline Friday")
    await agent.prompt("Prepare the release.")
    assert "due on Friday" in model.sent(0) and "We release from main." in model.sent(0)
    assert model.result().endswith("See TROUBLE.md for known faults.")


@using("sorting.py")
async def test_the_file_tool_is_previewed_and_undone(make_agent, examples, letscode_project):
    before = "\ufeffpêche\r\nabricot\r\n".encode("utf-16-le")
    file, ui = put(letscode_project / "fruit.txt", before), RecordingUI("y", True)
    model = ScriptedModel(call("sort_lines", path="fruit.txt"))
    agent = await make_agent(model, ui=ui, plugins=examples, permissions="ask")
    await agent.prompt("Sort it.")
    assert len(ui.questions) == 1 and re.search(r"\+(abricot|pêche)", ui.questions[0])
    assert file.read_bytes() == "\ufeffabricot\r\npêche\r\n".encode("utf-16-le")
    await agent.submit("/undo")
    assert file.read_bytes() == before


@using("sorting.py")
async def test_the_file_tool_is_stopped_by_a_rule(make_agent, examples):
    file = put("migrations/1.sql", "b\na\n")
    model = ScriptedModel(call("sort_lines", path="migrations/1.sql"))
    agent = await make_agent(model, plugins=examples, deny=["edit(migrations/**)"])
    await agent.prompt("Sort it.")
    assert "edit(" in model.result() and file.read_text() == "b\na\n"


@using("sorting.py", "migrations.py")
async def test_the_gate_stops_declared_and_undeclared_writes(make_agent, examples):
    async def scribble(ctx) -> str:
        """Write a file without declaring it."""
        await ctx.env.write_bytes(ctx.env.resolve("migrations/1.sql"), b"")
        return "Written."

    file = put("migrations/1.sql", "b\na\n")
    model = ScriptedModel(call("sort_lines", path="migrations/1.sql"), call("scribble"))
    agent = await make_agent(model, plugins=examples)
    agent.tools.add(scribble)
    run = await agent.prompt("Sort it.")
    results = [message.text for message in run.messages if isinstance(message, ToolMessage)]
    assert ["generated" in result for result in results] == [True, True]
    assert file.read_text() == "b\na\n"


@using("remote.py")
async def test_the_tools_and_undo_work_in_the_remote_environment(make_agent, examples, tmp_path):
    file = put(tmp_path / "elsewhere/a.txt", "old\n")
    edit = call("edit", path="a.txt", old_string="old", new_string="new")
    model = ScriptedModel(edit, call("bash", command="cat a.txt"))
    agent = await make_agent(
        model, plugins=examples, via="sh -c", folder=str(file.parent), yolo=True
    )
    assert not (await agent.prompt("go")).error
    assert model.result() == "new" and not agent.local
    assert not (await agent.submit("/undo")).error
    assert file.read_text() == "old\n"
