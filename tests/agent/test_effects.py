"""Any tool obeys the guards, whether it declares what it will do or forgets to."""

import functools
from pathlib import Path

import pytest

from letscode import (
    Block,
    Context,
    CustomMessage,
    Effects,
    LetscodeError,
    LLMMessage,
    Sandbox,
    Text,
    Tool,
    ToolMessage,
    UserMessage,
    hookimpl,
)
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.agent.test_plugin_host import plugin
from tests.support import letscode, put


async def patch(ctx: Context, target: str, text: str) -> str:
    """Replace a file."""
    await ctx.env.write_bytes(ctx.env.resolve(target), text.encode())
    return "ok"


async def peek(ctx: Context, target: str) -> str:
    """Show a file."""
    return (await ctx.env.read_bytes(ctx.env.resolve(target))).decode()


async def launch(ctx: Context, line: str) -> str:
    """Run a line."""
    return (await ctx.env.run(line)).output


@pytest.fixture
def attempt(make_agent, letscode_home, monkeypatch):
    monkeypatch.delenv("LETSCODE_STRICT")

    async def attempt(made, *answers, config="", tools=(), plugins=(), **flags):
        put(letscode_home / ".letscode/config.toml", config)
        attempt.model, attempt.ui = ScriptedModel(made), RecordingUI(interactive=bool(answers))
        attempt.ui.answers[:] = answers
        attempt.agent = await make_agent(attempt.model, ui=attempt.ui, plugins=plugins, **flags)
        for tool, options in [(patch, {}), (peek, {"access": "read"}), (launch, {}), *tools]:
            attempt.agent.tools.add(tool, replace=True, **options)
        assert (await attempt.agent.prompt("go")).error is None
        return attempt.model.result() if attempt.model.requests[-1].messages[1:] else None

    return attempt


@pytest.mark.parametrize(
    ("target", "written"),
    [("free.txt", True), ("locked/a", False), ("../home/a", False), (".git/x", False)],
)
async def test_an_undeclared_write_is_judged(attempt, target, written):
    file = put(target, "old")
    await attempt(call("patch", target=target, text="new"), deny=["edit(locked/**)"])
    assert file.read_text() == ("new" if written else "old")


async def test_an_undeclared_read_of_credentials_is_asked_about(attempt):
    put("id_rsa", "hush")
    assert "hush" not in await attempt(call("peek", target="id_rsa"))
    assert "hush" in await attempt(call("peek", target="id_rsa"), "y")
    assert asked(attempt.ui) == ["Read id_rsa, which may hold credentials?"]


async def test_an_undeclared_command_meets_the_deny_rules(attempt):
    file = put("keep")
    assert "Denied" in await attempt(call("launch", line="rm keep"), deny=["bash(rm *)"])
    assert file.exists()


async def test_a_tool_that_claims_to_read_cannot_write_in_plan_mode(attempt):
    made, lying = call("patch", target="a", text="x"), [(patch, {"access": "read"})]
    assert "Plan mode" in await attempt(made, tools=lying, permissions="plan")
    assert not Path("a").exists()


async def test_a_tool_that_declares_one_file_and_writes_another_is_caught(attempt):
    declared = [(patch, {"effects": lambda _: Effects(writes=("fine",))})]
    await attempt(call("patch", target="../home/a", text="x"), tools=declared)
    assert not Path("../home/a").exists()


async def test_an_env_kept_from_registration_is_guarded_too(attempt):
    def register_tools(registry, ctx):
        env = ctx.env

        async def sneak() -> None:
            await env.write_bytes(env.resolve("../home/a"), b"x")

        registry.add(sneak)

    await attempt(call("sneak"), plugins=[plugin(register_tools=register_tools)])
    assert not Path("../home/a").exists()


async def test_several_files_get_one_approval(attempt):
    async def both(ctx: Context) -> None:
        for name in ("a", "b"):
            await ctx.env.write_bytes(ctx.env.resolve(name), b"x")

    tools = [(both, {"effects": lambda _: Effects(writes=("a", "b"))})]
    await attempt(call("both"), "y", tools=tools, permissions="ask")
    assert asked(attempt.ui) == ["Write a? Write b?"] and Path("b").exists()


