import json
import os
import re
from pathlib import Path

import pytest

from letscode import ToolMessage, hookimpl
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.builtin.claude_settings import hook, settings
from tests.samples import notebook
from tests.support import put

CHANGE = "*** Update File: a\n@@\n-one\n+1\n two\n"
EVERY_KIND = (
    f"{CHANGE}*** Add File: new/c\n+made\n+\n*** Delete File: b\n"
    "*** Update File: run.sh\n*** Move to: bin/run.sh\n@@\n-old\n+new\n"
)
AT_FIRST = {"a": "one\ntwo\n", "b": "three\n", "run.sh": "old\n"}


def text_of(sections):
    return f"*** Begin Patch\n{sections}*** End Patch\n"


def patch(sections):
    return call("apply_patch", input=text_of(sections))


def through_the_shell(sections):
    return call("bash", command=f"apply_patch <<'EOF'\n{text_of(sections)}EOF")


def as_a_bare_command(sections):
    return call("bash", cmd=text_of(sections), login=True, shell="/bin/bash")


def with_closed_markers(sections):
    return call("apply_patch", input=f"*** Begin Patch ***\n{sections}*** End Patch ***")


def files():
    found = (path for path in Path().rglob("*") if path.is_file())
    return {str(path): path.read_text() for path in found if not str(path).startswith(".")}


@pytest.fixture(autouse=True)
def _three_files(letscode_project):
    for name, text in AT_FIRST.items():
        put(name, text)
    os.chmod("run.sh", 0o750)


@pytest.mark.parametrize("form", [patch, through_the_shell, as_a_bare_command, with_closed_markers])
async def test_a_patch_is_one_question_and_one_step_to_undo(make_agent, form):
    ui = RecordingUI("y", True)
    agent = await make_agent(ScriptedModel(form(EVERY_KIND)), permissions="ask", ui=ui)
    await agent.prompt("go")
    assert files() == {"a": "1\ntwo\n", "new/c": "made\n\n", "bin/run.sh": "new\n"}
    assert Path("bin/run.sh").stat().st_mode & 0o777 == 0o750
    [question] = ui.questions
    assert "--- a/b\n+++ /dev/null" in question and "+made" in question
    await agent.submit("/undo")
    assert files() == AT_FIRST and Path("run.sh").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (b"x\nx\nx\n", "@@\n-x\n+a\n@@\n-x\n+b\n", b"a\nb\nx\n"),
        (b"x\ny\nx\n", "@@\n-x\n+z\n*** End of File\n", b"x\ny\nz\n"),
        (b"f:\n x\ng:\n x\n", "@@ g:\n- x\n+ y\n", b"f:\n x\ng:\n y\n"),
        (b"A\n f(a)\n  x\nB\n f(b)\n  x\n", "@@ B\n@@  f(\n-  x\n", b"A\n f(a)\n  x\nB\n f(b)\n"),
        (b"A\nx\ny\n", "@@ A\n-x\n+1\n@@ A\n-y\n+2\n", b"A\n1\n2\n"),
        (b"A\nx\n", "@@ A\n A\n+1\n", b"A\n1\nx\n"),
        (b"A\nx\n", "@@ A\n+1\n", b"A\n1\nx\n"),
        (b"a\nb\n", "@@\n-b\n+2\n@@\n-a\n+1\n", b"1\n2\n"),
        (b"a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+2\n\n", b"a\n2\n"),
        (b"a\n\nb\n", " a\n\n-b\n+2\n", b"a\n\n2\n"),
        (b"a\nb\n", "--- a/f\n+++ b/f\n@@\n-b\n+2\n", b"a\n2\n"),
        (b"-- a\nb\n", "--- a\n+++ z\n@@\n-b\n+2\n", b"++ z\n2\n"),
        (b"ab\nb\n", "-b\n+2\n", b"ab\n2\n"),
        (b"a", "@@\n+b\n", b"a\nb"),
        (b"", "@@\n+b\n", b"b\n"),
        (b"a  \r\nb\r\n", " a\n-b\n+1\n+2\n", b"a  \r\n1\r\n2\r\n"),
        (b"\xef\xbb\xbfa\n", "-a\n+b\n", b"\xef\xbb\xbfb\n"),
        (b"# coding: cp1252\n\xe9\nx\n", " é\n-x\n+è\n", b"# coding: cp1252\n\xe9\n\xe8\n"),
        ("a – “b”\nx\n".encode(), ' a - "b"\n-x\n+y\n', "a – “b”\ny\n".encode()),
        (b"    if a:\n        b\n", " if a:\n-    b\n+    c\n", b"    if a:\n        c\n"),
        (b"    a\n", "    a\n+    b\n", b"    a\n    b\n"),
        (b"*** End Patch\nx\n", " *** End Patch\n-x\n+y\n", b"*** End Patch\ny\n"),
    ],
)
async def test_hunks_go_where_they_are_meant_to(use, before, hunks, after):
    file = put("f", before)
    result = await use(patch(f"*** Update File: f\n{hunks}"))
    assert file.read_bytes() == after, result.text


