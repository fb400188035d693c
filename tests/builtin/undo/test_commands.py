import os
from pathlib import Path

import pytest

from letscode import hookimpl
from letscode.testing import call
from tests.builtin.undo.support import picture, store_of, text
from tests.support import put


def prompts(player):
    return [m.typed for m in player.agent.session.messages if hasattr(m, "typed")]


async def test_undo_and_redo_move_files_and_conversation_run_by_run(start, letscode_project):
    put("a.txt", "zero\n")
    player = await start()
    pictures = [picture(letscode_project)]
    for prompt, command in [("one", "echo one > a.txt"), ("two", "mkdir -p d/e; mv a.txt d/e")]:
        await player.run(command, prompt=prompt)
        pictures.append(picture(letscode_project))
    await player.run(prompt="a question")

    assert "No changes to files were recorded" in await player.command("/undo")
    assert await player.command("/undo") == (
        'Undid "two".\nRestored: a.txt\nRemoved: d/e/a.txt\n/redo brings it all back.'
    )
    assert (picture(letscode_project), prompts(player)) == (pictures[1], ["one"])
    await player.command("/undo")
    assert (picture(letscode_project), prompts(player)) == (pictures[0], [])
    assert "Nothing to undo" in (await player.agent.submit("/undo")).error

    await player.agent.close()
    player = await start(continue_session=True)
    for _ in range(3):
        await player.command("/redo")
    assert picture(letscode_project) == pictures[2]
    assert prompts(player) == ["one", "two", "a question"]
    assert "Nothing to redo" in (await player.agent.submit("/redo")).error


async def test_a_steered_run_is_undone_whole(start):
    player = await start()

    def steer(request):
        player.agent.steer("also b")
        return call("bash", command="touch a")

    await player.run(steer, "touch b")
    await player.command("/undo")
    assert (os.listdir(), prompts(player)) == ([".git"], [])


async def test_later_edits_are_left_alone_and_named(start):
    player = await start()
    await player.run("mkdir d; echo agent | tee a b d/c")
    put("a", "mine")
    put("d/mine", "mine")
    assert "Left alone, having been changed since: a" in await player.command("/undo")
    assert (Path("a").read_text(), os.listdir("d"), Path("b").exists()) == ("mine", ["mine"], False)


async def test_a_replaced_edit_is_kept_and_redo_brings_it_back(start, letscode_home):
    put("a", "original")
    player = await start(True)
    await player.run("echo agent > a")
    put("a", "mine")
    report = await player.command("/undo")
    (copy,) = store_of(letscode_home).glob("replaced/*/a")
    assert (Path("a").read_text(), copy.read_text()) == ("original", "mine")
    assert str(copy.parent) in report
    await player.command("/redo")
    assert Path("a").read_text() == "mine"


async def test_two_attempts_can_be_compared_and_either_kept(start):
    put("a.txt", "start\n")
    player = await start(True, True, False, True)
    await player.run("echo first > a.txt; touch only-first")  # Entries 1 to 3.
    await player.command("/tree 1")
    assert sorted(os.listdir()) == [".git", "a.txt"]
    await player.run("echo second > a.txt")  # 4 to 6.
    assert await player.command("/diff 3 6") == (
        "2 files changed\n  modified  a.txt  +1 -1\n  deleted   only-first  +0 -0\n\n"
        "--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-first\n+second\n"
        "--- a/only-first\n+++ /dev/null"
    )
    await player.command("/tree 3")
    assert Path("a.txt").read_text() == "first\n"
    await player.command("/tree 6")  # Declined.
    assert Path("a.txt").read_text() == "first\n"
    await player.command("/tree 3")  # The files are right already, so there is no question.
    await player.command("/fork 6")
    assert (Path("a.txt").read_text(), Path("only-first").exists()) == ("second\n", False)
    assert len(player.ui.questions) == 4


async def test_diff_shows_the_last_run_or_the_session(start):
    player = await start()
    assert await player.command("/diff") == "No files changed."
    await player.run(r"printf 'a\033[2J\n' > a; printf '\0' > binary")
    await player.run("echo b > $'new\\nline'; chmod +x a")
    await player.run("true")
    assert await player.command("/diff") == (
        "2 files changed\n  modified  a  +0 -0\n  added     new\\nline  +1 -0\n\n"
        "--- a/a\n+++ b/a\nMode changed from -rw-r--r-- to -rwxr-xr-x\n"
        "--- /dev/null\n+++ b/new\\nline\n@@ -0,0 +1,1 @@\n+b"
    )
    session = await player.command("/diff session")
    assert "+a\n" in session and "Binary files differ" in session and "+b" in session
    assert "Binary" in await player.command("/diff binary")
    assert "Binary" not in await player.command("/diff session a")


async def test_diff_shows_a_run_that_is_going_on(start):
    player, shown = await start(), []

    async def look(request):
        shown.extend([await player.command("/diff"), await player.command("/diff session")])
        return call("bash", command="touch c")

    await player.run("touch a")
    await player.run("touch b", look)
    assert [text.split("\n")[0] for text in shown] == ["1 file changed", "2 files changed"]
    assert "Removed: b, c" in await player.command("/undo")


