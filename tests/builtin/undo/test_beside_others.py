"""The agent shares its folder with a person, with jobs and with other agents."""

import os

import pytest

from letscode import ChildProcess, Effects, FileChanges, hookimpl
from letscode.testing import call
from tests.builtin.undo.support import append, during, edit, meanwhile, shell, text
from tests.support import put, until

LINES = "".join(f"line {number}\n" for number in range(1, 7))


@pytest.mark.parametrize(
    "change", [edit("m.py", "line 6", "line six"), "sed -i.tmp s/6/six/ m.py; rm m.py.tmp"]
)
async def test_a_line_added_before_the_models_change_stays(start, change):
    put("m.py", LINES)
    player = await start()
    reading = meanwhile(lambda: None, call("read", path="m.py"))
    await player.run("ls", reading, meanwhile(lambda: append("m.py", "mine\n"), change))
    assert "modified  m.py  +1 -1" in player.ui.text
    await player.command("/undo")
    assert text("m.py") == LINES + "mine\n"
    await player.command("/redo")
    assert text("m.py") == LINES.replace("6", "six") + "mine\n"


async def test_lines_added_between_and_after_the_models_edits_stay(start):
    put("m.py", LINES.replace("\n", "\r\n"))
    player = await start()
    between = meanwhile(lambda: append("m.py", "first\r\n"), edit("m.py", "line 6", "six"))
    await player.run(edit("m.py", "line 1", "one"), between)
    append("m.py", "second\r\n")
    assert "Restored, keeping later edits: m.py" in await player.command("/undo")
    assert text("m.py") == (LINES + "first\nsecond\n").replace("\n", "\r\n")


async def test_a_save_that_makes_an_edit_fail_is_not_undone(start):
    class Saving:
        @hookimpl(trylast=True)
        def letscode_before_write(self):
            append("m.py", "mine\n")

    put("m.py", LINES)
    player = await start(plugins=[Saving()])
    await player.run(edit("m.py", "line 1", "one"))
    assert "just changed" in player.model.result()
    await player.command("/undo")
    assert text("m.py") == LINES + "mine\n"


async def test_a_line_saved_while_a_slow_tool_prepares_its_write_stays(start):
    async def slow(ctx) -> None:
        """Think for a while, and then write."""
        append("m.py", "mine\n")  # This stands for the user.
        await ctx.env.write_bytes(ctx.cwd / "m.py", text("m.py").replace("1", "one").encode())

    put("m.py", LINES)
    player = await start()
    player.agent.tools.add(slow, effects=lambda _: Effects(writes=("m.py",)))
    await player.run(call("slow"))
    await player.command("/undo")
    assert text("m.py") == LINES + "mine\n"


async def test_an_edit_to_the_same_line_is_asked_about(start):
    put("m.py", LINES)
    player = await start(False)
    await player.run(edit("m.py", "line 1", "one"))
    put("m.py", LINES.replace("line 1", "one, improved"))
    assert "Left alone, having been changed since: m.py" in await player.command("/undo")
    assert "m.py" in player.ui.questions[0] and "improved" in text("m.py")


async def test_what_the_user_does_while_the_model_thinks_is_not_the_runs(start, tmp_path):
    put("doomed")
    put(tmp_path / "photos/cat.jpg", "cat")

    def act():
        put("typed", "mine")
        os.remove("doomed")
        os.rename(tmp_path / "photos", "photos")

    player = await start()
    result = await player.run("touch first", meanwhile(act, "touch second"))
    assert [file.path for file in FileChanges.latest(result.messages).files] == ["first", "second"]
    await player.command("/undo")
    assert (sorted(os.listdir()), text("photos/cat.jpg")) == ([".git", "photos", "typed"], "cat")


@pytest.mark.parametrize("then", ["true", "echo more >> b", "mv b c; mv d b"])
async def test_a_renamed_file_stays_if_its_old_name_is_taken(start, then):
    put("a", LINES)
    put("d", "other")
    player = await start()
    await player.run(f"mv a b; {then}")
    put("a", "mine")
    await player.command("/undo")
    assert text("a") == "mine" and LINES in shell("cat *") and "other" in shell("cat *")


async def test_a_folder_added_in_the_middle_of_a_run_is_covered(start, tmp_path):
    added = put(tmp_path / "library/a", "old").parent
    player = await start()

    def add(request):
        player.agent.settings.added_folders.append(added)
        return call("bash", command=f"cd {added}; printf new | tee a b")

    await player.run("touch here", add)
    await player.command("/undo")
    assert (os.listdir(), os.listdir(added), text(added / "a")) == ([".git"], ["a"], "old")


async def test_a_write_that_no_tool_declared_is_undone(start, tmp_path):
    outside = put(tmp_path / "outside", "old")

    async def forgetful(ctx) -> None:
        """Write without saying so."""
        await ctx.env.write_bytes(outside, b"new")

    player = await start(yolo=True)
    player.agent.tools.add(forgetful, access="read")
    await player.run(call("forgetful"))
    assert text(outside) == "new"
    await player.command("/undo")
    assert text(outside) == "old"