async def test_a_hunk_that_fits_twice_says_so(use):
    put("f", "x\ny\nx\n")
    assert "line 1 (it also fits at 3)" in (await use(patch("*** Update File: f\n-x\n+z\n"))).text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (text_of(CHANGE + "*** Update File: b\n-three 4\n+3\n"), "closest lines are:\n1\tthree"),
        (text_of(CHANGE + "*** Update File: b\n@@ nowhere\n-three\n"), "`nowhere`, is not in"),
        (text_of(CHANGE + "*** Add File: b\n+x\n"), "It exists"),
        (text_of(CHANGE + "*** Update File: b\n*** Move to: run.sh\n"), "run.sh exists"),
        (text_of(CHANGE + "*** Delete File: gone\n"), "does not exist"),
        (text_of(CHANGE + "*** Delete File: .\n"), "folder"),
        (text_of(CHANGE + "*** Delete File: b\n*** Add File: a/below\n+x\n"), "Nothing was"),
        (text_of(CHANGE + "*** Add File: c\nno sign\n"), "must start with +"),
        (text_of("*** Update File: a\n-one\n-two\n+# ... rest unchanged ...\n"), "saved as it is"),
        (text_of("*** Update File: a\n one\n"), "change nothing"),
        (text_of(""), "is empty"),
        ("*** Begin Patch\n" + CHANGE, "cut short"),
        ("--- a/a\n+++ b/a\n", "first line"),
        ("", "first line"),
    ],
)
async def test_a_faulty_patch_changes_nothing_and_says_why(use, text, complaint):
    result = await use(call("apply_patch", input=text))
    assert result.is_error and complaint in result.text and files() == AT_FIRST


async def test_a_file_is_replaced_if_it_was_read_or_is_deleted_first(use):
    sections = "*** Add File: a\n+A\n*** Delete File: b\n*** Add File: b\n+B\n"
    await use(call("read", path="a"), patch(sections))
    assert files() == AT_FIRST | {"a": "A\n", "b": "B\n"}


async def test_deleting_a_link_never_deletes_what_it_leads_to(use):
    Path("link").symlink_to("a")
    assert "symbolic link" in (await use(patch("*** Delete File: link\n"))).text
    assert Path("link").read_text() == AT_FIRST["a"]


async def test_a_notebook_is_patched_as_it_is_shown(use):
    file = put("n.ipynb", notebook(["x = 1\n", "y = 2"]))
    await use(patch('*** Update File: n.ipynb\n x = 1\n-y = 2\n+y = "3"\n'))
    assert json.loads(file.read_text())["cells"][0]["source"] == ["x = 1\n", 'y = "3"']


