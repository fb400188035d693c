"""Working beside the model at a real terminal. A launch is slow, so it is one long scene."""

import pytest

from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.frontends.terminal import IDLE, Terminal

pytestmark = pytest.mark.usefixtures("letscode_home")

CTRL_B, CTRL_O, ESC = "\x02", "\x0f", "\x1b"
PLUGIN = """
from letscode import hookimpl, pin_lines

@hookimpl
def letscode_register_commands(registry):
    def long(ctx):
        pin_lines(ctx.ui, "plan", ["[x] read", "[ ] mend\\x1b[2J"])
        ctx.ui.show("".join(f"-n{n} = old\\n+n{n} = new\\n" for n in range(40)), "diff")

    registry.add("long", long, while_running=True)
"""


def test_jobs_pagers_pinned_lines_vi_keys_and_going_back(letscode_project, tmp_path):
    (tmp_path / "long.py").write_text(PLUGIN)
    paged = tmp_path / "paged"
    held = "seq 101 130; until [ -e go ]; do sleep .02; done; exit 57"
    model = ScriptedModel(call("bash", command=held), "carrying on")
    arguments = ("--yolo", "--plugin", str(tmp_path / "long.py"))
    with (
        ScriptedServer(model) as server,
        Terminal(*arguments, env=server.env | {"PAGER": f"cat > {paged}"}) as terminal,
    ):
        terminal.wait_for(IDLE, "scripted · yolo · 0% of 128k")
        assert b"\x1b[>4;1m" in terminal.output
        terminal.press(f"{'wrapping ' * 9}test 👩‍🔬\x7f\x1b[57376uit")
        terminal.wait_for("test it")
        terminal.say("")
        terminal.wait_for("wrapping\n  wrapping test it", "  130", "Ctrl+B")

        terminal.say("/long")
        terminal.wait_for("72 more lines, shown in the pager", "Running bash", "[ ] mend")
        assert "+n39 = new" in paged.read_text()
        assert terminal.cell("new").reverse and not terminal.cell("+n3").reverse

        terminal.press(CTRL_B)
        terminal.wait_for("(Ctrl+O)", "carrying on", IDLE)
        (letscode_project / "go").touch()
        terminal.wait_for("exit code 57", IDLE)
        terminal.press(CTRL_O)
        terminal.wait_until(lambda: "carrying on" in paged.read_text())
        assert "  115\n" in paged.read_text()

        terminal.say("/vi")
        terminal.wait_for("Vi editing is on", IDLE)
        terminal.press(f"one two{ESC}")
        terminal.wait_for(": one two")
        terminal.press("bD")
        terminal.wait_for(": one\n")
        terminal.press("ddi")
        terminal.wait_for(IDLE)
        terminal.press(ESC * 2)
        terminal.wait_for("which prompt?", "▸")
        terminal.press("hello")
        terminal.wait_for("which prompt?", "wrapping", "Nothing matches", "› hello")
        terminal.press("\x1b[B\r")
        terminal.wait_for("Went back", "› wrapping")
    assert model.requests[0].messages[-1].text.endswith("wrapping test it")