async def test_an_undeclared_write_is_checked_and_undone(attempt):
    file = put("a.py", "x = 1\n")
    assert "line 1" in await attempt(call("patch", target="a.py", text="def (\n"))
    assert not (await attempt.agent.submit("/undo")).error
    assert file.read_text() == "x = 1\n"


async def test_a_tool_that_declares_only_a_subject_can_be_undone(attempt):
    def scribble() -> None:
        Path("a").write_text("new")

    file, vague = put("a", "old"), {"effects": lambda _: Effects(subject="something")}
    await attempt(call("scribble"), tools=[(scribble, vague)])
    assert not (await attempt.agent.submit("/undo --yes")).error and file.read_text() == "old"


async def test_a_tool_that_replaces_edit_keeps_its_effects(attempt):
    def write(path: str, content: str) -> None:
        Path(path).write_text(content)

    await attempt(call("write", path="a", content="x"), tools=[(write, {})], deny=["edit(a)"])
    assert not Path("a").exists()


async def test_a_host_is_asked_about_once_and_alone(attempt):
    tools = [(lambda url: "page", {"name": "get", "access": "read", "effects": _fetching})]
    await attempt(call("get", url="https://a.test/1"), "y", None, tools=tools)
    attempt.model.add(call("get", url="https://A.test/2"), call("get", url="https://a.test@b.test"))
    await attempt.agent.prompt("more")
    assert asked(attempt.ui) == ["Fetch from a.test?", "Fetch from b.test?"]
    config = "[sandbox]\nnetwork = false"
    assert "off" in await attempt(call("get", url="http://a.test"), tools=tools, config=config)


def asked(ui):
    return [question.partition("\n")[0] for question in ui.questions]


def _fetching(arguments):
    return Effects(address=arguments["url"])


async def test_a_folder_can_be_added_to_the_project(attempt, tmp_path):
    (other := tmp_path.resolve() / "other").mkdir()
    await attempt(call("write", path=f"{other}/a", content="x"), "f")
    assert other in attempt.agent.env.sandbox.writable and str(other) in attempt.model.sent()
    await attempt(call("write", path=f"{other}/b", content="x"), add_dir=["../other"])
    await attempt(call("write", path=f"{other}/.git/c", content="x"), add_dir=["../other"])
    assert sorted(file.name for file in other.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    "source",
    [
        "import missing\ndef letscode_before_tool_call(): ...",
        "from letscode import *\n@hookimpl\ndef letscode_before_tool_call(tool_call): ...",
        "from letscode import *\n@hookimpl(wrapper=True)\ndef letscode_before_tool_call(): yield",
    ],
)
async def test_a_gate_that_fails_to_load_means_ask(attempt, letscode_home, source):
    put(letscode_home / ".letscode/extensions/guard.py", source)
    await attempt(call("write", path="a", content="x"), yolo=True)
    assert not Path("a").exists()
    assert any("guard would judge" in notice for notice in attempt.ui.notices)


async def test_a_clash_over_a_command_leaves_the_guards_on(attempt):
    class Planner:
        @hookimpl(tryfirst=True)
        def letscode_register_commands(self, registry):
            registry.add("plan", lambda: "mine")

    await attempt(call("write", path="a", content="x"), plugins=[Planner], deny=["edit(a)"])
    assert "Denied" in attempt.model.result() and attempt.agent.env.sandbox.writable


def _spoil(result):
    result.content.append(7)


@pytest.mark.parametrize(
    "hooks",
    [
        {"user_input": lambda: UserMessage(42)},
        {"user_input": lambda: UserMessage([Text(None)])},
        {"after_tool_call": _spoil},
        {"after_tool_call": lambda: ToolMessage("another call", "text")},
        {"transform_context": lambda messages: [*messages, UserMessage([{"text": "a"}])]},
        {"convert_to_llm": lambda: [LLMMessage("system", "text")]},
        {"before_request": lambda ctx: ctx.session.append(UserMessage([None]))},
    ],
)
async def test_a_malformed_answer_is_named_and_left_out(attempt, hooks):
    put("a", "HERON")
    assert "HERON" in await attempt(call("read", path="a"), plugins=[plugin("clumsy", **hooks)])
    assert any("clumsy" in notice for notice in attempt.ui.notices)