@pytest.mark.parametrize("form", [patch, through_the_shell])
async def test_only_the_section_that_failed_is_sent_again(use, form):
    def corrected(request):
        assert files() == AT_FIRST
        resume = re.search(r"\*\*\* Resume: \w+", request.messages[-1].text)[0]
        return form(f"{resume}\n*** Update File: b\n-three\n+3\n")

    await use(form(CHANGE + "*** Update File: b\n-four\n+3\n"), corrected)
    assert files() == AT_FIRST | {"a": "1\ntwo\n", "b": "3\n"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": f'cd "sub" && apply_patch <<"END"\n{text_of(CHANGE)}END\n'},
        {"command": f"cat <<EOF | applypatch\n{text_of(CHANGE)}EOF", "workdir": "sub"},
        {"command": f"apply_patch '{text_of(CHANGE)}'", "workdir": "sub"},
        {"command": ["apply_patch", text_of(CHANGE)], "workdir": "sub"},
    ],
)
async def test_a_patch_in_the_forms_that_reach_the_shell(use, arguments):
    file = put("sub/a", "one\ntwo\n")
    await use(call("bash", **arguments))
    assert file.read_text() == "1\ntwo\n" and files()["a"] == AT_FIRST["a"]


async def test_other_commands_do_not_run_as_if_the_patch_had_been_applied(use):
    result = await use(call("bash", command=f"apply_patch <<E\n{text_of(CHANGE)}E\ntouch ran"))
    assert "a call of its own" in result.text and files() == AT_FIRST


async def test_a_command_that_only_quotes_a_patch_runs(use):
    await use(call("bash", command=f"cat >doc <<'A'\napply_patch <<B\n{text_of(CHANGE)}B\nA"))
    assert files()["a"] == AT_FIRST["a"] and CHANGE in files()["doc"]


@pytest.mark.parametrize("form", [patch, through_the_shell])
@pytest.mark.parametrize(
    "flags",
    [
        {"deny": ["edit"]},
        {"deny": ["edit(b)"]},
        {"deny": ["edit(bin/**)"]},
        {"deny": ["read(run.sh)"]},
        {"permissions": "plan"},
        {"tools": ["read", "bash"]},
    ],
)
async def test_what_forbids_an_edit_forbids_a_patch(use, form, flags):
    assert (await use(form(EVERY_KIND), **flags)).is_error and files() == AT_FIRST


@pytest.mark.parametrize("form", [patch, through_the_shell])
async def test_a_hook_for_edits_sees_the_new_text_of_a_patch(use, form):
    refusal = hook("""! grep -q '"new_string": *"1' || exit 2""", "Edit")
    settings(Path.home(), hooks={"PreToolUse": refusal})
    assert (await use(form(CHANGE))).is_error and files() == AT_FIRST
    assert not (await use(form(CHANGE.replace("+1", "+2")))).is_error


class Named(ScriptedModel):
    def __init__(self, name, *replies):
        super().__init__(*replies)
        self.name = name

    @hookimpl
    def letscode_before_request(self, ctx):
        ctx.agent.model.id = self.name


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("gpt-5.4", "apply_patch"),
        ("openai/gpt-6.2-sol", "apply_patch"),
        ("o4-mini", "apply_patch"),
        ("gpt-4o", "edit"),
        ("claude-opus-4-6", "edit"),
    ],
)
async def test_one_of_the_two_tools_is_offered_and_both_work(make_agent, name, offered):
    model = Named(name, patch(CHANGE), call("edit", path="b", old_string="three", new_string="3"))
    await (await make_agent(model)).prompt("go")
    assert {tool.name for tool in model.requests[0].tools} & {"edit", "apply_patch"} == {offered}
    assert files() == AT_FIRST | {"a": "1\ntwo\n", "b": "3\n"}


async def test_a_patch_does_not_get_around_a_plugins_own_edit(make_agent):
    class OwnEdit:
        @hookimpl
        def letscode_register_tools(self, registry):
            registry.add(lambda: "no", name="edit", replace=True)

    model = Named("gpt-5", patch(CHANGE), through_the_shell(CHANGE))
    run = await (await make_agent(model, plugins=[OwnEdit()])).prompt("go")
    assert "edit" in {tool.name for tool in model.requests[0].tools} and files() == AT_FIRST
    assert all(m.is_error for m in run.messages if isinstance(m, ToolMessage))
