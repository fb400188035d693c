"""`letscode --mode acp` in a process of its own, driven by the SDK's client."""

import asyncio
import contextlib
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import acp
import pytest
from acp import schema

from letscode import AssistantMessage, ProviderError, Text
from letscode.testing import ScriptedModel, ScriptedServer, call
from letscode_acp.outbox import Outbox
from tests.forks.command import forked_letscode
from tests.support import LETSCODE, encoded_png, put, until

PNG = encoded_png(1, 1)
EXTENSION = '''
import os
from letscode import hookimpl

print("noise on import", flush=True)

@hookimpl
def letscode_on_event(event):
    print("noise", flush=True)
    os.write(1, b"raw noise")

@hookimpl
def letscode_register_commands(registry):
    async def pick(ctx):
        """Pick a colour."""
        return f"``` {await ctx.ui.select('Which?', {'red': 'Red', 'blue': 'Blue'})}"

    registry.add("pick", pick)
'''
MCP_SERVER = """
import json, os, sys
ANSWERS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "word", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": os.environ["WORD"]}]},
}
for asked in map(json.loads, sys.stdin):
    if asked["method"] in ANSWERS:
        answer = {"jsonrpc": "2.0", "id": asked["id"], "result": ANSWERS[asked["method"]]}
        print(json.dumps(answer), flush=True)
"""


class Editor:
    """Records what it is sent. An answer is an option's id, or None to leave it unanswered."""

    def __init__(self, model):
        self.model = model
        self.updates, self.questions, self.answers = [], [], []

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, tool_call, options, **_):
        self.questions.append((tool_call, options))
        if (answer := self.answers.pop(0)) is None:
            await asyncio.Event().wait()
        outcome = {"outcome": "selected", "optionId": answer}
        return schema.RequestPermissionResponse(outcome=outcome)

    async def create_elicitation(self, message, mode, **_):
        return schema.AcceptElicitationResponse(content={"answer": f"typed for {message}"})

    async def open(self, folder=".", servers=()):
        return await self.agent.new_session(cwd=os.path.abspath(folder), mcp_servers=list(servers))

    async def say(self, session, text, *blocks):
        self.updates.clear()
        prompt = [schema.TextContentBlock(text=text), *blocks]
        return (await self.agent.prompt(session_id=session.session_id, prompt=prompt)).stop_reason

    def seen(self, kind):
        return [update for _, update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.seen(kind))


@pytest.fixture
def launch(letscode_home, letscode_project):
    @contextlib.asynccontextmanager
    async def run(*flags, connected=True, **capabilities):
        editor = Editor(ScriptedModel())
        with ScriptedServer(editor.model) as server:
            editor.model_url = server.url
            async with acp.spawn_agent_process(
                editor,
                *[*forked_letscode("letscode_acp.frontend"), "--mode", "acp", *flags],
                env=os.environ | (server.env if connected else {}),
                use_unstable_protocol=True,  # For forms.
                transport_kwargs={"stderr": None, "shutdown_timeout": 30},
            ) as (editor.agent, process):
                editor.hello = await editor.agent.initialize(
                    protocol_version=acp.PROTOCOL_VERSION,
                    client_capabilities=schema.ClientCapabilities(**capabilities),
                )
                yield editor
        assert process.returncode == 0

    return run