async def test_rewind_goes_back_to_before_a_prompt_and_offers_its_text(start):
    player, drafts = await start("4"), []
    player.ui.offer_draft = lambda text: drafts.append(text) or True
    for name in ("one", "two", "three"):
        await player.run(f"touch {name}", prompt=name)
    await player.command("/rewind")
    assert player.ui.questions[0].endswith("7  three\n4  two\n1  one")
    assert (sorted(os.listdir()), prompts(player), drafts) == ([".git", "one"], ["one"], ["two"])
    await player.command("/redo")
    assert (len(os.listdir()), prompts(player)) == (4, ["one", "two", "three"])


@pytest.mark.parametrize(
    "line", ["/diff 99", "/diff x", "/diff -1", "/diff 1 1 1", "/undo 2", "/rewind 2", "/redo a"]
)
async def test_bad_arguments_change_nothing(start, line):
    player = await start()
    await player.run("touch a")
    assert "/" in (await player.agent.submit(line)).error
    assert Path("a").exists()


async def test_undo_and_redo_of_a_linked_dependency_leave_its_store_alone(start, tmp_path):
    stored, name = put(tmp_path / "stored.js", "old\n"), "node_modules/a.js"
    Path(name).parent.mkdir()
    os.link(stored, name)
    player = await start()
    await player.run(call("read", path=name), call("write", path=name, content="new\n"))
    for command, content in (("/undo", "old\n"), ("/redo", "new\n")):
        await player.command(command)
        assert (Path(name).read_text(), stored.read_text()) == (content, "old\n")


async def test_undoing_a_renamed_file_by_its_new_name_brings_back_the_old(start):
    put("a", "one\ntwo\n")
    put("other")
    player = await start()
    await player.run("mv a b; echo more >> b; rm other")
    await player.command("/undo b")
    assert (sorted(os.listdir()), text("a")) == ([".git", "a"], "one\ntwo\n")


async def test_one_path_is_taken_back_run_by_run(start):
    player = await start()
    await player.run("mkdir d; echo 1 | tee 'd/a b' other")
    await player.run("echo 2 | tee 'd/a b' other")
    assert "Restored: d/a b" in await player.command("/undo d/a b")
    assert (text("d/a b"), text("other")) == ("1\n", "2\n")
    await player.command("/undo d")
    assert sorted(os.listdir()) == [".git", "other"]
    assert "No run has a change to d" in (await player.agent.submit("/undo d")).error
    await player.command("/redo")
    assert text("d/a b") == "1\n"
    await player.run()
    assert "The user took back your last changes to: d/a b" in player.model.sent()
    await player.command("/rewind 1")
    assert os.listdir() == [".git"]


async def test_a_plugin_can_start_a_run_afresh_and_keep_an_attempt(start):
    tips, answers = [], []

    class Attempts:
        @hookimpl
        async def letscode_before_finish(self, run, ctx):
            tips.append(ctx.session.messages[-1].id)
            goal = tips[0] if tips[1:] else run.messages[0].id
            answers.extend(await ctx.fire("rewind", entry_id=goal))
            if not tips[1:]:
                assert os.listdir() == [".git"]
                ctx.agent.follow_up("try again")

    player = await start(plugins=[Attempts()])
    await player.run("touch first", lambda _: "one", "touch second")
    assert (sorted(os.listdir()), answers) == ([".git", "first"], [[], []])
    await player.command("/undo")
    assert os.listdir() == [".git"]


async def test_a_diff_masks_secrets(start):
    put(".env", "API_KEY=dummy7Qx2LmV9pRt4Zk8Wc3NbJ5hD0sYf\n")
    player = await start()
    await player.run("cat .env > settings.txt")
    shown = await player.command("/diff")
    assert "+API_KEY=" in shown and "dummy7Qx2" not in shown


async def test_the_files_as_they_were_are_given_without_touching_any(start, letscode_project):
    answers = []

    class Asking:
        @hookimpl
        async def letscode_before_finish(self, run, ctx):
            before = picture(letscode_project)
            answers.append(await ctx.fire("past_files", entry_id=run.messages[0].id))
            answers.append(await ctx.fire("past_files", entry_id=None))
            assert picture(letscode_project) == before

    def seen(answer):
        (files,) = answer
        return {f.path.name: (f.mode and f.read(), f.exists_now, f.proven) for f in files}

    put("a", "1\n2\n3\n"), put("gone", "x"), put("large", bytes(100_000))
    player = await start(plugins=[Asking()])
    await player.run("sed -i s/1/one/ a; mv large renamed")
    put("a", "one\n2\nmine\n"), put("mine")
    await player.run("rm gone; touch new")
    assert seen(answers[2]) == {"gone": (b"x", False, True), "new": (None, True, True)}
    assert seen(answers[3]) == seen(answers[2]) | {
        "a": (b"1\n2\nmine\n", True, True),
        "large": (bytes(100_000), False, True),
        "renamed": (None, True, True),
    }


async def test_a_long_list_of_files_has_a_line_for_each(start):
    first, second = "x" * 40, "y" * 40
    player = await start()
    await player.run(f"touch {first} {second}")
    assert f"Removed:\n  {first}\n  {second}\n" in await player.command("/undo")


async def test_an_undo_that_lacked_a_yes_can_be_repeated_with_one(start):
    player = await start(yolo=True)
    await player.run("touch first", prompt="one")
    await player.run("touch second", prompt="two")
    assert "Nothing was undone" in await player.command("/undo")
    await player.command("/undo --yes")
    assert (sorted(os.listdir()), prompts(player)) == ([".git", "first"], ["one"])
