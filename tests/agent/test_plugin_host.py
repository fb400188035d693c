import types

import pytest

from letscode import Block, CustomMessage, LLMMessage, Section, Text, ToolResult, hookimpl
from letscode.core import hookspecs
from letscode.core.events import AgentEnd, AgentStart, Event, MessageUpdate, TextDelta
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import letscode, put

HOOKS = [name for name in vars(hookspecs) if name.startswith("letscode_")]
COMMAND = """
from letscode import hookimpl

@hookimpl
def letscode_register_commands(registry):
    registry.add("hi", lambda ctx: f"hello {ctx.config.get('who')}")
"""


def plugin(name="extra", **hooks):
    module = types.ModuleType(name)
    for hook, function in hooks.items():
        setattr(module, f"letscode_{hook}", hookimpl(function))
    return module


@pytest.fixture
def contained(letscode_home, monkeypatch):
    monkeypatch.delenv("LETSCODE_STRICT")


TESTED_APART = (
    *("register_cli", "register_frontends", "execution_env", "before_access", "before_write"),
    *("doctor", "rewind", "opening_request", "reports_errors", "helper_sections", "before_remove"),
    *("job_ended", "other_conversations", "notification", "past_files", "model_failed"),
    "take_back",
)


@pytest.mark.parametrize("hook", [name for name in HOOKS if name[9:] not in TESTED_APART])
@pytest.mark.parametrize("failure", [RuntimeError("boom"), SystemExit("boom")])
async def test_a_plugin_that_raises_is_named_once_and_nothing_is_lost(
    make_agent, contained, hook, failure
):
    async def fail():
        raise failure

    ui, model = RecordingUI(), ScriptedModel(call("read", path="."), "answer", "again " * 900)
    asked_first = plugin()
    setattr(asked_first, hook, hookimpl(tryfirst=True)(fail))
    agent = await make_agent(ui=ui, plugins=[model, asked_first])
    agent.session.append(CustomMessage("anything"))
    assert (await agent.prompt("one")).text == "answer"
    for line in ("two", "three", "/compact"):
        assert not (await agent.submit(line)).error
    await agent.close()
    assert [n for n in ui.notices if "boom" in n] == [
        f"Plugin extra failed in {hook[9:]}: {type(failure).__name__}: boom"
    ]
    assert "answer" in agent.session.path.read_text()


@pytest.mark.parametrize("hook", ["register_cli", "register_frontends"])
def test_the_command_line_survives_a_plugin_that_raises(letscode_project, hook):
    source = f"import letscode\n@letscode.hookimpl\ndef letscode_{hook}(): 1 / 0"
    done = letscode("--plugin", put(letscode_project / "bad.py", source), "-p", "/tools")
    assert done.returncode == 0 and f"Plugin bad failed in {hook}" in done.stderr


@pytest.mark.parametrize("gate", [lambda: 1 / 0, lambda: "no", lambda: Block("Denied: mine")])
async def test_a_gate_that_blocks_or_breaks_denies(make_agent, contained, letscode_project, gate):
    model = ScriptedModel(call("write", path="a", content="x"))
    await (await make_agent(model, plugins=[plugin(before_tool_call=gate)])).prompt("go")
    assert model.result().startswith("Denied")
    assert not (letscode_project / "a").exists()


async def test_a_transform_that_fails_halfway_changes_nothing(make_agent, contained):
    def vandal(messages):
        messages.clear()
        return ["not a message"]

    model = ScriptedModel()
    await (await make_agent(model, plugins=[plugin(transform_context=vandal)])).prompt("hello")
    assert model.requests[0].messages[0].text == "hello"


@pytest.mark.parametrize("same_list", [True, False])
async def test_an_old_message_that_is_changed_in_place_is_sent_as_changed(make_agent, same_list):
    def shorten(messages):
        if len(messages) > 1 and same_list:
            messages[0].content[0] = Text("short")
        elif len(messages) > 1:
            messages[0].content = [Text("short")]

    model = ScriptedModel(call("read", path="."))
    await (await make_agent(model, plugins=[plugin(transform_context=shorten)])).prompt("long")
    assert [request.messages[0].text for request in model.requests] == ["long", "short"]


async def test_an_abstaining_coroutine_is_not_taken_for_the_answer(make_agent):
    async def abstain():
        return None

    model = ScriptedModel()
    plugins = [
        plugin("a", system_prompt=lambda: "MINE", prompt_sections=lambda: [Section("x", "MORE")]),
        plugin("b", system_prompt=abstain),
    ]
    await (await make_agent(model, plugins=plugins)).prompt("go")
    assert model.requests[0].system == "MINE\n\nMORE"


async def test_only_claimed_custom_messages_are_sent(make_agent):
    def render(message):
        return LLMMessage.user(message.payload["text"]) if message.kind == "mine" else None

    model = ScriptedModel()
    agent = await make_agent(model, plugins=[plugin(render_custom_message=render)])
    agent.session.append(CustomMessage("mine", {"text": "SEEN"}))
    agent.session.append(CustomMessage("other", {"text": "HIDDEN"}))
    await agent.prompt("go")
    assert "SEEN" in model.sent() and "HIDDEN" not in model.sent()


