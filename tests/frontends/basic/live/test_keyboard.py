"""What the keys do. A launch is slow, so each test goes through a whole scene."""

import threading

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.frontends.terminal import IDLE, Terminal
from tests.support import put

pytestmark = pytest.mark.usefixtures("letscode_home", "letscode_project")

UP, DOWN, ESC, SHIFT_TAB = "\x1b[A", "\x1b[B", "\x1b", "\x1b[Z"
# letscode begins to ignore it just after the editor has started. Only /proc shows when.
UNTIL_CTRL_C_IS_IGNORED = (
    "[ -d /proc ] || sleep 1;"
    " while grep -qs '^SigIgn:.*[014589cd]$' /proc/$PPID/status; do sleep .02; done"
)
PLUGIN = """
from letscode import hookimpl

@hookimpl
async def letscode_session_start(ctx):
    print(f"start={await ctx.ui.confirm('Begin?')}\\x1b[2J")

@hookimpl
def letscode_register_commands(registry):
    async def pick(ctx):
        fruit = {f"key{n}": f"fruit number {n}" for n in range(500)}
        return f"picked={await ctx.ui.select('Which?', fruit)}"

    async def login(ctx):
        return f"length={len(await ctx.ui.ask('Key?', secret=True))}"

    registry.add("pick", pick)
    registry.add("login", login)

@hookimpl
async def letscode_session_end(reason, ctx):
    ctx.ui.notify(f"{reason}={await ctx.ui.ask('Last words?')}")
"""


def typed(model):
    return [request.messages[-1].text.partition("\n\n<")[0] for request in model.requests]


def test_drafts_of_many_lines_history_completion_and_the_editor(letscode_project):
    put(letscode_project / "src/parser.py", "x = 1\n")
    model = ScriptedModel(*(f"reply {n}" for n in range(9)))
    env = {"EDITOR": 'sh -c \'echo " edited" >> "$0"\''}
    with ScriptedServer(model) as server, Terminal(env=server.env | env) as terminal:

        def send(keys, shown):
            count = len(model.requests)
            terminal.press(keys)
            terminal.wait_for(f"reply {count - 1}" if count else "letscode", shown)
            assert len(model.requests) == count
            terminal.say("")
            terminal.wait_for(f"reply {count}", IDLE)

        terminal.wait_for(IDLE)
        send("\x1b[200~/usr/bin/env one\r\ttwo\r\x1b[201~", "two")
        send("// not\rbracketed\r", "bracketed")
        send("alt\x1b\rshift\x1b[13;2uend", "end")
        send(UP, "end")
        terminal.press("\x12")
        terminal.wait_for("Type to search")
        terminal.say("brack")
        send("", "  bracketed")
        send("draft\x07", "draft edited")
        terminal.press("see @pars")
        terminal.wait_for("▸ src/parser.py")
        send("\t", "@src/parser.py")
        terminal.press("/foo")
        terminal.wait_for("▸ /footer [on|off]  Show or hide")
        terminal.press(f"\to{DOWN}\t")
        terminal.wait_for("› /footer off")
        terminal.press("\x03")
        terminal.wait_for(IDLE, "Ctrl+C again")
        terminal.press("\x03")
        assert terminal.exit_code() == 130

    assert typed(model) == [
        "/usr/bin/env one\n\ttwo",
        "// not\nbracketed",
        "alt\nshift\nend",
        "alt\nshift\nend",
        "// not\nbracketed",
        "draft edited",
        "see @src/parser.py ",
    ]


def test_a_huge_line_survives_ctrl_c_in_the_editor():
    model, line = ScriptedModel(window=10**6), "start " + "0123456789" * 50_000 + " end"
    env = {"EDITOR": f"{UNTIL_CTRL_C_IS_IGNORED}; echo editing; sleep 60 #"}
    with ScriptedServer(model) as server, Terminal(env=server.env | env) as terminal:
        terminal.wait_for(IDLE)
        terminal.press(f"\x1b[200~{line}\x1b[201~")
        terminal.wait_for("789 end")
        terminal.press("\x01very ")
        terminal.wait_for("› very start 012")
        terminal.press("\x07")
        terminal.wait_for("editing")
        terminal.press("\x03")
        terminal.wait_for("the text is unchanged", "› very start")
        terminal.say("")
        terminal.wait_for("done", IDLE)
    assert typed(model) == [f"very {line}"]


