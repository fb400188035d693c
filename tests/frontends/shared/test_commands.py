"""The user's own commands on a real terminal."""

from letscode.testing import ScriptedModel, ScriptedServer
from tests.frontends.terminal import IDLE, Terminal


def test_a_command_that_asks_gets_the_terminal(letscode_home, letscode_project):
    model = ScriptedModel("noted")
    with ScriptedServer(model) as server, Terminal(env=server.env) as terminal:
        terminal.wait_for(IDLE)
        terminal.say("!printf 'Sta%s? ' ge; read a; printf 'you said %s' $a; exit 3")
        terminal.wait_for("Stage?")
        terminal.press("yes\r")
        terminal.wait_for("you said yes", "Exit code 3", IDLE)
        terminal.say("and?")
        terminal.wait_for("noted")
    assert "Stage? yes\nyou said yes" in model.sent()