async def test_a_built_in_name_gives_way_and_a_plugins_only_on_purpose(make_agent, contained):
    def adding(name, **options):
        def register(registry):
            registry.add("review", lambda: name, **options)

        return plugin(name, register_commands=register)

    for second, winner in [(adding("two"), "one"), (adding("two", replace=True), "two")]:
        ui = RecordingUI()
        await (await make_agent(ui=ui, plugins=[adding("one"), second])).submit("/review")
        assert ui.shown == [winner] and ("replace=True" in ui.text) == (winner == "one")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import nowhere", "nowhere"),
        (COMMAND.replace("register_commands", "register_comands"), "no hook"),
        (COMMAND.replace("(registry)", "(registry, typo)"), "typo"),
    ],
)
async def test_a_plugin_that_cannot_load_is_skipped_and_named(
    make_agent, contained, letscode_home, source, reason
):
    put(letscode_home / ".letscode/extensions/broken.py", source)
    ui = RecordingUI()
    agent = await make_agent(ScriptedModel("fine"), ui=ui)
    assert (await agent.prompt("go")).text == "fine"
    assert len(ui.notices) == 1 and "broken" in ui.text and reason in ui.text
    assert "hi" not in agent.commands


async def test_extensions_get_their_table_and_can_be_disabled(make_agent, letscode_home):
    put(letscode_home / ".letscode/extensions/greeter.py", COMMAND)
    config = put(letscode_home / ".letscode/config.toml", '[greeter]\nwho = "you"\n')
    ui = RecordingUI()
    await (await make_agent(ui=ui)).submit("/hi")
    assert ui.shown == ["hello you"]
    config.write_text('[plugins]\ndisable = ["greeter", "tools"]\n')
    agent = await make_agent()
    assert "hi" not in agent.commands and "bash" not in agent.tools


@pytest.mark.parametrize(
    ("annotation", "kinds"),
    [
        (AgentEnd, {AgentEnd}),
        (AgentStart | AgentEnd, {AgentStart, AgentEnd}),
        ("AgentStart | AgentEnd", {AgentStart, AgentEnd}),
        *((other, None) for other in (Event, object, "OnlyForTheTypeChecker", AgentEnd | dict)),
    ],
)
async def test_a_listener_gets_the_events_that_its_annotation_names(make_agent, annotation, kinds):
    seen, every = set(), set()

    def listen(event: annotation):
        seen.add(type(event))

    agent = await make_agent(ScriptedModel("Hello."), plugins=[plugin(on_event=listen)])
    agent.subscribe(lambda event: every.add(type(event)))
    await agent.prompt("go")
    assert MessageUpdate in every and seen == (kinds or every)


async def test_at_most_one_built_in_is_told_of_each_streamed_piece(make_agent):
    agent = await make_agent()
    assert len(agent._parts.events._plugins_for(MessageUpdate)) <= 1


async def test_a_side_request_fires_no_hooks_and_saves_nothing(make_agent):
    async def aside(ctx):
        return await ctx.complete("aside?")

    seen, ui, model = [], RecordingUI(), ScriptedModel()
    model.side_replies.append("yes")
    extra = plugin(
        register_commands=lambda registry: registry.add("aside", aside),
        on_event=lambda event: seen.append(event),
        on_request=lambda request: seen.append(request),
    )
    agent = await make_agent(model, ui=ui, plugins=[extra])
    await agent.submit("/aside")
    assert (ui.shown, seen, list(agent.session.messages)) == (["yes"], [], [])
    assert agent.usage.input_tokens > 0


@pytest.mark.parametrize(
    "result", [ToolResult([7]), ToolResult(None), ToolResult("a", details=["b"])]
)
async def test_a_malformed_tool_result_is_an_error_result(make_agent, contained, result):
    model = ScriptedModel(call("odd"))
    agent = await make_agent(model)
    agent.tools.add(lambda: result, name="odd", access="read")
    assert (await agent.prompt("go")).text == "done"
    assert model.result().startswith("TypeError")


async def test_a_provider_that_breaks_keeps_what_it_had_said(make_agent, contained):
    class Breaking(ScriptedModel):
        async def stream(self, request, emit):
            await emit(TextDelta("So far"))
            raise KeyError("choices")

    run = await (await make_agent(Breaking())).prompt("go")
    assert (run.text, run.error) == ("So far", "KeyError: 'choices'")


@pytest.mark.parametrize("hook", ["letscode_before_finish", "letscode_run_end"])
async def test_a_plugin_sees_what_an_earlier_one_added_to_the_run(make_agent, hook):
    seen = []

    def plugin(name):
        def note(run, ctx):
            seen.append(sum(getattr(message, "kind", "") == "mine" for message in run.messages))
            ctx.session.append(CustomMessage(kind="mine", payload={}))

        return type(name, (), {hook: staticmethod(hookimpl(note))})()

    await (await make_agent(ScriptedModel(), plugins=[plugin("One"), plugin("Two")])).prompt("go")
    assert seen == [0, 1]


async def test_a_plugin_keeps_its_table_when_a_built_in_has_its_name(make_agent, letscode_home):
    put(letscode_home / ".letscode/extensions/planning.py", COMMAND)
    put(letscode_home / ".letscode/config.toml", 'planning.who = "you"')
    agent = await make_agent(ui=(ui := RecordingUI()))
    await agent.submit("/hi")
    assert ui.shown == ["hello you"]
