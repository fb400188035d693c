from pathlib import Path

import pytest

from letscode import ToolMessage, hookimpl
from letscode.testing import ScriptedModel, call
from tests.support import put

TEXT = "".join(f"setting_{n} = 'the value of number {n}'\n" for n in range(1, 61))
READ = call("read", path="f.py")


def read():
    return call("read", path="f.py")


def edit(old, new):
    return call("edit", path="f.py", old_string=old, new_string=new)


@pytest.fixture
def play(make_agent, letscode_project):
    put("f.py", TEXT)

    async def play(*replies, window=128_000, **flags):
        model = ScriptedModel(*replies, window=window)
        model.agent = await make_agent(model, **flags)
        await model.agent.prompt("go")
        return model

    return play


async def test_a_second_read_shows_what_changed_and_points_to_the_rest(play):
    model = await play(read(), edit("setting_30 =", "added = 1\nrenamed ="), read())
    note = "lines not repeated: they are as in your read of f.py above. Read again to have them"
    assert model.result().split("\n") == [
        "1\tsetting_1 = 'the value of number 1'",
        f"[27 {note} repeated.]",
        "29\tsetting_29 = 'the value of number 29'",
        "30\tadded = 1",
        "31\trenamed = 'the value of number 30'",
        "32\tsetting_31 = 'the value of number 31'",
        f"[28 {note} repeated.]",
        "61\tsetting_60 = 'the value of number 60'",
    ]
    stored = [m for m in model.agent.session.messages if isinstance(m, ToolMessage)]
    assert "setting_15 " in stored[-1].text


async def test_each_request_extends_the_last_also_when_it_is_built_afresh(play, make_agent):
    model = await play(read(), call("bash", command="sed -n 5,50p f.py"), read(), read(), read())
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later.messages[: len(earlier.messages)] == earlier.messages
    again = await make_agent(ScriptedModel())
    for message in model.agent.session.messages:
        again.session.append(message)
    assert (await again.next_request()).messages[:-1] == model.requests[-1].messages


@pytest.mark.parametrize(
    ("first", "second", "source"),
    [
        (call("bash", command="cat f.py"), READ, "the output of `cat f.py`"),
        (READ, call("bash", command="nl -ba f.py"), "your read of f.py"),
        (call("write", path="g.py", content=TEXT), READ, "the text that you gave for g.py"),
    ],
)
async def test_the_note_says_where_the_lines_are(play, first, second, source):
    assert f"they are as in {source} above." in (await play(first, second)).result()


@pytest.mark.parametrize(
    ("replies", "window"),
    [
        ([read(), read(), read()], 128_000),
        ([read(), edit("not there", "x"), read()], 128_000),
        ([read(), call("bash", command="cat f.py; false")], 128_000),
        ([read(), read()], 16_000),
    ],
)
async def test_all_is_shown_on_request_after_a_failure_and_in_a_small_window(play, replies, window):
    assert "setting_30 " in (await play(*replies, window=window)).result()


async def test_a_note_is_never_written_back_in_place_of_its_lines(play):
    def write_back(request):
        lines = (line.split("\t")[-1] for line in request.messages[-1].text.split("\n"))
        return call("write", path="f.py", content="\n".join(lines))

    assert "was not changed" in (await play(read(), read(), write_back)).result()
    assert Path("f.py").read_text() == TEXT


async def test_numbers_that_are_data_are_compared_too(play):
    put("a", "".join(f"{2 * n}\t{line}\n" for n, line in enumerate(TEXT.splitlines())))
    put("b", "".join(f"{3 * n}\t{line}\n" for n, line in enumerate(TEXT.splitlines())))
    model = await play(call("bash", command="cat a"), call("bash", command="cat b"))
    assert "not repeated" not in model.result()


async def test_lines_come_back_once_their_source_is_out_of_view(play):
    class Forgetful:
        forgets = False

        @hookimpl
        def letscode_transform_context(self, messages):
            return [messages[0], *messages[3:]] if self.forgets else None

    model = await play(read(), read(), plugins=[plugin := Forgetful()])
    assert model.sent().count("setting_30 ") == 1 and "not repeated" in model.result()
    plugin.forgets = True
    await model.agent.prompt("more")
    assert "setting_30 " in model.result() and "not repeated" not in model.sent()


async def test_lines_that_a_compaction_kept_are_not_repeated(play, make_agent):
    model = await play(read())
    await model.agent.prompt("next")
    model.side_replies.append("The file was read. Nothing has changed.")
    await model.agent.submit("/compact")
    model.replies += [read(), "Done.", read()]
    await model.agent.prompt("again")
    assert "they are as in the text that follows the summary above." in model.result()
    assert model.sent().count("setting_30 ") == 1
    assert model.requests[-1].messages[:-2] == model.requests[-2].messages
    await model.agent.prompt("once more")
    assert "setting_30 " in model.result()