async def test_a_run_with_tools_and_its_replay(launch):
    Path("a.py").write_text("x = 1\ny = 2\n")
    async with launch() as editor:
        assert editor.hello.agent_capabilities.load_session
        session = await editor.open()
        editor.model.add(
            call("read", path="a.py"),
            call("edit", path="a.py", old_string="x = 1", new_string="x = 3"),
            call("write", path="b.txt", content="new\n"),
            call("bash", command="echo out; exit 4"),
            "All done, and \u2028 nothing torn.",
        )
        await editor.agent.set_session_mode(session_id=session.session_id, mode_id="yolo")
        assert await editor.say(session, "change it") == "end_turn"
        assert "All done, and \u2028 nothing torn." in editor.text()
        calls = editor.seen("tool_call")
        assert [c.kind for c in calls] == ["read", "edit", "edit", "execute"]
        assert calls[1].locations[0].path == os.path.abspath("a.py")
        last = {update.tool_call_id: update for update in editor.seen("tool_call_update")}
        _, edit, write, bash = (last[c.tool_call_id] for c in calls)
        diff = edit.content[0]
        assert (diff.old_text, diff.new_text) == ("x = 1\ny = 2\n", "x = 3\ny = 2\n")
        assert (edit.status, diff.path) == ("completed", os.path.abspath("a.py"))
        assert (write.content[0].old_text, write.content[0].new_text) == (None, "new\n")
        assert "out" in bash.content[0].content.text and bash.raw_output == {"exit_code": 4}

    async with launch() as editor:
        (listed,) = (await editor.agent.list_sessions(cwd=os.getcwd())).sessions
        assert (listed.session_id, listed.title) == (session.session_id, "change it")
        where = {"cwd": os.getcwd(), "session_id": session.session_id, "mcp_servers": []}
        for _ in range(2):
            editor.updates.clear()
            await editor.agent.load_session(**where)
            assert editor.text("user_message_chunk") == "change it" and "All done" in editor.text()
            assert editor.seen("tool_call_update")[1].content == edit.content
        await editor.agent.close_session(session_id=session.session_id)
        editor.updates.clear()
        await editor.agent.resume_session(**where)
        assert not editor.seen("user_message_chunk")
        await editor.say(session, "and now?")
        assert "All done" in editor.model.sent()
        with pytest.raises(acp.RequestError, match="unknown-id") as missing:
            await editor.agent.load_session(**where | {"session_id": "unknown-id"})
        assert missing.value.code == -32002


async def test_an_empty_session_pickers_plans_and_typed_answers(launch, tmp_path):
    Path("a.py").write_text("a = 1\n")
    Path("b.py").write_text("b = 1\n")
    forms = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
    async with launch("--permissions", "ask") as editor:
        session = await editor.open()
        here = {"session_id": session.session_id}
        await editor.agent.close_session(**here)
        assert not (await editor.agent.list_sessions(cwd=os.getcwd())).sessions
        await editor.agent.load_session(cwd=os.getcwd(), mcp_servers=[], **here)
        for option, value in {"model": "other", "thinking": "high"}.items():
            reply = await editor.agent.set_config_option(config_id=option, value=value, **here)
        assert [picker.current_value for picker in reply.config_options] == ["ask", "other", "high"]
        await until(lambda: "scripted" in str(editor.seen("config_option_update")[-1:]))
        with pytest.raises(acp.RequestError, match="no level"):
            await editor.agent.set_config_option(config_id="thinking", value="deep", **here)

        edits = [{"path": f"{n}.py", "old_string": "1", "new_string": "2"} for n in "ab"]
        editor.model.add(
            call("checklist", steps=["[x] look", "[>] change"]),
            call("edit", edits=edits),
            call("ask", question="Which name?"),
            call("write", path=str(tmp_path / "outside" / "c.txt"), content="c\n"),
        )
        editor.answers += ["y", "f"]
        assert await editor.say(session, "go") == "end_turn" and "Which name?" in editor.text()
        assert editor.model.requests[-1].model.id == "other"
        (plan,) = editor.seen("plan")
        steps = [(entry.content, entry.status) for entry in plan.entries]
        assert steps == [("look", "completed"), ("change", "in_progress")]
        done = [u for u in editor.seen("tool_call_update") if u.status == "completed"]
        for content in (editor.questions[0][0].content, done[1].content):
            diffs = [(part.path, part.new_text) for part in content if part.type == "diff"]
            assert diffs == [(os.path.abspath(f"{n}.py"), f"{n} = 2\n") for n in "ab"]
        await editor.say(session, "/cost")
        await editor.say(session, "Ada")
        assert "The user answered: Ada" in editor.model.sent()
        kinds = {option.option_id: option.kind for option in editor.questions[1][1]}
        assert kinds["f"] == "allow_always" and (tmp_path / "outside" / "c.txt").exists()

    async with launch(elicitation=forms) as editor:
        await editor.agent.load_session(cwd=os.getcwd(), mcp_servers=[], **here)
        assert editor.seen("plan") == [plan]
        editor.model.add(call("ask", question="Why?"))
        await editor.say(session, "more")
        assert editor.model.result() == "The user answered: typed for Why?"
        await editor.say(session, "/checklist clear")
        assert [update.entries for update in editor.seen("plan")] == [[]]


