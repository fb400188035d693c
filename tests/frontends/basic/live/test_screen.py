"""What the screen shows. A launch is slow, so each test goes through a whole scene."""

import base64
import os
import re
import subprocess

import pytest

from letscode import AssistantMessage, ProviderError, Text
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.frontends.terminal import IDLE, Terminal
from tests.support import LETSCODE, put

pytestmark = pytest.mark.usefixtures("letscode_home", "letscode_project")

LONG_LINE = f"    return '{'x' * 90}'"
ANSWER = (
    "## Plan\n\nUse **bold** list[int] and [/usr/lib]\x1b[2J\x1b]0;owned\x07 here.\n\n"
    + "".join(f"- item {n} of the list\n" for n in range(40))
    + f"\n```python\ndef f():\n{LONG_LINE}\n```\n\nThe end."
)


def test_markdown_streams_into_the_scrollback_once():
    thought = AssistantMessage(content=[Text(ANSWER)], meta={"reasoning": "hmm " * 99 + "eureka"})
    with (
        ScriptedServer(ScriptedModel(thought, "second"), delay=0.005) as server,
        Terminal(env=server.env | {"SSH_TTY": "x"}) as terminal,
    ):
        terminal.wait_for(IDLE)
        terminal.say("make a plan")
        terminal.wait_for("item 9 of")
        terminal.resize(70, 24)
        terminal.wait_for("The end.", " in, ", IDLE)

        text = terminal.text
        assert text.count("make a plan") == 1
        assert re.findall(r"• item (\d+) of the list", text) == [str(n) for n in range(40)]
        assert "Plan\n\nUse bold list[int] and [/usr/lib] here." in text
        assert terminal.cell("bold").bold
        assert terminal.screen.title == "done · make a plan"
        assert "\ndef f():\n    return 'xxx" in text
        assert terminal.cell("def f").fg == "magenta"
        assert b"x" * 90 in terminal.output
        assert terminal.cell("Thought for").blink
        assert "eureka" not in text
        assert "Esc stops" not in text

        terminal.say("/copy code")
        terminal.wait_for("Sent 2 lines", IDLE)
        assert base64.b64encode(f"def f():\n{LONG_LINE}".encode()) in terminal.output
        terminal.say("/footer")
        terminal.wait_for("The footer is off", IDLE)
        terminal.say("more")
        terminal.wait_for("second", IDLE)
        assert terminal.text.count(" in, ") == 1
        terminal.press("\x04")
        assert terminal.exit_code() == 0
        assert IDLE not in terminal.text
        # The shell gets the terminal back without bracketed paste, and with a cursor.
        assert terminal.output.rfind(b"\x1b[?2004l") > terminal.output.rfind(b"\x1b[?2004h")
        assert not terminal.screen.cursor.hidden

    with ScriptedServer(ScriptedModel()) as server, Terminal("-r", env=server.env) as terminal:
        terminal.wait_for("Resume which session?")
        terminal.press("\r")
        terminal.wait_for("Continuing after 2 prompts", "› more", "second", IDLE)
        assert terminal.text.count("Continuing after") == 1
        terminal.say("/exit")
        assert terminal.exit_code() == 0


def test_tool_calls_are_brief_until_verbose(letscode_project):
    (letscode_project / "a.py").write_text("old = 1\nhidden = 2\n" + "\n" * 9 + "far = 3\n")
    put("~/.letscode/config.toml", "[lsp]\nenabled = false")  # Or it says that it has no server.
    waits = "seq 101 130; until [ -e go ]; do sleep .02; done; exit 3"
    model = ScriptedModel(
        call("read", path="a.py"),
        call("edit", path="a.py", old_string="old = 1", new_string="new = '\x1b[2J'"),
        call("bash", command=waits),
        "finished",
        call("read", path="a.py"),
    )
    with ScriptedServer(model) as server, Terminal("--yolo", env=server.env) as terminal:
        terminal.wait_for(IDLE)
        terminal.say("go")
        terminal.wait_for("○ bash seq", "  130", "Running bash")
        (letscode_project / "go").touch()
        terminal.wait_for("finished", IDLE)

        assert "● read a.py · 12 lines\n● edit a.py · +1 -1\n" in terminal.text
        assert terminal.cell("-old = 1").fg == "red"
        assert terminal.cell("+new = '\\x1b[2J'").fg == "green"
        assert f"✗ bash {waits} · exit 3\n  101\n  … 18 more lines (Ctrl+O)\n" in terminal.text
        assert "far = 3" not in terminal.text
        assert "○" not in terminal.text

        terminal.say("/verbose")
        terminal.wait_for("Verbose output is on", IDLE)
        terminal.say("again")
        terminal.wait_for("path: a.py", "far = 3")


