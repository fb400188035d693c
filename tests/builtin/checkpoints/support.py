import os
import stat
from pathlib import Path

from letscode.testing import ScriptedModel, call


def picture(root):
    """Every byte, mode and link under `root`."""
    found = {}
    for folder, subfolders, files in os.walk(os.fsencode(root)):
        for name in subfolders + files:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                found[path] = os.readlink(path)
            else:
                found[path] = (mode, stat.S_ISREG(mode) and Path(os.fsdecode(path)).read_bytes())
    return found


class Player:
    """An agent whose model does what the test says."""

    def __init__(self, agent, model):
        self.agent, self.model, self.ui = agent, model, agent.ui

    @classmethod
    async def make(cls, make_agent, ui, **flags):
        model = ScriptedModel()
        return cls(await make_agent(model, ui=ui, **{"permissions": "yolo"} | flags), model)

    async def run(self, *steps, prompt="work"):
        """A string is a shell command."""
        self.model.add(*(call("bash", command=s) if isinstance(s, str) else s for s in steps))
        result = await self.agent.prompt(prompt)
        assert result.error is None, result.error
        return result

    async def command(self, line):
        self.ui.shown.clear()
        result = await self.agent.submit(line)
        assert result.error is None, result.error
        return "\n".join(self.ui.shown)
