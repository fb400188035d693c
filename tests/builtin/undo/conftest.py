import pytest

from letscode.testing import RecordingUI
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.builtin.undo.support import Player
from tests.support import rename_the_tools


@pytest.fixture(autouse=True)
def _no_tool_has_its_usual_name(letscode_home, monkeypatch):
    """Checkpoints must go by what a tool declares. The end-to-end tests use the usual names."""
    rename_the_tools(letscode_home, monkeypatch)


@pytest.fixture
def start(make_agent, letscode_project):
    """Start an agent whose commands are watched, unless it gets `yolo=True`."""

    async def start(*answers, **flags):
        if not flags.get("yolo") and (reason := unwatched_reason()):
            pytest.skip(reason)
        ui = RecordingUI(*answers, interactive=bool(answers))
        return await Player.make(make_agent, ui, **flags)

    return start


@pytest.fixture(params=["watched", "compared"])
async def either(request, start):
    return await start(yolo=request.param == "compared")
