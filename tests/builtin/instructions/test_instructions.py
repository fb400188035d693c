"""Instruction files: tiers, imports, encodings and the budget."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.builtin.instructions.mentions import find_imports
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import put


@pytest.fixture
def system(make_agent):
    async def after(*replies, window=128_000, trusted=False, **flags):
        model = ScriptedModel(*replies, window=window)
        agent = await make_agent(model, **flags)
        agent.settings.trusted = trusted
        await agent.prompt("go")
        await agent.close()
        return model.requests[-1].system

    return after


def in_order(text, *words):
    places = [text.index(word) for word in words]
    return places == sorted(places)


async def test_tiers_add_up_outermost_first_each_under_its_path(system):
    files = [
        put("~/.letscode/AGENTS.md", "USER"),
        put(".letscode/AGENTS.md", "ROOT"),
        put("api/CLAUDE.md", "API"),
        put("api/v1/AGENTS.md", "V1"),
    ]
    for hidden in ("CLAUDE.md", "api/v1/CLAUDE.md", "api-old/AGENTS.md", "ap/AGENTS.md"):
        put(hidden, "NOT-THIS")
    put("../AGENTS.md", "NOT-THIS")
    put("../outside.txt", "x")
    put("api/v1/app.py", "x")
    text = await system(call("read", path="api/v1/app.py"), call("read", path="../outside.txt"))
    assert in_order(text, *(f"{path.absolute()}\n\n{path.read_text()}" for path in files))
    assert "NOT-THIS" not in text


async def test_a_folder_loads_when_worked_in(system):
    assert "RULE-API" in await system(cwd=put("api/AGENTS.md", "RULE-API").parent)


async def test_a_folder_loads_on_an_edit_and_stays_after_continue(system):
    put("api/AGENTS.md", "RULE-API")
    assert "RULE-API" in await system(call("write", path="api/new.py", content="x"))
    assert "RULE-API" in await system(continue_session=True)
    assert "RULE-API" not in await system()


async def test_a_mention_loads_a_folder_and_a_reset_unloads_it(make_agent):
    put("api/AGENTS.md", "RULE-API")
    put("api/app.py", "x")
    model = ScriptedModel()
    agent = await make_agent(model)
    await agent.prompt("explain @api/app.py")
    await agent.session.reset()
    await agent.prompt("hello")
    assert ["RULE-API" in request.system for request in model.requests] == [True, False]


async def test_an_edit_counts_from_the_next_request(system):
    put("AGENTS.md", "RULE-OLD")

    def edit(request):
        put("AGENTS.md", "RULE-NEW")
        return call("read", path="missing")

    text = await system(edit)
    assert "RULE-NEW" in text and "RULE-OLD" not in text


async def test_flags(system):
    put("AGENTS.md", "RULE")
    assert "RULE" not in await system(no_context_files=True)
    assert in_order(await system(system="BE BRIEF"), "BE BRIEF", "RULE")


async def test_imports_go_five_deep_and_survive_cycles(system):
    put("AGENTS.md", "ROOT @docs/1.md")
    for level in range(1, 7):
        put(f"docs/{level}.md", f"LEVEL-{level} @{level + 1}.md @../AGENTS.md @{level}.md")
    ui = RecordingUI()
    text = await system(ui=ui)
    assert [text.count(f"LEVEL-{level}") for level in range(1, 7)] == [1, 1, 1, 1, 1, 0]
    assert text.count("ROOT") == 1 and text.count("Imported from") == 5
    assert "5 levels" in ui.text


@pytest.mark.parametrize(
    ("text", "imported"),
    [
        ("@a.md", True),
        ("See @a.md.", True),
        ("(see @./a.md), and **@nothing**", True),
        ("**@a.md**", True),
        ("@a.md#usage", True),
        ('@"my notes.md"', True),
        (r"@my\ notes.md", True),
        ("a ` stray\n\n@a.md and ` another", True),
        ("```\ncode\n```\n@a.md", True),
        ("```x``` then\n@a.md", True),
        ("me@a.md", False),
        ("`@a.md`", False),
        ("``a ` @a.md``", False),
        ("`two\nlines @a.md`", False),
        ("```sh\n@a.md\n```", False),
        ("- item\n\n    ~~~\n    @a.md\n    ~~~", False),
        ("````\n```\n@a.md\n````", False),
        ("```\nnever closed @a.md", False),
        ("@a.md.bak @. @/ @~", False),
    ],
)
def test_what_counts_as_an_import(tmp_path, text, imported):
    for name in ("a.md", "my notes.md"):
        (tmp_path / name).touch()
    assert bool(list(find_imports(text, tmp_path / "AGENTS.md"))) == imported


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*'@`~ \n"\\/.(\0', "```", "@imports.py", "- ", "é"])).map("".join))
def test_any_text_yields_only_real_files_at_their_mentions(text):
    importer = Path(find_imports.__code__.co_filename)
    for start, end, path in find_imports(text, importer):
        assert text[start] == "@" and "imports.py" in text[start:end] and path.is_file()


@pytest.mark.parametrize("mention", ["@../secret.md", "@~/secret.md", "@link.md", "@up/secret.md"])
async def test_only_a_trusted_project_reaches_outside(system, letscode_project, mention):
    put("~/secret.md", "PRIVATE")
    (letscode_project / "link.md").symlink_to(put("../secret.md", "PRIVATE"))
    (letscode_project / "up").symlink_to(letscode_project.parent)
    put("AGENTS.md", "@inner.md")
    put("inner.md", mention)
    ui = RecordingUI()
    assert "PRIVATE" not in await system(ui=ui)
    assert "letscode trust" in ui.text
    assert "PRIVATE" in await system(trusted=True)


async def test_the_project_file_itself_may_not_be_a_link_out(system, letscode_project):
    (letscode_project / "AGENTS.md").symlink_to(put("~/secret.md", "PRIVATE"))
    assert "PRIVATE" not in await system()


@pytest.mark.parametrize("mention", ["@.env", "@deploy/id_rsa", "@alias.md"])
async def test_naming_a_file_of_credentials_does_not_send_it(system, mention):
    put("deploy/id_rsa", "PRIVATE")
    Path("alias.md").symlink_to(put(".env", "KEY=PRIVATE"))
    put(".env.example", "KEY=EXAMPLE")
    put("AGENTS.md", f"Never read {mention}, but see @.env.example.")
    text = await system(ui=(ui := RecordingUI()), trusted=True)
    assert "PRIVATE" not in text and "EXAMPLE" in text and "may hold credentials" in ui.text


async def test_the_user_file_imports_from_anywhere(system):
    put("~/.letscode/AGENTS.md", f"@~/a.md @{put('../b.md', 'RULE-B').absolute()}")
    put("~/a.md", "RULE-A")
    assert in_order(await system(), "RULE-A", "RULE-B")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
async def test_encodings(system, encoding):
    put("AGENTS.md", "Café rules\r\n@more.md\r\n".encode(encoding))
    put("more.md", "MORE")
    assert in_order(await system(), "\n\nCafé rules\n@more.md", "MORE")


async def test_an_unusable_file_is_named_and_stops_no_other(system):
    put("AGENTS.md", "RULE\0 @logo.png")
    put("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    put("~/.letscode/AGENTS.md/inside")
    ui = RecordingUI()
    text = await system(ui=ui)
    assert "RULE" in text and "IHDR" not in text
    assert "Not a text file" in ui.text and "Not a regular file" in ui.text


async def test_cutting_keeps_the_nearest_and_says_so(system):
    put("~/.letscode/AGENTS.md", "RULE-USER\n" * 100)
    put("AGENTS.md", "RULE-ROOT\n" * 5_000)
    api = put("api/AGENTS.md", "RULE-API\n" * 50).parent
    ui = RecordingUI()
    text = await system(window=8_000, ui=ui, cwd=api)
    assert text.count("RULE-API") == 50 and 0 < text.count("RULE-ROOT") < 800
    assert "RULE-USER" not in text
    assert "cut to fit" in text and "AGENTS.md, ~/.letscode/AGENTS.md" in ui.text
