import pytest

from letscode import ToolMessage
from letscode.testing import ScriptedModel


@pytest.fixture
def use(make_agent, letscode_project):
    """Run calls, one a turn, and return the last result."""

    async def use(*calls, window=128_000, **flags):
        agent = await make_agent(ScriptedModel(*calls, window=window), **flags)
        run = await agent.prompt("go")
        await agent.close()
        return [m for m in run.messages if isinstance(m, ToolMessage)][-1]

    return use
