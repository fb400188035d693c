import asyncio
import base64
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode import Block, Image, Sandbox, Text, hookimpl
from letscode.builtin.attachments.mentions import mentions
from letscode.testing import RecordingUI, ScriptedModel
from tests.samples import pdf, picture
from tests.support import until

PNG = picture()


@pytest.mark.parametrize(
    ("typed", "attached"),
    [
        ("see @a.py", ["a.py"]),
        ("(@a.py), then @a.py. And @./a.py?", ["a.py"]),
        ("@a.py:12 and @pytest/x.txt's end", ["a.py", "pytest/x.txt"]),
        ('@"my file.txt"', ["my file.txt"]),
        (r"@my\ file.txt, @a.py,@pytest/", ["my file.txt", "a.py", "pytest"]),
        ("看看 @a.py，好吗", ["a.py"]),
        ("请看@a.py并解释和@pytest/x.txt的区别", ["a.py", "pytest/x.txt"]),
        ("この@pytest/を見て、@説明.txtの入力/出力も", ["pytest", "説明.txt"]),
        ("@a.py를 보세요", ["a.py"]),
        ('@"my\u202ffile.txt"', ["my file.txt"]),
        ("use @pytest.fixture or @a.py.bak", []),
        ("me@a.py `@a.py` @ @. @/ @~ @~nobody-here @\0", []),
        ("> ```\n> @a.py\n> ```\n@pytest/x.txt", ["pytest/x.txt"]),
        ("```\n```py\n@a.py\n```\n@pytest/x.txt", ["pytest/x.txt"]),
        ("```\n@a.py\n```\n@pytest/x.txt", ["pytest/x.txt"]),
        ("@" + "x" * 5_000 + " @" + "y" * 500, []),
    ],
)
async def test_what_counts_as_a_mention(make_agent, letscode_project, typed, attached):
    Path("pytest").mkdir()
    for name in ("a.py", "my file.txt", "pytest/x.txt", "説明.txt"):
        Path(name).write_text("content")
    message = (await (await make_agent(ScriptedModel())).prompt(typed)).messages[0]
    assert message.typed == typed and len(message.content) == 1 + len(attached)
    assert message.meta.get("files", []) == [str(letscode_project.resolve() / n) for n in attached]


@settings(max_examples=200)
@given(st.text("@`~\"'\\ \n./,:(ab", max_size=40))
def test_any_text_gives_only_names_that_are_in_it(text):
    for readings in mentions(text):
        assert all(readings)
        assert all(name in text or name in text.replace("\\ ", " ") for name in readings)


async def test_text_and_images_reach_the_model(make_agent, letscode_project):
    Path("wide.txt").write_bytes("héllo\r\n".encode("utf-16"))
    Path("shot.dat").write_bytes(PNG)
    Path("piped.txt").write_text("PIPED")
    model = ScriptedModel()
    await (await make_agent(model)).prompt("@wide.txt @shot.dat", [Text("stdin with @piped.txt")])
    assert '<file path="wide.txt">\nhéllo\n</file>' in model.sent() and "PIPED" not in model.sent()
    assert (
        Image(base64.b64encode(PNG).decode(), "image/png") in model.requests[0].messages[0].content
    )


@pytest.mark.parametrize(
    ("typed", "attached"),
    [
        ("{folder}/it\\'s\\ \\(1\\)\\ 8\u202fAM.PNG ", True),
        ("see '{folder}/it'\\''s (1) 8\u202fAM.PNG'.", True),
        (""""{folder}/it's (1) 8 AM.PNG" is wrong""", True),
        ("看{folder}/it's (1) 8 AM.PNG的颜色", True),
        ("in /tmp or file://{folder}/it%27s%20(1)%208%E2%80%AFAM.PNG?", True),
        ("`{folder}/it's (1) 8 AM.PNG` https://a.test{folder}/it's (1) 8 AM.PNG", False),
        ("save it as {folder}/new.png", False),
    ],
)
async def test_a_dropped_image_is_attached(make_agent, letscode_project, typed, attached):
    Path("it's (1) 8\u202fAM.PNG").write_bytes(PNG)
    agent = await make_agent(ScriptedModel())
    message = (await agent.submit(typed.format(folder=letscode_project))).messages[0]
    assert sum(isinstance(part, Image) for part in message.content) == attached


async def test_a_pdf_is_attached_as_text(make_agent, letscode_project):
    Path("a.pdf").write_bytes(pdf("Report"))
    await (await make_agent(model := ScriptedModel())).prompt("@a.pdf")
    assert '<file path="a.pdf">\n[Page 1 of 1]\nReport\n</file>' in model.sent()


async def test_what_cannot_be_attached_is_named_and_the_prompt_still_goes(
    make_agent, letscode_project
):
    class Guard:
        @hookimpl
        def letscode_before_tool_call(self, call):
            return Block("A rule forbids it.") if call.arguments["path"] == "denied" else None

    Path("denied").write_text("FORBIDDEN")
    Path("binary").write_bytes(bytes(range(256)))
    Path("torn.png").write_bytes(PNG[:50])
    Path("long.txt").write_text("".join(f"line {n}\n" for n in range(9_000)))
    os.mkfifo("pipe")
    model, ui = ScriptedModel(window=8_000), RecordingUI()
    agent = await make_agent(model, ui=ui, plugins=[Guard()])
    await agent.prompt("@denied @binary @torn.png @pipe @src/typo.py @long.txt")
    for words in ("forbids", "neither text", "damaged", "regular file", "src/typo.py", "too long"):
        assert words in ui.text
    assert "line 0\n" in model.sent() and "Use the read tool" in model.sent()
    assert "FORBIDDEN" not in model.sent() and "line 8999" not in model.sent()


async def test_one_bang_shares_and_two_do_not(make_agent):
    model, ui = ScriptedModel(), RecordingUI()
    agent = await make_agent(model, ui=ui)
    await agent.submit("!echo shared-$((1+1)); exit 3")
    await agent.submit("!!printf private-$((1+2))")
    assert ui.shown == ["shared-2", "private-3"] and not model.requests
    await agent.prompt("why?")
    assert "(exit code 3)" in model.sent() and "shared-2" in model.sent()
    assert "private" not in model.sent() + agent.session.path.read_text()
    assert "Write a command" in (await agent.submit("!")).error


async def test_a_command_is_not_sandboxed_and_its_flood_is_cut(make_agent):
    model, ui = ScriptedModel(window=4_096), RecordingUI()
    agent = await make_agent(model, ui=ui)
    agent.env.sandbox = Sandbox(writable=())
    await agent.submit("!touch made; seq 200000")
    assert Path("made").exists() and ui.shown[-1].endswith("200000") and len(ui.text) < 110_000
    assert (await agent.prompt("and?")).error is None and "200000" in model.sent()


async def test_a_stopped_command_shares_what_it_printed(make_agent):
    ui = RecordingUI()
    agent = await make_agent(ScriptedModel(), ui=ui)
    running = asyncio.create_task(agent.submit("!echo so far; sleep 60"))
    await until(lambda: ui.shown)
    agent.abort()
    assert (await running).aborted
    assert agent.session.messages[-1].payload["output"] == "so far\n"