def test_a_one_shot_run_without_colour_counts_down_a_retry():
    busy = ProviderError("Too busy", status=429, retryable=True, retry_after=1)
    with (
        ScriptedServer(ScriptedModel(busy, "# Done\n```python\nimport os\n```")) as server,
        Terminal("hello", env=server.env | {"NO_COLOR": "1"}, columns=200) as terminal,
    ):
        terminal.wait_for("Too busy", "(attempt 2 of")
        assert terminal.exit_code() == 0
        assert b"Retrying in 1s" in terminal.output  # Too briefly for a busy reader to see it.
        assert "Done\n\nimport os" in terminal.text
        assert "Retrying" not in terminal.text
        assert not re.search(rb"\x1b\[(\d+;)*[349]\d[;m]", terminal.output)


def test_a_dumb_terminal_gets_no_escape_sequences(letscode_project):
    model = ScriptedModel(call("write", path="new.txt", content="hi\n"), "**done**\x1b[31m now")
    with (
        ScriptedServer(model) as server,
        Terminal("--permissions", "ask", env=server.env | {"TERM": "dumb"}) as terminal,
    ):
        terminal.wait_for("ask >")
        terminal.say("write it")
        terminal.wait_for("+hi", "[y]", "  >")
        terminal.say("y")
        terminal.wait_for("**done** now", "ask >")
        terminal.press("\x03")
        terminal.wait_for("again to exit")
        terminal.press("\x03")
        assert terminal.exit_code() == 130
        assert b"\x1b" not in terminal.output
        assert terminal.text.count("write it") == 1
    assert (letscode_project / "new.txt").read_text() == "hi\n"


def test_piped_lines_are_run_in_turn():
    model = ScriptedModel("**first**\x1b[2J", "second")
    with ScriptedServer(model) as server:
        done = subprocess.run(
            [LETSCODE],
            input=b"one\r\n\n/nonsense\rcaf\xe9\n/quit\nnever\n",
            env=os.environ | server.env,
            capture_output=True,
        )
    assert done.stdout.decode().split() == (
        ["›", "one", "**first**", "›", "/nonsense", "›", "café", "second", "›", "/quit"]
    )
    assert b"error: Unknown command /nonsense" in done.stderr
    assert (done.returncode, len(model.requests)) == (2, 2)


def test_without_a_model_it_says_so_and_exits(letscode_home):
    put("~/.letscode/config.toml", '[plugins]\ndisable = ["models"]\n')
    with Terminal(env={}) as terminal:
        assert terminal.exit_code() == 2
        assert terminal.text.startswith("error: ")
        assert IDLE not in terminal.text


def test_a_question_of_the_model_is_read_whole_and_answered_in_any_words():
    wordy = "Do it now, " + "and then some more, " * 5 + "to the last word"
    question = call("ask", question="Which? " + "abcdefghijklm " * 9, choices=[wordy, "Later"])
    model = ScriptedModel(question, question, question, "over")
    with (
        ScriptedServer(model) as server,
        Terminal("--tools", "ask", "go", env=server.env) as terminal,
    ):
        for asked, keys in enumerate(["no\r", "2\r", "\x1b[A\r"], 1):
            terminal.wait_until(lambda asked=asked: terminal.text.count("? Which?") == asked)
            terminal.wait_for("last word", "type an answer")
            assert terminal.text.count("abcdefghijklm") >= 9 * asked
            terminal.press(keys)
        assert terminal.exit_code() == 0
    assert model.sent().count("answered: no") == 1 and model.sent().count("answered: Later") == 2