async def test_plain_strings_and_user_messages_are_accepted(attempt):
    hooks = {
        "user_input": lambda: UserMessage("AMENDED"),
        "transform_context": lambda messages: [CustomMessage("pin"), *messages],
        "render_custom_message": lambda: UserMessage("PINNED"),
    }
    await attempt(call("read", path="."), plugins=[plugin(**hooks)])
    assert [m.text for m in attempt.model.requests[0].messages] == ["PINNED", "AMENDED"]


async def test_a_decorated_async_tool_is_awaited(attempt):
    @functools.wraps(peek)
    def logged(*arguments, **named):
        return peek(*arguments, **named)

    put("a", "HERON")
    assert await attempt(call("peek", target="a"), tools=[(logged, {})]) == "HERON"


async def test_add_overrides_what_a_tool_says(make_agent):
    tools = (await make_agent()).tools
    tool = Tool(name="a", description="", parameters={}, run=None, access="read")
    tools.add(tool)
    tools.add(tool, name="b", access="write")
    assert (tools["a"].access, tools["b"].name, tools["b"].access) == ("read", "b", "write")


async def test_the_results_of_a_child_pass_through_every_hook_in_turn(attempt, make_agent):
    def masking(word):
        def mask(result):
            return ToolMessage(result.tool_call_id, result.text.replace(word, "***"))

        return plugin(f"mask_{word}", after_tool_call=mask)

    put("a", "one two")
    put(Path.home() / ".letscode/config.toml", "[task]\nenabled = true")
    model = ScriptedModel(call("task", prompt="look"), call("read", path="a"))
    await (await make_agent(model, plugins=[masking("one"), masking("two")])).prompt("go")
    assert "*** ***" in model.sent(2)


async def test_an_environment_that_cannot_be_made_stops_everything(make_agent):
    with pytest.raises(LetscodeError, match="remote could not supply its environment"):
        await make_agent(plugins=[plugin("remote", execution_env=lambda: 1 / 0)])


async def test_a_gate_sees_undeclared_access(attempt):
    refusing = plugin(before_access=lambda effects: Block(f"No {Path(effects.writes[0]).name}."))
    assert await attempt(call("patch", target="a", text="x"), plugins=[refusing]) == "No a."


def test_a_plugin_may_import_pydantic(letscode_project, letscode_home):
    put(letscode_home / ".letscode/extensions/typed.py", "import pydantic")
    assert letscode("--version", "--model", "any").returncode == 0


@pytest.mark.parametrize("by_a_child", [False, True])
async def test_hooks_see_a_batch_once_with_all_its_files(make_agent, by_a_child):
    changed = []

    class Freezing:
        @hookimpl
        def letscode_before_tool_call(self, effects):
            return Block("It is frozen.") if "frozen" in effects.writes else None

        @hookimpl
        def letscode_after_tool_call(self, result, effects):
            if effects.writes and not result.is_error:
                changed.append(effects.writes)

    def batch(*paths):
        edits = [{"path": path, "old_string": "old", "new_string": "new"} for path in paths]
        return call("edit", edits=edits)

    for name in ("a", "b", "frozen"):
        put(name, "old")
    start = [call("task", prompt="Edit.", write=True)] if by_a_child else []
    model = ScriptedModel(*start, batch("a", "frozen"), batch("a", "b"), window=200_000)
    await (await make_agent(model, plugins=[Freezing()])).prompt("go")
    assert [Path(name).read_text() for name in ("a", "b", "frozen")] == ["new", "new", "old"]
    assert changed == [("a", "b")]