def test_an_answer_and_its_enter_may_come_together_or_apart(letscode_project):
    writes = [call("write", path=name, content="hi\n") for name in "ab"]
    model = ScriptedModel(*writes, "and so on\n" * 5000)
    with (
        ScriptedServer(model, delay=0.01) as server,
        Terminal("--permissions", "ask", env=server.env) as terminal,
    ):
        terminal.press("write them\n")
        terminal.wait_for("Write a?", "[y] Yes")
        terminal.press("ye")
        terminal.wait_for("› ye")
        terminal.press("s")
        terminal.wait_for("› yes")
        terminal.press("\n")
        terminal.wait_for("Write b?", "[y] Yes")
        terminal.say("y")
        terminal.wait_for("and so on")
        terminal.say("")
        terminal.wait_for("Stopped.", IDLE)
    assert (letscode_project / "a").exists() and (letscode_project / "b").exists()


def test_a_run_can_be_stopped_redirected_and_steered(letscode_project):
    endless = [f"answer {n} " + "and so on\n" * 5000 for n in range(4)]
    waits = call("bash", command="until [ -e go ]; do sleep .02; done")
    model = ScriptedModel(*endless, waits, "steered")
    with (
        ScriptedServer(model, delay=0.02) as server,
        Terminal("--yolo", env=server.env) as terminal,
    ):
        terminal.wait_for(IDLE, "· yolo ·")
        for number, key in enumerate(["\r", ESC, "\x03"]):
            terminal.say("talk")
            terminal.wait_for(f"answer {number}")
            terminal.press(key)
            terminal.wait_for(f"answer {number}", "Stopped.", IDLE)
        terminal.say("talk")
        terminal.wait_for("answer 3")
        terminal.say("do this instead")
        terminal.wait_for("› do this instead", "Running bash")
        terminal.say("/stear gently")
        terminal.wait_for("Did you mean /steer?")
        terminal.say("/steer gently")
        terminal.wait_for("1 queued")
        terminal.press(f"half a thought{ESC}b")
        terminal.wait_for("half a thought")
        (letscode_project / "go").touch()
        terminal.wait_for("● bash", "› gently", "steered", "› half a thought")
        assert terminal.text.count("Stopped.") == 3
        terminal.press(SHIFT_TAB)
        terminal.wait_until(lambda: "· yolo ·" not in terminal.text)

    assert all(f"answer {number}" in model.sent() for number in range(4))
    assert typed(model)[-2:] == ["do this instead", "gently"]


def test_keys_typed_ahead_do_not_answer_a_question(letscode_project):
    typing, write = threading.Event(), call("write", path="new.txt", content="hi\n")
    model = ScriptedModel(lambda _: typing.wait() and write, "written")
    with (
        ScriptedServer(model) as server,
        Terminal("--permissions", "ask", env=server.env) as terminal,
    ):
        terminal.wait_for(IDLE)
        terminal.say("write it")
        terminal.wait_for("Type to redirect")
        terminal.press("y")
        terminal.wait_for("› y")
        typing.set()
        terminal.wait_for("+hi", "[y] Yes", "› y")
        assert b"\a" in terminal.output
        terminal.press("ay")
        terminal.wait_for("› yay")
        terminal.wait_out(1)
        terminal.press("s")
        terminal.wait_for("› yays")
        terminal.wait_out(0.5)
        assert not (letscode_project / "new.txt").exists()
        terminal.press("\x7f\x7f\x7fy")
        terminal.wait_for("Yes, once", "● write new.txt", "written")
        assert "\n› y\n" in terminal.text
        assert terminal.text.count("+hi") == 1


def test_questions_at_the_start_from_a_command_and_at_the_end(letscode_home):
    put(letscode_home / ".letscode/extensions/asker.py", PLUGIN)
    with ScriptedServer(ScriptedModel()) as server, Terminal(env=server.env) as terminal:
        terminal.say("y")
        terminal.wait_for("Begin?", "[y] Yes", "[n] No")
        terminal.say("no")
        terminal.wait_for("start=False", "› y", "done", IDLE)
        terminal.say("/pick")
        terminal.wait_for("Which?", "▸ fruit number 0", "1 of 500")
        terminal.say(f"49 fruit{DOWN}")
        terminal.wait_for("picked=key149", IDLE)
        terminal.say("/pick")
        terminal.wait_for("picked=key149", "1 of 500")
        terminal.press(ESC)
        terminal.wait_for("picked=None", IDLE)
        terminal.say("/login")
        terminal.wait_for("Key?", "Enter answers")
        terminal.press("hunter2")
        terminal.wait_for("*******")
        terminal.say("")
        terminal.wait_for("length=7", IDLE)
        terminal.say("/quit")
        terminal.wait_for("Last words?", "Enter answers")
        terminal.say("bye")
        assert terminal.exit_code() == 0
        assert terminal.text.endswith("quit=bye")
    assert b"hunter2" not in terminal.output
    assert "hunter2" not in (letscode_home / ".letscode/history").read_text()
