import asyncio
import json
import os
import re
import subprocess
import sys
import tracemalloc

import pytest

from letscode import ToolExecutionUpdate
from letscode.testing import RecordingUI, ScriptedModel, call


@pytest.fixture
def file(letscode_project):
    path = letscode_project / "f.txt"
    path.write_text("one\ntwo\n")
    return path


READ = call("read", path="f.txt")
WRITE = call("write", path="f.txt", content="new\n")
EDIT = call("edit", path="f.txt", old_string="two", new_string="2")


async def test_the_schemas_are_small(make_agent):
    agent = await make_agent(ScriptedModel())
    specs = [agent.tools[name].spec_for(16_000) for name in ("read", "write", "edit", "bash")]
    assert len(json.dumps([[s.name, s.description, s.parameters] for s in specs])) / 4 <= 450


@pytest.mark.parametrize(
    ("data", "note"),
    [
        ("é\r\nb\u2028c\r\n".encode(), ""),
        ("é\rb\u2028c".encode(), ""),
        ("é\nb\u2028c".encode("utf-8-sig"), ""),
        ("é\r\nb\u2028c\r\n".encode("utf-16"), "\n[Read as utf-16.]"),
        ("é\nb\u2028c".encode("utf-16-be"), "\n[Read as utf-16-be.]"),
    ],
)
async def test_read_numbers_lines_in_any_encoding(use, file, data, note):
    file.write_bytes(data)
    result = await use(READ)
    assert (result.text, result.details["path"]) == ("1\té\n2\tb\u2028c" + note, str(file))


async def test_read_pages_as_its_note_says(use, file):
    file.write_text("".join(f"line {n}\n" for n in range(1, 300_001)))
    first = (await use(READ, window=4096)).text
    offset = int(re.search(r"offset=(\d+)", first)[1])
    assert len(first) < 2_200 and f"line {offset - 1}\n[" in first
    assert f"More lines follow ({300_001 - offset:,})" in first
    for line in (1, offset, 250_000):
        page = await use(call("read", path="f.txt", offset=line, limit=1))
        assert page.text.startswith(f"{line}\tline {line}\n[")
    assert "has 300,000 lines" in (await use(call("read", path="f.txt", offset=300_001))).text


async def test_read_of_a_huge_line_takes_little_memory(use, file):
    await use(READ)
    file.write_bytes(b"x" * 40_000_000 + b"\nnext\n")
    tracemalloc.start()
    try:
        text = (await use(READ)).text
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(text) < 2_500 and "x…\n2\tnext" in text and "cut -c 2001-" in text
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        (".", "empty\nf.txt"),
        ("empty", "is empty"),
        ("pipe", "not a regular file"),
        ("/dev/zero", "not a regular file"),
        ("binary", "binary file of 256 bytes"),
        ("no-nul", "binary file of 255 bytes"),
        ("f.tx", "Similar: f.txt"),
        ("no/f.txt", "nor does the folder"),
        ("loop", "symbolic links"),
        ("a\0b", "NUL"),
        ("x" * 5000, "too long"),
    ],
    ids=lambda value: repr(value[:12]),
)
async def test_read_explains_what_is_not_text(use, file, path, answer):
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    file.with_name("empty").touch()
    file.with_name("binary").write_bytes(bytes(range(256)))
    file.with_name("no-nul").write_bytes(bytes(range(1, 256)))
    assert answer in (await use(call("read", path=path))).text


async def test_write_makes_folders(use, letscode_project):
    result = await use(call("write", path="a/b/c", content="x\n"))
    assert (letscode_project / "a/b/c").read_text() == "x\n"
    assert result.details["diff"].endswith("@@ -0,0 +1,1 @@\n+x\n")


async def test_write_needs_a_read_or_overwrite(use, file):
    assert "not read it" in (await use(WRITE)).text and file.read_text() == "one\ntwo\n"
    await use(call("write", path="f.txt", content="x", overwrite=True), WRITE)
    assert file.read_text() == "new\n"


async def test_a_batch_may_read_edit_and_write(use, file):
    assert not (await use([READ, EDIT, WRITE])).is_error and file.read_text() == "new\n"


async def test_a_read_counts_after_a_restart(use, file):
    await use(READ)
    os.utime(file, (0, 0))
    assert not (await use(WRITE, continue_session=True)).is_error