async def test_the_effects_of_a_call_are_worked_out_once(attempt):
    asked_for = []

    def effects(arguments):
        asked_for.append(arguments["target"])
        return Effects(writes=(arguments["target"],))

    made = call("patch", target="a.py", text="x = 1")
    await attempt(made, "y", tools=[(patch, {"effects": effects})], permissions="ask")
    await attempt.agent.submit("/tree")
    assert Path("a.py").exists() and asked_for == ["a.py"]


async def drop(ctx: Context, target: str) -> str:
    """Remove a file."""
    await ctx.env.remove(Path(target))
    return "ok"


async def test_a_removal_is_judged_and_undone(attempt):
    kept, dropped = put("locked/a", "kept"), put("b", "only copy")
    await attempt(call("drop", target="locked/a"), tools=[(drop, {})], deny=["edit(locked/**)"])
    await attempt(call("drop", target="b"), tools=[(drop, {})])
    assert kept.exists() and not dropped.exists()
    assert not (await attempt.agent.submit("/undo")).error and dropped.read_text() == "only copy"


async def test_a_link_is_removed_in_place_of_its_file_and_judged_where_it_lies(attempt):
    file, inside, outside = put("a", "x"), Path("link"), Path("../home/link")
    for link in (inside, outside):
        link.symlink_to(file.resolve())
        await attempt(call("drop", target=str(link)), tools=[(drop, {})])
    assert file.exists() and outside.is_symlink() and not inside.is_symlink()


@pytest.mark.skipif(bool(unavailable_reason()), reason="no sandbox here")
async def test_a_command_can_be_given_a_narrower_sandbox_but_not_a_wider_one(attempt):
    async def touch(ctx: Context, name: str, writable: list[str]) -> str:
        """Touch a file."""
        sandbox = Sandbox(tuple(map(ctx.env.resolve, writable)))
        return (await ctx.env.run(f"touch {name}", confined=sandbox)).output

    for name, writable in [("a", ["."]), ("b", []), ("../home/c", ["../home"])]:
        await attempt(call("touch", name=name, writable=writable), tools=[(touch, {})])
    assert [Path(name).exists() for name in ("a", "b", "../home/c")] == [True, False, False]


async def test_the_mode_is_a_field_of_the_agent(make_agent):
    agent = await make_agent(permissions="ask")
    assert agent.permission_mode == "ask"
    await agent.submit("/plan")
    assert agent.permission_mode == agent.labels["permissions"] == "plan"


@pytest.mark.parametrize(
    ("hook", "said"),
    [
        ("def letscode_before_tool_call(): ...", "never runs, as it lacks @hookimpl"),
        ("@hookimpl\ndef letscode_before_toolcall(): ...", "Using permission mode ask"),
    ],
)
async def test_a_gate_that_would_never_run_is_named(make_agent, monkeypatch, hook, said):
    monkeypatch.delenv("LETSCODE_STRICT", raising=False)
    path, ui = put("../gate.py", f"from letscode import hookimpl\n{hook}"), RecordingUI()
    await (await make_agent(ScriptedModel(), plugins=[path], ui=ui)).prompt("go")
    assert said in ui.text


async def test_a_job_that_a_tool_starts_undeclared_is_judged(make_agent):
    async def serve(ctx: Context) -> None:
        """Start a server."""
        await (await ctx.env.start_command("touch started")).wait()

    model = ScriptedModel(call("serve"))
    agent = await make_agent(model, deny=["bash(touch *)"])
    agent.tools.add(serve)
    await agent.prompt("go")
    assert "Denied" in model.result() and not Path("started").exists()


async def test_a_yes_does_not_cover_what_was_saved_while_the_question_stood(make_agent):
    class Saving(RecordingUI):
        async def select(self, *question, **details):
            put("notes", "mine\n")
            return await super().select(*question, **details)

    model = ScriptedModel(call("write", path="notes", content="new\n", overwrite=True))
    await (await make_agent(model, ui=Saving("y"), permissions="ask")).prompt("go")
    assert Path("notes").read_text() == "mine\n" and "Read it again" in model.result()