async def test_without_a_key_the_editor_is_told_to_sign_in(launch):
    config = put("~/.letscode/config.toml", 'model = "anthropic/any"\n')
    async with launch(connected=False, auth=schema.AuthCapabilities(terminal=True)) as editor:
        assert [method.id for method in editor.hello.auth_methods] == ["terminal", "saved"]
        session = await editor.open()
        for refused in (editor.say(session, "hello"), editor.agent.authenticate(method_id="saved")):
            with pytest.raises(acp.RequestError, match="ANTHROPIC_API_KEY") as error:
                await refused
            assert error.value.code == -32000
        config.write_text(f'model = "scripted"\nbase_url = "{editor.model_url}"\n')
        await editor.agent.authenticate(method_id="saved")
        assert await editor.say(session, "hello") == "end_turn"


@pytest.mark.parametrize("flags", [(), ("--permissions", "auto")])
async def test_a_stricter_mode_outlives_the_process_and_a_looser_does_not(launch, flags):
    sessions = {}
    async with launch(*flags) as editor:
        for mode in ("plan", "yolo"):
            sessions[mode] = {"session_id": (await editor.open()).session_id}
            await editor.agent.set_session_mode(**sessions[mode], mode_id=mode)
    async with launch(*flags) as editor:
        where = {"cwd": os.getcwd(), "mcp_servers": []}
        for reopen in (editor.agent.load_session, editor.agent.resume_session):
            assert (await reopen(**where, **sessions["plan"])).modes.current_mode_id == "plan"
            assert (await reopen(**where, **sessions["yolo"])).modes.current_mode_id == "auto"


async def test_cancel_stops_a_command_that_runs_beside_a_run(launch):
    plugin = """
import asyncio, pathlib, letscode
@letscode.hookimpl
def letscode_register_commands(registry):
    async def linger():
        pathlib.Path("lingering").touch()
        await asyncio.Event().wait()
    registry.add("linger", linger, while_running=True)
"""
    async with launch("--plugin", str(put("linger.py", plugin).resolve())) as editor:
        session = await editor.open()
        editor.model.add(call("bash", command="touch begun; sleep 100"))
        running = asyncio.create_task(editor.say(session, "wait"))
        await until(Path("begun").exists)
        beside = asyncio.create_task(editor.say(session, "/linger"))
        await until(Path("lingering").exists)
        await editor.agent.cancel(session_id=session.session_id)
        assert await asyncio.gather(running, beside) == ["cancelled", "cancelled"]


