import pytest

from letscode.testing import RecordingUI
from tests.builtin.checkpoints.support import Player


@pytest.fixture
def start(make_agent, letscode_project):
    async def start(*answers, **flags):
        ui = RecordingUI(*answers, interactive=bool(answers))
        return await Player.make(make_agent, ui, **flags)

    return start