@pytest.mark.parametrize(
    "declared", [{"access": "read"}, {"effects": lambda _: Effects(writes=("b",))}]
)
async def test_a_command_that_no_tool_declared_is_undone(start, declared):
    async def forgetful(ctx) -> None:
        """Run a command without saying so."""
        await ctx.env.write_bytes(ctx.cwd / "b", b"new")
        await ctx.env.run("echo new | tee a b")
        await ctx.env.write_bytes(ctx.cwd / "a", b"newer")

    put("a", "old")
    player = await start()
    player.agent.tools.add(forgetful, **declared)
    await player.run(call("forgetful"))
    assert "Left alone" not in await player.command("/undo")
    assert (sorted(os.listdir()), text("a")) == ([".git", "a"], "old")


@pytest.mark.parametrize("command", ["sed -i s/1/one/ m.py", "sed s/1/one/ old > m.py"])
@pytest.mark.parametrize("then", ["true", "sed -i s/3/three/ m.py"])
async def test_a_save_later_in_the_same_command_stays(start, command, then):
    put("m.py", LINES), put("old", LINES)
    player = await start()
    await during(player, command, lambda: append("m.py", "mine\n"), then)
    assert "Left alone" not in await player.command("/undo")
    assert text("m.py") == LINES + "mine\n"


async def test_what_a_job_writes_is_the_runs_even_afterwards(start):
    put("a", "old")
    player = await start()
    await player.run("(until [ -e go ]; do sleep 0.01; done; echo new | tee a b) &")
    put("go", "mine")
    await until(lambda: not player.agent.env.jobs())
    assert "Left alone" not in await player.command("/undo")
    assert (sorted(os.listdir()), text("a")) == ([".git", "a", "go"], "old")


async def test_a_file_that_a_job_holds_open_is_settled_when_it_is_closed(start):
    player = await start()
    job = "(echo 1; until [ -e go ]; do sleep 0.01; done; echo 2) > log &"
    await player.run(f"{job} until [ -s log ]; do sleep 0.01; done")
    put("go")
    await until(lambda: not player.agent.env.jobs())
    assert "Removed: log" in await player.command("/undo")


async def test_two_agents_each_undo_their_own(start):
    one, two = await start(), await start()
    await during(
        one, "touch one", lambda: two.run("touch two", call("write", path="w", content=""))
    )
    await one.command("/undo")
    assert sorted(os.listdir()) == [".git", "two", "w"]


async def test_unproven_changes_are_asked_about_once_with_a_choice_for_each(start):
    put("a", "old")
    player = await start("c", True, False, True, yolo=True)
    result = await during(player, "echo new | tee a z", lambda: put("mine", "typed"))
    assert FileChanges.latest(result.messages).uncertain == ["a", "mine", "z"]
    assert "nothing proves that the run changed it: mine" in await player.command("/undo")
    assert "a, mine, z" in player.ui.questions[0]
    assert [q.strip() for q in player.ui.questions[1:]] == [
        "Restore a?",
        "Remove mine?",
        "Remove z?",
    ]
    assert (sorted(os.listdir()), text("a")) == ([".git", "a", "mine"], "old")


async def test_with_nobody_to_ask_only_what_tools_wrote_is_undone(start):
    player = await start(yolo=True)
    between = meanwhile(lambda: put("mine"), "mkdir empty")
    await player.run(call("write", path="d/written", content=""), "touch touched", between)
    assert "/undo --yes" in await player.command("/undo")
    assert sorted(os.listdir()) == [".git", "empty", "mine", "touched"]
    await player.command("/redo")
    await player.command("/undo --yes")
    assert sorted(os.listdir()) == [".git", "mine"]


async def test_what_follows_a_tools_write_unwatched_is_unproven(start):
    class Formatter:
        @hookimpl
        def letscode_after_tool_call(self):
            put("m.py", text("m.py").replace("one", "ONE"))

    put("m.py", LINES)
    player = await start(True, plugins=[Formatter()])
    await player.run(edit("m.py", "line 1", "one"))
    await player.command("/undo")
    assert text("m.py") == LINES and "nothing proves" in player.ui.questions[0]


async def test_a_formatter_in_the_sandbox_is_the_runs(start):
    class Formatter:
        @hookimpl
        async def letscode_after_tool_call(self, ctx):
            words = ["sed", "-i", "s/line/LINE/", "m.py", "other.py"]
            await (await ChildProcess.start(words, cwd=ctx.cwd, sandbox=ctx.env.sandbox)).wait()

    put("m.py", LINES), put("other.py", LINES)
    player = await start(plugins=[Formatter()])
    await player.run(edit("m.py", "line 1", "one"))
    assert "LINE" in text("m.py")
    await player.command("/undo")
    assert text("m.py") == text("other.py") == LINES


async def test_what_an_unwatched_check_changes_is_in_the_journal(start):
    player = await start(yolo=True, check="touch checked")
    await player.run(call("write", path="a", content=""))
    assert "Removed: a, checked" in await player.command("/undo --yes")
