"""What becomes of a line that is entered while the agent is at work, in any frontend."""

import asyncio
import contextlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from letscode import (
    AgentEnd,
    AssistantMessage,
    ConversationDriver,
    Image,
    ProviderError,
    Text,
    ToolExecutionUpdate,
    Usage,
    create_agent,
    hookimpl,
)
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.samples import picture
from tests.support import put, until

HELD = call("bash", command="echo started; until [ -e go ]; do sleep 0.02; done; exit 57")


class Seat(ConversationDriver):
    def __init__(self, agent):
        super().__init__(agent)
        self.ui, self.output = agent.ui, ""
        agent.subscribe(self._note_output)

    def _note_output(self, event):
        if isinstance(event, ToolExecutionUpdate):
            self.output += event.partial

    async def start_the_command(self):
        self.enter("run the tests")
        await until(lambda: "started" in self.output)

    async def see(self, text):
        await until(lambda: text in self.ui.text)

    async def rest(self):
        await until(lambda: self.activity is None)


@pytest.fixture
def sit(make_agent):
    @contextlib.asynccontextmanager
    async def sit(model, *plugins):
        agent = await make_agent(model, plugins=plugins, ui=RecordingUI(), permissions="yolo")
        seat = Seat(agent)
        serving = asyncio.create_task(seat.run())
        await seat.rest()
        try:
            yield seat
        finally:
            seat.abandon()
            await serving

    return sit


async def test_text_redirects_the_model_and_its_command_goes_on(sit):
    model = ScriptedModel(HELD, "redirected")
    async with sit(model) as seat:
        await seat.start_the_command()
        seat.enter("look at this instead")
        await until(lambda: len(model.requests) == 2)
        assert "background" in model.result() and "look at this instead" in model.sent()
        Path("go").touch()
        await seat.see("exit code 57")


async def test_enter_alone_stops_everything(sit):
    async with sit(ScriptedModel(HELD)) as seat:
        await seat.start_the_command()
        seat.enter("!echo $$ > pid; echo beside; sleep 100")
        await seat.see("beside")
        seat.enter("")
        await seat.rest()
        await until(lambda: not Path("/proc", Path("pid").read_text().strip()).exists())
        assert not seat.agent.env.jobs()


async def test_text_can_be_queued_instead(sit, letscode_home):
    put("~/.letscode/config.toml", '[terminal]\nenter = "steer"\n')
    model = ScriptedModel(HELD)
    async with sit(model) as seat:
        await seat.start_the_command()
        seat.enter("and use tabs")
        Path("go").touch()
        await seat.rest()
        assert "57" in model.result() and model.requests[-1].messages[-1].text == "and use tabs"
        assert len(model.requests) == 2


async def test_what_only_looks_runs_beside_the_model(sit):
    model = ScriptedModel(HELD)
    async with sit(model) as seat:
        await seat.start_the_command()
        for line in ("/diff", "/context", "/tree", "/export", "/memory", "/status", "/hlep"):
            assert seat.agent.runs_beside(line), line
        assert not any(map(seat.agent.runs_beside, ("/tree 1", "/compact", "/undo", "hello")))
        seat.enter("/context")
        seat.enter("!echo mine")
        await seat.see("mine")
        await seat.agent.set_model("other")
        Path("go").touch()
        await seat.rest()
        assert "57" in model.result() and "$ echo mine" in model.sent()
        assert [request.model.id for request in model.requests] == ["scripted", "other"]


async def test_text_waits_for_a_command_and_frees_the_users_own_shell(sit):
    gate, model = asyncio.Event(), ScriptedModel()

    class Slow:
        @hookimpl
        def letscode_register_commands(self, registry):
            async def slow():
                await gate.wait()
                return "slow is through"

            registry.add("slow", slow)

    async with sit(model, Slow()) as seat:
        seat.enter("/slow")
        await until(lambda: seat.agent.busy)
        seat.enter("one")
        gate.set()
        await until(lambda: model.requests and not seat.activity)
        assert "slow is through" in seat.ui.text
        seat.enter("!echo serving; sleep 100")
        await seat.see("serving")
        seat.enter("two")
        await until(lambda: len(model.requests) == 2)
        assert len(seat.agent.env.jobs()) == 1