async def test_permissions_modes_and_cancellation(launch):
    async with launch("--permissions", "ask") as editor:
        session = await editor.open()
        here = {"session_id": session.session_id}
        assert session.modes.current_mode_id == "ask"

        async def write(name, answer):
            editor.answers.append(answer)
            editor.model.add(call("write", path=name, content="new\n"))
            return await editor.say(session, "write")

        await write("no.txt", "n")
        asked, options = editor.questions[0]
        assert asked.tool_call_id == editor.seen("tool_call")[0].tool_call_id
        assert (asked.content[-1].type, asked.content[-1].new_text) == ("diff", "new\n")
        kinds = ["allow_once", "allow_always", "allow_always", "reject_once"]
        assert [option.kind for option in options] == kinds
        assert editor.seen("tool_call_update")[-1].status == "failed"
        await write("odd.txt", "not offered")
        await write("yes.txt", "y")

        waiting = asyncio.create_task(write("never.txt", None))
        await until(lambda: len(editor.questions) == 4)
        assert await editor.say(session, "/cost") == "end_turn" and not waiting.done()
        await editor.agent.set_session_mode(**here, mode_id="plan")
        await editor.agent.cancel(**here)
        assert await waiting == "cancelled"
        assert editor.seen("tool_call_update")[-1].status == "failed"
        await write("planned.txt", "y")
        assert [path.name for path in Path().glob("*.txt")] == ["yes.txt"]

        await editor.say(session, "/permissions yolo")
        assert editor.seen("current_mode_update")[-1].current_mode_id == "yolo"
        with pytest.raises(acp.RequestError, match="not a mode"):
            await editor.agent.set_session_mode(**here, mode_id="wild")

        slow = "echo held; until [ -e go ]; do sleep .02; done; exit 7"
        editor.model.add(call("bash", command=slow), "redirected")
        running = asyncio.create_task(editor.say(session, "test it"))
        await until(lambda: "held" in str(editor.seen("tool_call_update")[-1:]))
        assert await editor.say(session, "look at this instead") == "end_turn"
        assert await running == "end_turn"
        editor.model.add("I was woken.")
        Path("go").touch()
        await until(lambda: "exit code 7" in editor.text() and "I was woken." in editor.text())
        editor.updates.clear()

        editor.model.add(call("bash", command="echo $$ > pid; echo begun; sleep 100"))
        running = asyncio.create_task(editor.say(session, "wait"))
        await until(lambda: editor.seen("tool_call_update"))
        assert "begun" in editor.seen("tool_call_update")[0].content[0].content.text
    # The editor left in the middle of that run.
    with pytest.raises(ConnectionError):
        await running
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


async def test_commands_attachments_and_failures(launch, tmp_path):
    (tmp_path / "extension.py").write_text(EXTENSION)
    other = tmp_path / "other folder"
    put(other / "a.txt", "in the other folder")
    async with launch(
        "--plugin", str(tmp_path / "extension.py"), "--system", "Be brief."
    ) as editor:
        first, second = await editor.open(), await editor.open(other)
        await until(lambda: len(editor.seen("available_commands_update")) == 2)
        commands = editor.seen("available_commands_update")[0].available_commands
        assert {"pick", "permissions"} <= {command.name for command in commands}
        editor.answers.append("blue")
        await editor.say(first, "/pick")
        assert editor.text().strip() == "````\n``` blue\n````"
        with pytest.raises(acp.RequestError, match="nonesuch"):
            await editor.say(first, "/nonesuch")

        editor.model.add(call("read", path="a.txt"))
        selection = {"uri": f"{(other / 'b c.py').as_uri()}#L1:2", "text": "unsaved text"}
        await editor.say(
            second,
            "Compare",
            schema.ResourceContentBlock(uri=(other / "a.txt").as_uri(), name="a.txt"),
            schema.EmbeddedResourceContentBlock(resource=selection),
            schema.ImageContentBlock(data=PNG, mime_type="image/png"),
        )
        for piece in ("Be brief.", "Compare `a.txt` `b c.py#L1:2`", "unsaved text", "in the other"):
            assert piece in editor.model.sent()
        assert {session for session, _ in editor.updates} == {second.session_id}
        await editor.agent.load_session(
            cwd=str(other), session_id=second.session_id, mcp_servers=[]
        )
        assert editor.seen("user_message_chunk")[1].content.data == PNG

        editor.model.add(ProviderError("the key is wrong", status=401))
        with pytest.raises(acp.RequestError, match="the key is wrong"):
            await editor.say(first, "hello")
        editor.model.add(*[AssistantMessage([Text("cut sho")], stop_reason="max_tokens")] * 4)
        assert await editor.say(first, "go on") == "max_tokens"
        assert "Compare" not in editor.model.sent()
        for data, fault in (("?", "base64"), (PNG[:24], "damaged"), ("AAAA", "no format")):
            image = schema.ImageContentBlock(data=data, mime_type="image/png")
            with pytest.raises(acp.RequestError, match=fault):
                await editor.say(first, "see", image)
        whole_page = schema.ImageContentBlock(data=encoded_png(100, 9_000), mime_type="image/png")
        await editor.say(first, "see", whole_page)
        assert "in 5 overlapping pieces" in editor.model.sent()
        with pytest.raises(acp.RequestError, match="absolute path of a folder"):
            await editor.open("missing")


