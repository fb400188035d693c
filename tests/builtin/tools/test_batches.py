import json
from pathlib import Path

import pytest

from letscode import FileChange, ToolResult, edit_bytes, hookimpl, save_changes
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import put


def one(path, old, new):
    return {"path": path, "old_string": old, "new_string": new}


@pytest.fixture(autouse=True)
def _two_files(letscode_project):
    put("a", "one\ntwo\n")
    put("b", "three\r\n")


def contents():
    return Path("a").read_bytes(), Path("b").read_bytes()


UNTOUCHED = b"one\ntwo\n", b"three\r\n"
BATCH = [one("a", "one", "1"), one("b", "three", "3"), one("./a", "1\ntwo", "1\n2")]


async def test_a_batch_has_one_question_one_result_and_one_diff(use):
    result = await use(call("edit", edits=BATCH), permissions="ask", ui=(ui := RecordingUI("y")))
    assert contents() == (b"1\n2\n", b"3\r\n") and result.text.count("Edited") == 3
    [question] = ui.questions
    assert result.details["diff"] in question and result.details["diff"].count("+++") == 2


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a", "edits": [{"oldText": "one", "newText": "1"}, one("", "two", "2")]},
        {**one("a", "one", "1"), "edits": [one("a", "two", "2")]},
        {**one("", "", ""), "edits": json.dumps([one("a", "one", "1"), one("a", "two", "2")])},
        {**one("a", "one\ntwo", "1\n2"), "edits": []},
    ],
)
async def test_a_batch_in_the_forms_that_models_send(use, arguments):
    await use(call("edit", **arguments))
    assert contents()[0] == b"1\n2\n"


@pytest.mark.parametrize(
    ("last", "complaint"),
    [
        (one("b", "four", "4"), "Edit 4 of 4: b was not changed"),
        (one("c", "x", "y"), "c does not exist"),
        ({"path": "b", "old_string": "3"}, "Edit 4 of 4: Missing required argument: new_string"),
        ("b", "must be a list of objects"),
    ],
)
async def test_one_bad_edit_stops_them_all(use, last, complaint):
    assert complaint in (await use(call("edit", edits=[*BATCH, last]))).text
    assert contents() == UNTOUCHED


async def test_a_write_that_fails_takes_back_the_others(make_agent):
    model = ScriptedModel(call("edit", edits=BATCH))
    agent = await make_agent(model)
    write_bytes = agent.env.write_bytes

    async def until_the_disk_is_full(path, data):
        if path.name == "b":
            raise OSError(28, "No space left on device", "b")
        await write_bytes(path, data)

    agent.env.write_bytes = until_the_disk_is_full
    await agent.prompt("go")
    assert contents() == UNTOUCHED and "device: b. Nothing was changed" in model.result()


async def test_a_rule_about_one_file_stops_the_batch(use):
    put(Path.home() / ".letscode/config.toml", '[permissions]\ndeny = ["edit(b)"]')
    assert "Denied" in (await use(call("edit", edits=BATCH))).text and contents() == UNTOUCHED


async def test_a_file_that_was_read_stays_known_through_a_batch(use):
    replace = call("write", path="b", content="new\n")
    assert not (await use(call("read", path="b"), call("edit", edits=BATCH), replace)).is_error


class Shouting:
    """A third party's tool, which learns only while it runs which files it changes."""

    @hookimpl
    def letscode_register_tools(self, registry):
        async def shout(ctx):
            """Capitals."""
            old = {path: await ctx.env.read_bytes(path) for path in map(ctx.env.resolve, "ab")}
            changes = [FileChange(path, data, data.upper()) for path, data in old.items()]
            return ToolResult("Done.", details=(await save_changes(ctx, changes)).as_dict())

        registry.add(shout)


async def test_a_plugin_saves_a_batch_with_one_question_and_it_can_be_undone(make_agent):
    ui = RecordingUI("y", "y")
    model = ScriptedModel(call("shout"))
    agent = await make_agent(model, ui=ui, permissions="ask", plugins=[Shouting()])
    await agent.prompt("go")
    assert contents() == (b"ONE\nTWO\n", b"THREE\r\n") and len(ui.questions) == 2
    assert "Use the tool" in ui.questions[0] and ui.questions[1].count("+++") == 2
    await agent.submit("/undo")
    assert contents() == UNTOUCHED


async def test_what_the_user_saves_while_asked_is_kept(use):
    class Typing(RecordingUI):
        async def select(self, *arguments, **options):
            if "+++" in options["detail"]:
                put("b", "mine\n")
            return "y"

    result = await use(call("shout"), ui=Typing(), permissions="ask", plugins=[Shouting()])
    assert contents() == (b"one\ntwo\n", b"mine\n") and "just changed b" in result.text


async def test_a_plugins_tool_can_change_several_files_as_one_batch(use):
    async def rename_word(ctx, old: str, new: str, paths: list[str]) -> ToolResult:
        """Replace a word in several files."""
        changes = []
        for path in map(ctx.env.resolve, paths):
            before = await ctx.env.read_bytes(path)
            after = edit_bytes(before, old, new, replace_all=True).data
            changes.append(FileChange(path, before, after))
        return ToolResult("Done.", details=(await save_changes(ctx, changes)).as_dict())

    class Renaming:
        @hookimpl
        def letscode_register_tools(self, registry):
            registry.add(rename_word)

    await use(call("rename_word", old="t", new="T", paths=["a", "b"]), plugins=[Renaming()])
    assert contents() == (b"one\nTwo\n", b"Three\r\n")


async def test_a_failed_batch_removes_the_files_that_it_created(use):
    async def create(ctx):
        """Create two files"""
        await save_changes(ctx, [FileChange(ctx.cwd / n, None, b"x") for n in ("new", "new/below")])

    class Creating:
        @hookimpl
        def letscode_register_tools(self, registry):
            registry.add(create)

    result = await use(call("create"), plugins=[Creating()])
    assert "Nothing was changed." in result.text and not Path("new").exists()


async def test_a_small_window_is_not_told_of_the_extras(make_agent):
    for window, told in ((16_000, False), (32_000, True)):
        await (await make_agent(model := ScriptedModel(window=window))).prompt("go")
        [request] = model.requests
        specs = json.dumps([[tool.description, tool.parameters] for tool in request.tools[:3]])
        assert ["edits" in specs, "PDF" in specs, "URL" in specs] == [told] * 3


async def test_two_names_of_one_file_do_not_lose_an_edit(use):
    Path("twin").hardlink_to("a")
    result = await use(call("edit", edits=[one("a", "one", "1"), one("twin", "two", "2")]))
    assert result.is_error and "another name" in result.text and contents() == UNTOUCHED


async def test_a_failed_batch_does_not_take_back_what_the_user_saved(use):
    class Meddling:
        @hookimpl
        def letscode_before_write(self, path):
            if path.name == "b":
                put("a", "mine\n")
                Path("b").unlink()
                Path("b").mkdir()

    result = await use(call("edit", edits=BATCH), plugins=[Meddling()])
    assert Path("a").read_text() == "mine\n" and "These stay changed: a." in result.text


async def test_what_the_user_saves_while_plugins_prepare_the_write_is_kept(use):
    class Meddling:
        @hookimpl
        def letscode_before_write(self):
            put("a", "mine\n")

    result = await use(call("edit", **one("a", "one", "1")), plugins=[Meddling()])
    assert Path("a").read_text() == "mine\n" and "just changed" in result.text
