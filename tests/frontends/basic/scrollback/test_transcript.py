"""The frontend in this process, with its output captured as a pipe would take it."""

import asyncio
import os
import sys

import pytest

from letscode import AssistantMessage, MessageUpdate, Text, ToolResult, Usage, hookimpl
from letscode.frontends.basic import BasicFrontend
from letscode.frontends.basic.screen import Screen
from letscode.frontends.basic.scrollback.transcript import SLICE
from letscode.frontends.shared.style import wrap
from letscode.testing import ScriptedModel, call
from tests.support import put


@pytest.fixture
def run(capfd):
    async def run(agent, *lines):
        codes = [await BasicFrontend().run(agent, line, ()) for line in lines]
        return (codes[-1], *capfd.readouterr())

    return run


def reply(text, **fields):
    return AssistantMessage(content=[Text(text)], **fields)


async def test_the_footer_sums_up_the_turn(make_agent, run):
    usage = Usage(32_000, 1_250, cache_read_tokens=24_000, cost_usd=0.0625)
    agent = await make_agent(ScriptedModel(reply("a", usage=usage), reply("b", usage=usage)))
    _, out, err = await run(agent, "one", "two")
    first, second = err.splitlines()
    assert out == "a\nb\n"
    assert "32k in, 1.2k out · 75% cached · $0.0625 · 26% of 128k" in first
    assert "$0.0625 ($0.12 in all)" in second


async def test_a_reads_note_is_not_counted_as_a_line(make_agent, run):
    put("a", "[x]\n" * 9)
    agent = await make_agent(ScriptedModel(call("read", path="a", limit=3)))
    assert "· 3 lines" in "".join((await run(agent, "go"))[1:])


def test_a_row_of_a_receipt_wraps_under_its_last_column():
    rows = wrap("  exit 0    $ make lint && make test", 27)
    assert [row.rstrip() for row in rows] == ["  exit 0    $ make lint &&", " " * 12 + "make test"]


async def test_verbose_unfolds_reasoning(make_agent, run):
    thought = {"reasoning": "hmm " * 50 + "eureka"}
    brief = await make_agent(ScriptedModel(reply("a", meta=thought)))
    assert "eureka" not in (await run(brief, "go"))[1]
    full = await make_agent(ScriptedModel(reply("a", meta=thought)))
    full.settings.verbose = True
    assert (await run(full, "go"))[1] == thought["reasoning"] + "\n\na\n"


async def test_a_flood_is_drawn_in_slices_however_late_the_frame(make_agent, run, monkeypatch):
    written = []
    monkeypatch.setattr(Screen, "refresh", lambda self: None)
    monkeypatch.setattr(Screen, "write", lambda self, text: written.append(text))
    await run(await make_agent(ScriptedModel("word " * 5000)), "go")
    assert "".join(written).count("word") == 5000
    assert max(map(len, written)) < 2 * SLICE


async def test_a_run_stops_inside_one_huge_delta_and_says_what_is_queued(make_agent, run):
    agent = await make_agent(ScriptedModel(reply("a", meta={"reasoning": "hmm " * 50_000})))
    agent.settings.verbose = True
    agent.follow_up("later")
    soon = asyncio.get_running_loop().call_soon
    agent.subscribe(lambda event: isinstance(event, MessageUpdate) and soon(agent.abort))
    _, out, err = await run(agent, "go")
    assert 0 < len(out) < 2 * SLICE
    assert "Stopped.\n1 message still queued" in err


async def test_a_plugins_tool_is_one_line_and_cannot_drive_the_terminal(make_agent, run):
    class Plugin:
        @hookimpl
        def letscode_register_tools(self, registry):
            def lookup(query: str, depth: int) -> ToolResult:
                """Look something up."""
                return ToolResult(
                    "".join(f"\x1b[2Jrow {n}\n" for n in range(9)), details={"diff": 7}
                )

            registry.add(lookup, access="read")

    model = ScriptedModel(call("lookup", query="a\n\x1b]0;b\x07\u202e", depth=2))
    _, out, _ = await run(await make_agent(model, plugins=[Plugin()]), "go")
    assert out.splitlines()[:7] == [
        r"● lookup a ↵ \x1b]0;b\x07\u202e",
        *(f"  row {n}" for n in range(5)),
        "  … 4 more lines",
    ]


async def test_copy_hands_the_answer_to_a_clipboard_program(make_agent, run, tmp_path, monkeypatch):
    put(tmp_path / "pbcopy", f"#!/bin/sh\ncat > '{tmp_path}/clipboard'\n", 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("SSH_TTY", raising=False)
    answer = "```\nfirst\n```\n1. Then:\n   ```sh\n   make\n\n     test\n   ```"
    agent = await make_agent(ScriptedModel(answer))

    assert await run(agent, "/copy") == (1, "", "error: There is no answer to copy yet.\n")
    await run(agent, "go", "/copy")
    assert (tmp_path / "clipboard").read_text() == answer
    await run(agent, "/copy code")
    assert (tmp_path / "clipboard").read_text() == "make\n\n  test"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("/footer maybe", "can be on or off"),
        ("/copy 3", "Use /copy"),
        ("/edit", "needs a terminal"),
    ],
)
async def test_a_command_that_cannot_work_says_why(make_agent, run, line, complaint):
    code, _, err = await run(await make_agent(ScriptedModel()), line)
    assert code == 1
    assert complaint in err


async def test_quit_is_no_interruption(make_agent, run):
    assert await run(await make_agent(ScriptedModel()), "/quit") == (0, "", "")


async def test_a_closed_pipe_ends_the_run_and_keeps_the_conversation(make_agent, monkeypatch):
    model = ScriptedModel("word " * 5000)
    agent = await make_agent(model)
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert await BasicFrontend().run(agent, "go", ()) == 1
    assert agent.session.messages[-1].meta["aborted"]
    assert agent.session.messages[-1].text.startswith("word")


async def test_a_failure_keeps_its_end_in_view(make_agent, run):
    class Plugin:
        @hookimpl
        def letscode_register_tools(self, registry):
            def build() -> ToolResult:
                """Build."""
                return ToolResult("step\n" * 99 + f"{'deep/' * 40}a.c: no such type", is_error=True)

            registry.add(build, access="read")

    _, out, _ = await run(await make_agent(ScriptedModel(call("build")), plugins=[Plugin()]), "go")
    last = out.splitlines()[13]
    assert last.startswith("  deep/") and last.endswith("a.c: no such type") and len(last) < 80


async def test_the_reason_in_the_middle_of_a_long_error_is_shown(make_agent, run):
    error = (
        "src/types.ts(1034,26): error TS2345: " + "this type is not assignable to that one, " * 3
    )
    model = ScriptedModel(call("bash", command=f"echo '{error}'; exit 2", timeout=30))
    _, out, _ = await run(await make_agent(model), "go")
    result = out.partition("exit 2\n")[2]
    assert error in " ".join(result.split())


async def test_raw_arguments_stay_off_the_screen(make_agent, run):
    model = ScriptedModel(call("bash", command="true", timeout=30))
    _, out, _ = await run(await make_agent(model), "go")
    assert "bash true\n" in out
