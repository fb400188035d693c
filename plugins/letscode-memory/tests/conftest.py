import re
import subprocess
import sys
from itertools import pairwise

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call


class Chat:
    """An agent with the memory plugin, its scripted model and its user."""

    def __init__(self, agent, model, ui):
        self.agent, self.model, self.ui = agent, model, ui

    async def say(self, line, *replies):
        """What the model was last sent."""
        self.model.add(*replies)
        result = await self.agent.prompt(line)
        assert result.error is None
        return self.model.sent()

    async def run(self, command):
        """What the command showed, or its error."""
        result = await self.agent.submit(command)
        return result.error or self.ui.shown[-1]

    async def use(self, **arguments):
        """What the memory tool answered."""
        await self.say("go", call("memory", **arguments))
        return self.model.result()

    async def proposals(self):
        """What waits in the inbox, as a program is shown it."""
        interactive, self.ui.interactive = self.ui.interactive, False
        listed = await self.run("/memory review")
        self.ui.interactive = interactive
        return "" if listed.startswith("No proposal") else listed

    def as_the_users(self):
        """The lines that the model was last given as the user's own."""
        return "".join(re.findall(r"From the user.*\n((?:[-\d].*\n)*)", self.model.sent()))

    def prefix_survived(self):
        requests = self.model.requests
        return all(
            (old.system, old.messages) == (new.system, new.messages[: len(old.messages)])
            for old, new in pairwise(requests)
        )


@pytest.fixture(autouse=True)
def extra(monkeypatch):
    """Memory as it is installed by default, unless a test overrides this."""
    monkeypatch.setitem(sys.modules, "onnxruntime", None)


@pytest.fixture
def git():
    def run(folder, *words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    return run


@pytest.fixture
def chat(make_agent, letscode_home):
    async def start(*answers, config="", window=128_000, interactive=True, **flags):
        if config:
            (letscode_home / ".letscode").mkdir(exist_ok=True)
            (letscode_home / ".letscode/config.toml").write_text(f"[memory]\n{config}\n")
        model, ui = ScriptedModel(window=window), RecordingUI(*answers, interactive=interactive)
        return Chat(await make_agent(model, ui=ui, plugins=["memory"], **flags), model, ui)

    return start


@pytest.fixture
def folder(letscode_home):
    return letscode_home / ".letscode/memory"


@pytest.fixture
def note(folder):
    """Write a note for every project, as an editor would."""

    def write(stem, content):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{stem}.md"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def crowd(note):
    """More notes than an index holds."""
    for n in range(200):
        text = f"Service {n} is deployed by team {n}, from a pipeline of its own."
        note(f"2026-06-01T{n // 60:02}{n % 60:02}00Z", text)


@pytest.fixture
def filler(note):
    """Enough notes of 2026, on no subject, that an older one is sent only if it is recalled."""
    for n in range(40):
        note(f"2026-01-01T00{n:02}00Z", f"{n} " + "lorem ipsum " * 30)


@pytest.fixture
def repository(tmp_path, git):
    def make(name, message="first"):
        (tmp_path / name / "sub").mkdir(parents=True)
        (tmp_path / name / "sub/file").write_text(message)
        for words in (("init", "-q"), ("add", "."), ("commit", "-m", message)):
            git(tmp_path / name, *words)
        return tmp_path / name

    return make


@pytest.fixture
def teach(chat):
    async def run(folder, fact="OUR-FACT"):
        user = await chat(cwd=folder)
        await user.run(f"/remember {fact}")
        decision = "We will use SQS, because nobody wants to run a broker."
        await user.say("Which queue should we take?", decision)
        await user.agent.close()
        return user.agent.session

    return run


@pytest.fixture
def files(folder):
    return lambda: sorted(path for path in folder.rglob("*.md") if path.name != "MEMORY.md")
