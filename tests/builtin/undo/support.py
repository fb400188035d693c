import asyncio
import inspect
import os
import stat
import subprocess
from pathlib import Path

from letscode.testing import ScriptedModel, call
from tests.support import until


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


def shell(script):
    git = 'git() { command git -c user.name=n -c user.email=e@example.com "$@"; }'
    script = f"set -e; {git}; {script}"
    return subprocess.run(script, shell=True, check=True, capture_output=True, text=True).stdout


def text(path):
    return Path(path).read_bytes().decode()


def append(path, line):
    Path(path).parent.mkdir(exist_ok=True)
    with open(path, "ab") as file:
        file.write(line.encode())


def edit(path, old, new):
    return call("edit", path=path, old_string=old, new_string=new)


def as_call(step):
    """A string is a shell command."""
    return call("bash", command=step) if isinstance(step, str) else step


def meanwhile(act, step):
    """The user acts while the model thinks of `step`."""

    def think(request):
        act()
        return as_call(step)

    return think


async def during(player, command, act, then="true"):
    """Run `command` and `then` as one, and have the user `act` between the two."""
    wait = "touch ../begun; until [ -e ../go ]; do sleep 0.01; done"
    run = asyncio.create_task(player.run(f"{command}; {wait}; {then}"))
    await until(Path("../begun").exists)
    if inspect.isawaitable(acting := act()):
        await acting
    Path("../go").touch()
    return await run


def store_of(home):
    (store,) = (home / ".letscode/checkpoints").iterdir()
    return store


class Player:
    """An agent whose model does what the test says."""

    def __init__(self, agent, model):
        self.agent, self.model, self.ui = agent, model, agent.ui

    @classmethod
    async def make(cls, make_agent, ui, **flags):
        model = ScriptedModel()
        return cls(await make_agent(model, ui=ui, **flags), model)

    async def run(self, *steps, prompt="work"):
        self.model.add(*map(as_call, steps))
        result = await self.agent.prompt(prompt)
        assert result.error is None, result.error
        return result

    async def undo(self):
        """Only where commands are not watched does it take a yes."""
        return await self.command("/undo" if self.agent.env.watches() else "/undo --yes")

    async def command(self, line):
        self.ui.shown.clear()
        result = await self.agent.submit(line)
        assert result.error is None, result.error
        return "\n".join(self.ui.shown)