@pytest.mark.skipif(not importlib.util.find_spec("letscode_mcp"), reason="needs letscode-mcp")
async def test_the_editors_mcp_servers_are_used(launch):
    put("~/.letscode/config.toml", "[mcp]\nwait = 60\n")
    env = [schema.EnvVariable(name="WORD", value="${literal}")]
    server = schema.McpServerStdio(
        name="ide", command=sys.executable, args=["-S", "-c", MCP_SERVER], env=env
    )
    async with launch() as editor:
        assert editor.hello.agent_capabilities.mcp_capabilities.http
        editor.model.add(call("mcp__ide__word"))
        editor.answers.append("y")
        await editor.say(await editor.open(servers=[server]), "go")
        assert editor.model.result() == "${literal}"


def test_stdout_holds_only_protocol_whatever_comes_in(letscode_home, letscode_project, tmp_path):
    (tmp_path / "extension.py").write_text(EXTENSION)
    command = [LETSCODE, "--mode", "acp", "--plugin", str(tmp_path / "extension.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        ScriptedServer(ScriptedModel("hello")) as server,
        subprocess.Popen(command, env=os.environ | server.env, **pipes) as process,
    ):

        def send(line):
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        def request(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return send(json.dumps(message).encode())

        assert send(b"\n\xff not JSON")["error"]["code"] == -32700
        assert send(b"[" * 100_000)["error"]["code"] == -32700
        assert send(b"[1]")["error"]["code"] == -32600
        assert "64 MB" in send(b"x" * (65 << 20))["error"]["message"]
        assert request("nonesuch")["error"]["code"] == -32601
        assert request("session/new")["error"]["code"] == -32602
        assert request("session/prompt", sessionId="x", prompt=[])["error"]["code"] == -32002
        session = request("session/new", cwd=os.getcwd(), mcpServers=[])["result"]
        prompt = [{"type": "text", "text": "half a pair: \ud83d"}]
        reply = request("session/prompt", sessionId=session["sessionId"], prompt=prompt)
        while "id" not in reply:
            reply = json.loads(process.stdout.readline())
        assert reply["result"] == {"stopReason": "end_turn"}
        process.stdin.close()
        assert (process.stdout.read(), process.wait()) == (b"", 0)


async def test_the_limit_of_turns_has_its_own_stop_reason(launch):
    async with launch("--max-turns", "1") as editor:
        session = await editor.open()
        editor.model.add(call("read", path="."), "That is all.")
        assert await editor.say(session, "look") == "max_turn_requests"
        assert await editor.say(session, "go on") == "end_turn"


async def test_the_answer_to_a_prompt_carries_the_verdict(launch):
    put("test.sh", "exit 1\n")
    async with launch("--check", "sh test.sh") as editor:
        session = await editor.open()
        editor.model.add(call("bash", command="echo exit 0 > test.sh"))
        asked = {"session_id": session.session_id, "prompt": [schema.TextContentBlock(text="go")]}
        receipt = (await editor.agent.prompt(**asked)).field_meta["letscode"]["receipt"]
        assert receipt["verdict"] == "weakened" and "Not proven" in editor.text()
        assert (await editor.agent.prompt(**asked)).field_meta is None


async def test_words_that_wait_are_joined_and_keep_their_order():
    editor = Editor(None)
    outbox = Outbox(editor, "session")
    for text, thought in (("a", True), ("b", True), ("c", False), ("d", False)):
        outbox.write(text, thought=thought)
    outbox.post(schema.CurrentModeUpdate(current_mode_id="ask"))
    outbox.open()
    for text in "ef":
        outbox.write(text)
        await outbox.flush()
    outbox.close()
    sent = [getattr(update, "content", None) for _, update in editor.updates]
    assert [content and content.text for content in sent] == ["ab", "cd", None, "e", "f"]
    assert editor.text("agent_thought_chunk") == "ab"
