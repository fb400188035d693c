"""Even `auto` mode asks before a push that may drop commits from the remote."""

import pytest

from letscode import ToolCall
from letscode.testing import RecordingUI

FORCES = """
git push -f
git push --force-with-lease
git push --force-w=main origin
git push --prune origin
git push origin +main
git push origin :old
"""
HARMLESS = """
git push -u origin main
git push --force-if-includes -o ci.skip
git push -n --force
"""


@pytest.mark.parametrize(("lines", "asks"), [(FORCES, True), (HARMLESS, False)], ids=["yes", "no"])
async def test_auto_asks_before_a_push_forces(make_agent, lines, asks):
    agent = await make_agent(ui=(ui := RecordingUI()))
    wrong = []
    for command in lines.strip().splitlines():
        ui.questions.clear()
        await agent.gate(ToolCall("1", "bash", {"command": command}), agent.tools["bash"])
        if any("no way back" in question for question in ui.questions) != asks:
            wrong.append(command)
    assert wrong == []
