import pytest
from tests.builtin.checkpoints.support import Player

from letscode.testing import RecordingUI


@pytest.fixture
def start(make_agent, letscode_project):
    async def start(*answers, **flags):
        ui = RecordingUI(*answers, interactive=bool(answers))
        return await Player.make(make_agent, ui, **flags)

    return start
