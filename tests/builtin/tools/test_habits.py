"""Calls in the shapes that models learned from other agents."""

import re
from pathlib import Path

import pytest

from letscode.testing import RecordingUI, call
from tests.support import put


@pytest.mark.parametrize(
    "command",
    [
        "cat here",
        "true & cat here",
        "false || cat here # why",
        "cat - here <<EOF\nEOF",
        ["bash", "-lc", "cat here | cat"],
        ["cat", "here"],
    ],
)
async def test_a_command_runs_in_its_workdir(use, command):
    put("-my web/here", "found")
    assert (await use(call("bash", command=command, workdir="-my web"))).text.startswith("found")


async def test_nothing_runs_if_the_workdir_is_missing(use):
    result = await use(call("bash", command="true; touch ran", workdir="gone"))
    assert result.is_error and "gone" in result.text and not Path("ran").exists()


async def test_rules_see_the_workdir_and_the_project_adds_nothing_to_the_command(use):
    put("private/notes", "hidden")
    denied = await use(call("bash", command="cat notes", cwd="private"), deny=["read(private/**)"])
    assert denied.is_error and "hidden" not in denied.text
    here = call("bash", cmd="echo hi", workdir=str(Path.cwd()))
    assert (await use(here, permissions="ask", allow=["bash(echo hi)"])).text == "hi"


@pytest.mark.parametrize("blank", [None, "", [], 0])
async def test_blanks_mean_not_given(use, blank):
    put("f", "text\n")
    numbers = dict.fromkeys(("offset", "limit", "page"), blank)
    assert (await use(call("read", path="f", encoding="", **numbers))).text == "1\ttext"
    others = dict.fromkeys(("timeout", "job", "keep", "timeout_ms"), blank)
    assert (await use(call("bash", command="cat f", workdir="", **others))).text == "text"


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("文档/API接口v2.md", "文档/API 接口 v2.md"),
        ("第 1 章/序.md", "第1章/序.md"),
        ("画面UI/メモ.md", "画面 UI/メモ .md"),
    ],
)
async def test_spaces_between_scripts_do_not_make_another_file(use, real, typed):
    file = put(real, "first\n")
    await use(call("read", path=typed), call("write", path=typed, content="second\n"))
    assert file.read_text() == "second\n" and not Path(typed).exists()


async def test_other_spaces_do_make_another_file(use):
    put("read me中.md", "first\n")
    assert (await use(call("read", path="readme中.md"))).is_error


def one(old, new):
    return {"path": "f", "old_string": old, "new_string": new}


def resuming(**arguments):
    def reply(request):
        [key] = re.findall(r'resume="(\w+)"', "".join(m.text for m in request.messages))
        return call("edit", resume=key, **arguments)

    return reply


FAILING = call("edit", edits=[one("a", "aa"), one("typo", "c"), one("d", "b")])


@pytest.mark.parametrize("permissions", ["ask", "auto"])
@pytest.mark.parametrize(
    ("arguments", "after"),
    [
        (one("b", "c"), "aa c b\n"),
        ({"edits": [one("a", "aa"), one("b", "c"), one("d", "b")]}, "aa c b\n"),
        ({}, "aa b b\n"),
    ],
)
async def test_only_the_edit_that_failed_is_sent_again(use, permissions, arguments, after):
    file = put("f", "a b d\n")
    await use(FAILING, resuming(**arguments), permissions=permissions, ui=RecordingUI("y"))
    assert file.read_text() == after


async def test_kept_edits_are_applied_only_on_request_and_only_once(use):
    file = put("f", "a b d\n")
    await use(FAILING, call("edit", **one("b", "c")))
    assert file.read_text() == "a c d\n"
    assert "Nothing is kept" in (await use(FAILING, resuming(), resuming())).text
    assert file.read_text() == "aa c b\n"