@pytest.mark.parametrize(
    "prompt",
    [
        "/** Adds. */\nfunction add() {}",
        "/* why? */",
        "/index.html is blank",
        "![a [small] chart](http://example.com/a.png) explain",
        "![chart][1]",
        "!= or is not?",
    ],
)
async def test_a_prompt_that_only_looks_like_a_command(make_agent, prompt):
    agent = await make_agent(model := ScriptedModel())
    await agent.submit(prompt)
    assert prompt in model.sent()
    assert agent.is_command("![ -f a ] && echo yes") and agent.is_command("/hlep")


async def test_a_plugin_keeps_copy_and_the_commands_after_it(letscode_home, letscode_project):
    class Copier:
        @hookimpl
        def letscode_register_commands(self, registry):
            registry.add("copy", lambda: "its own copy")
            registry.add("status", lambda: "its own status")

    agent = create_agent(plugins=[ScriptedModel(), Copier()], installed=False)
    agent.ui = ui = RecordingUI()
    driver = ConversationDriver(agent)
    for line in ("/copy", "/status", "/quit"):
        driver.enter(line)
    assert await driver.run() == 0
    assert ui.text.split("\n") == ["its own copy", "its own status"]


async def test_the_status_line_and_its_detail(sit):
    Path(".git").mkdir(exist_ok=True)
    Path(".git/HEAD").write_text(f"ref: refs/heads/fix/{'long-' * 12}name\n")
    reply = AssistantMessage([Text("hi")], usage=Usage(31_000, 1_000, cost_usd=0.25))
    async with sit(ScriptedModel(reply)) as seat:
        seat.enter("hello")
        await until(lambda: seat.agent.usage.cost_usd and not seat.activity)
        assert seat.status(200).endswith("long-name · scripted · yolo · 25% of 128k · $0.25")
        assert seat.status(50) == "fix/long-… · scripted · yolo · 25% of 128k · $0.25"
        seat.enter("/status")
        await seat.see("128,000 tokens, 32,000 in use")
        seat.enter("/cost")
        await seat.see("Input   31,000 tokens")


async def test_the_window_is_not_called_empty_when_the_server_counts_nothing(sit):
    async with sit(ScriptedModel()) as seat:
        assert seat.status(200).endswith("0% of 128k")
        seat.agent.session.append(AssistantMessage([Text("hi")]))
        assert seat.status(200).endswith("yolo · 128k window")


async def test_a_pasted_image_goes_with_the_line_that_holds_its_marker(sit, tmp_path, monkeypatch):
    put(tmp_path / "xclip", f"#!/bin/sh\ncat '{tmp_path}/clipboard'\n", 0o755)
    (tmp_path / "clipboard").write_text("only text")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", "none")
    model = ScriptedModel()
    async with sit(model) as seat:
        assert await seat.paste_image() is None and "holds no image" in seat.ui.text
        (tmp_path / "clipboard").write_bytes(picture())
        marker = await seat.paste_image()
        seat.enter("marker deleted")
        await until(lambda: model.requests and not seat.activity)
        seat.enter(f"what is {marker}?")
        await until(lambda: len(model.requests) == 2)
    prompts = [message for message in model.requests[-1].messages if message.role == "user"]
    assert [any(isinstance(p, Image) for p in m.content) for m in prompts] == [False, True]


async def test_a_line_right_behind_a_key_is_not_refused(sit):
    async with sit(model := ScriptedModel()) as seat:
        seat.press("/context")
        seat.enter("hello")
        await until(lambda: model.requests)