@pytest.mark.parametrize(
    "calls", [[WRITE], [EDIT, WRITE], [call("write", path="f.txt", content="", overwrite=True)]]
)
async def test_write_spares_a_change_since_the_read(use, file, calls):
    await use(READ)
    file.write_text("ONE\ntwo\n")
    assert "has changed" in (await use(*calls, continue_session=True)).text
    assert file.read_text().startswith("ONE")


@pytest.mark.parametrize(
    ("content", "since", "allowed"),
    [("one\n", "one\n", True), ("one\n", "ONE\n", False), ("cut\n" * 9_000,) * 2 + (False,)],
    ids=["whole", "changed", "cut"],
)
async def test_a_file_attached_whole_counts_as_read(make_agent, use, file, content, since, allowed):
    file.write_text(content)
    agent = await make_agent(ScriptedModel(window=16_000))
    await agent.prompt("see @f.txt")
    await agent.close()
    file.write_text(since)
    await use(WRITE, continue_session=True)
    assert file.read_text() == ("new\n" if allowed else since)


async def test_a_killed_write_in_place_leaves_a_copy_that_is_named(make_agent, use, file):
    os.link(file, "twin")
    await use(EDIT)
    await make_agent(ScriptedModel(), ui=(ui := RecordingUI()))
    assert "killed" not in ui.text
    dying = (
        "import os, pathlib; from letscode.workspace.files.replacement import save; "
        "write = os.pwrite; os.pwrite = lambda *a: (write(*a), os.kill(os.getpid(), 9)); "
        "save(pathlib.Path('f.txt'), b'XXXX')"
    )
    subprocess.run([sys.executable, "-c", dying])
    await make_agent(ScriptedModel(), ui=ui)
    assert file.read_text() == "XXXX2\n" and f"wrote {file}," in ui.text
    assert file.joinpath(re.search(r"is in (\S+);", ui.text)[1]).read_text() == "one\n2\n"


async def test_edit_gives_a_diff(use, file):
    result = await use(EDIT)
    assert result.text == "Edited f.txt at line 2."
    assert result.details["diff"] == "--- a/f.txt\n+++ b/f.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


async def test_bash_tells_the_exit_code(use):
    result = await use(call("bash", command="echo bad >&2; exit 37"))
    assert result.text == "bad\n[Exit code 37]" and result.is_error
    assert result.details["exit_code"] == 37


async def test_bash_output_is_a_share_of_the_window(use):
    text = (await use(call("bash", command="seq 9000"), window=4096)).text
    log = re.search(r"output is in (\S+)\]", text)[1]
    assert len(text) < 2_300 and "\n9000\n" in text and os.path.getsize(log) == 43_893
    os.unlink(log)


async def test_a_stopped_command_keeps_its_output(make_agent):
    agent = await make_agent(ScriptedModel(call("bash", command="printf so-far; sleep 60")))
    streaming = asyncio.Event()
    agent.subscribe(lambda e: streaming.set() if isinstance(e, ToolExecutionUpdate) else None)
    run = asyncio.create_task(agent.prompt("go"))
    await streaming.wait()
    agent.abort()
    assert (await run).messages[-1].text.count("so-far") == 1


async def test_jobs_lists_and_ends(make_agent):
    model, ui = ScriptedModel(call("bash", command="sleep 60 &")), RecordingUI()
    agent = await make_agent(model, ui=ui)
    await agent.prompt("go")
    [job] = agent.env.jobs()
    await agent.submit("/jobs")
    assert str(job.log) in model.result() and f"{job.id}  sleep 60 &" in ui.shown[-1]
    assert "no job 0" in (await agent.submit("/jobs end 0")).error
    await agent.submit(f"/jobs end {job.id}")
    await agent.submit("/jobs")
    assert ui.shown[-1] == "No background jobs."
    job.log.unlink()


async def test_a_misjudged_line_can_be_matched_as_read_shows_it(use, file):
    file.write_bytes(data := "naïve é ".encode() + b"\xe2\x80 x\n")
    line, note = (await use(READ)).text.removeprefix("1\t").split("\n")
    assert note.startswith("[Read as ")
    await use(call("edit", path="f.txt", old_string=line, new_string=line.replace("x", "y")))
    assert file.read_bytes() == data.replace(b"x", b"y")
