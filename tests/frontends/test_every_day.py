"""A day's small things, at a real terminal with each frontend. They share launches."""

import importlib.util

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.frontends.terminal import Terminal
from tests.support import put

DOWN, TAB = "\x1b[B", "\t"
GREETER = """
from letscode import hookimpl

@hookimpl
def letscode_register_commands(registry):
    registry.add("greet", lambda: "Good morning")
"""
SENTENCE = "a user is needed in order to count the requests that were made in the last minute"
BATCH = [
    {"path": "long.py", "old_string": "old", "new_string": "new", "replace_all": True},
    {"path": "rate-limit.ts", "old_string": "next();", "new_string": f'throw "{SENTENCE}";'},
]


@pytest.fixture(params=["basic", "textual"])
def frontend(request, letscode_home, letscode_project):
    if request.param == "textual" and not importlib.util.find_spec("letscode_textual"):
        pytest.skip("the package is not installed")
    return "--frontend", request.param


def command(terminal, line, *shown):
    terminal.press(f"\x1b[200~{line}\x1b[201~")
    terminal.wait_for(line)
    terminal.say("")
    terminal.wait_for(*shown)
    terminal.wait_until(lambda: "Esc stops" not in terminal.text)


def test_a_job_and_coming_back_to_it(frontend):
    put("long.py", "".join(f"old{n} = {n}\n" for n in range(40)))
    put("rate-limit.ts", "\n" * 116 + "next();\n")
    put("~/.claude/CLAUDE.md", "Answer in few words.")
    greeter = put("~/.letscode/extensions/greeter.py", GREETER)
    model = ScriptedModel(
        call("checklist", steps=["[>] mend the limit", "[ ] tell the team"]),
        call("edit", edits=BATCH),
        call("bash", command="echo up; sleep 60", timeout=0.1, keep=True),
        call("bash", command="seq 100000"),
        call("ask", question="Which store?", choices=["Redis", "Postgres"]),
        "The limit is mended.",
        call("write", path="AGENTS.md", content="Run make.\n"),
        "I drafted it.",
    )
    with ScriptedServer(model) as server:
        with Terminal(*frontend, env=server.env, rows=120) as terminal:
            terminal.wait_for("scripted")
            terminal.press(f"{'words ' * 11}straddling-the-edge @ratelim")
            terminal.wait_for(" straddling-the-edge @ratelim")
            terminal.wait_for("rate-limit.ts")
            terminal.press(TAB)
            terminal.wait_for("@rate-limit.ts")
            terminal.say("")
            terminal.wait_for("? Which store?", "[1] Redis", "[2] Postgres")
            terminal.press(f"{DOWN}\r")
            terminal.wait_for("The limit is mended.", "[ ] tell the team")
            assert model.requests[-1].messages[-1].text == "The user answered: Postgres"
            assert "Answer in few words." in model.requests[-1].system

            terminal.wait_for("long.py · +40 -40", " 1 -old0", "more lines", "117 +throw", "minute")
            assert all(word in terminal.text for word in SENTENCE.split())
            assert terminal.cell("throw").fg != terminal.cell("a user").fg
            assert "sleep 60 · job" in terminal.text and "The whole output is in" in terminal.text
            for meant_for_the_model in ("timeout=", "keep=", "kill --", "The user answered"):
                assert meant_for_the_model not in terminal.text

            command(terminal, "/checklist clear", "Cleared the checklist")
            terminal.wait_until(lambda: "tell the team" not in terminal.text)
            put(greeter, GREETER.replace("morning", "evening"))
            command(terminal, "/reload", "Reloaded")
            command(terminal, "/greet", "Good evening")
            command(terminal, "/init", "1 +Run make.", "I drafted it.")
            assert "cleared your checklist" in model.sent()
            terminal.say("/quit")
            assert terminal.exit_code() == 0

        with Terminal(*frontend, "-c", env=server.env, rows=120) as terminal:
            terminal.wait_for("words words", "seq 100000", "is mended.", "draft its", "drafted it.")
            assert "tell the team" not in terminal.text and "the manifests" not in terminal.text


def test_every_question_takes_a_letter_a_word_or_the_arrows(frontend):
    model = ScriptedModel(*(call("write", path=name, content="x") for name in "abc"), "All three.")
    with (
        ScriptedServer(model) as server,
        Terminal(
            *frontend, "--permissions", "ask", "--", "go", env=server.env, rows=60
        ) as terminal,
    ):
        for name, keys in zip("abc", ("y", "YES\r", f"{DOWN}\r"), strict=True):
            terminal.wait_for(f"? Write {name}?", "[y] Yes", "[n] No")
            terminal.press(keys)
        terminal.wait_for("All three.")
        assert terminal.output.count(b"An answer is needed") == 3  # For the desktop.
    assert [message.is_error for message in model.requests[-1].messages].count(True) == 0