async def test_the_connection_opens_while_a_message_is_typed(letscode_home, letscode_project):
    ports = {"HEAD": set(), "POST": set()}

    def note(handler):
        ports[handler.command].add(handler.client_address[1])
        handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        handler.send_response(400)
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    answers = {"protocol_version": "HTTP/1.1", "do_HEAD": note, "do_POST": note}
    handler = type("Handler", (BaseHTTPRequestHandler,), answers)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        agent = create_agent(installed=False, base_url=url, model="m")
        agent.ui = RecordingUI()
        seat = Seat(agent)
        serving = asyncio.create_task(seat.run())
        await seat.rest()
        seat.typing("h")
        await until(lambda: ports["HEAD"])
        await agent.connect()  # which ends only once the pool has a connection to spare
        seat.enter("hello")
        await until(lambda: ports["POST"])
        seat.leave()
        await serving
        server.shutdown()
    assert ports["POST"] <= ports["HEAD"]


def two_agents(parent, helper):
    """A model that keeps one script for the agent and one for its helper."""

    def reply(request):
        script = parent if any(tool.name == "task" for tool in request.tools) else helper
        return script.pop(0)

    return ScriptedModel(*[reply] * 20)


async def test_a_helper_carries_on_after_a_remark_and_the_job_stays_whole(sit):
    held = call("bash", command="touch begun; until [ -e go ]; do sleep 0.02; done; rm begun go")
    model = two_agents(
        [
            call("task", prompt="add it", write=True),
            call("write", path="AUTHORS", content="Kim"),
            "Waiting.",
            "Both are done.",
        ],
        [held, call("write", path="tax.py", content="RATE = 7"), "I wrote the table."],
    )
    async with sit(model) as seat:
        ends = []
        seat.agent.subscribe(lambda e: ends.append(e.error) if isinstance(e, AgentEnd) else None)
        seat.enter("delegate")
        await until(Path("begun").exists)
        seat.enter("also add me to AUTHORS")
        await seat.see("Waiting for a helper")
        assert Path("AUTHORS").exists() and not seat.agent.env.jobs()
        Path("go").touch()
        await seat.rest()
        assert "I wrote the table." in model.sent() and ends == [None]
        await seat.agent.submit("/undo --yes")
        assert not Path("AUTHORS").exists() and not Path("tax.py").exists()


async def test_stopping_the_run_stops_a_helper_that_carried_on(sit):
    held = call("bash", command="touch begun; sleep 99")
    model = two_agents(
        [call("task", prompt="add it", write=True), "Waiting.", "ok"],
        [call("write", path="tax.py", content="RATE = 7"), held],
    )
    async with sit(model) as seat:
        seat.enter("delegate")
        await until(Path("begun").exists)
        seat.enter("by the way")
        await seat.see("Waiting for a helper")
        seat.stop()
        await seat.rest()
        await seat.agent.prompt("what happened?")
        assert "it was stopped" in model.sent() and "write tax.py" in model.sent()


async def test_the_end_of_its_job_wakes_the_model(sit):
    model = ScriptedModel(call("bash", command=f"({HELD.arguments['command']}) &"), "Later.")
    async with sit(model) as seat:
        seat.enter("run the tests")
        await until(lambda: len(model.requests) == 2)
        await seat.rest()
        Path("go").touch()
        await until(lambda: len(model.requests) == 3)
        assert "exit code 57" in model.sent() and "last output:\n```\nstarted" in model.sent()


async def test_a_helpers_outage_shows_a_countdown_that_a_stop_ends(sit):
    busy = ProviderError("Overloaded", status=529, retryable=True, retry_after=50)
    async with sit(ScriptedModel(call("task", prompt="look"), busy)) as seat:
        seat.enter("delegate")
        await until(lambda: seat.countdown)
        assert seat.countdown.startswith("Retrying in ") and "Overloaded" in seat.output
        seat.escape()
        await seat.rest()
        assert seat.countdown is None
